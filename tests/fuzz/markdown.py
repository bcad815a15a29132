"""Hostile Markdown, judged by GitHub's own parser and a browser's reading of its HTML."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from itertools import count

import nh3

from flowkeeper.intake.commands import Start, parse
from flowkeeper.text.cmark import to_html
from flowkeeper.text.markdown import code_span, defuse, fenced, fit, literal
from flowkeeper.text.secrets import redact
from flowkeeper.text.visible import reveal, visible_text

PIECES = [
    "\n", "\n", "\n", "\n\n", "\n\n", "\r\n", " ", "  ", "    ", "\t", "\f", "\xa0", "\u200b", "a", "é",
    "\\", "`", "`", "``", "```", "~~~", "*", "**", "_", "~~", "# ", "---", "===", "> ", ">", "- ", "-",
    "1. ", "2) ", "[", "]", "![", "](", ")", "(", "]: ", "[a]", "[a]: ", "[^a]", "[^a]: ", "[^", "- [ ] ",
    '"', "'", ' "', ":", "|", " | ", "|-|", "\n|-|\n", "\n-|-\n", "\n:-\n", "\\|", "<", "</", "<!--", "-->",
    "--!>", "<?", "?>", "<!A ", "<!a ", "<![CDATA[", "]]>", "<div>", "</div>", "<div ", "<a ", "x=", 'x="',
    "<b>", "<pre>", "</pre>", "<code>", "</code>", "<blockquote>", "</blockquote>", "<script>", "</script>",
    "<textarea>", "<table>", "<br>", "<rp>", "http://a.example/", "www.a.example", "<http://a.example/",
    "a@a.example", "&#64;",
    "[&Hat;", "[\\^", "&amp;", "&", "@",
]  # fmt: skip
COMMAND_PIECES = [
    "/flow", " /flow ", "--gates", "=", "auto", "--base=", "--size ", "—", "“", "”", "approve", "revise ",
    "--dry-run", "-- \n", "On 1 May ", "wrote:", "From: a\nSent: ", "\ufeff", "\0", "\ud800", "İ", "\u017f",
]  # fmt: skip
MARK = re.compile(r"mark\d+z")
SET_APART = {"code", "pre", "blockquote", "kbd", "samp", "tt"}


@dataclass
class Page(HTMLParser):
    prose: str = ""
    # Code and quotes.
    apart: str = ""
    linked: str = ""
    targets: str = ""
    tags: set[str] = field(default_factory=set)
    _open: list[str] = field(default_factory=list)

    def __post_init__(self):
        super().__init__()

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self._open.append(tag)
        self.targets += "".join(f" {value}" for name, value in attrs if name in ("href", "src"))

    def handle_endtag(self, tag):
        while self._open.pop() != tag:
            pass

    def handle_data(self, data):
        if "rp" in self._open:
            return
        if SET_APART.intersection(self._open):
            self.apart += f" {data}"
        elif "a" in self._open:
            self.linked += f" {data}"
        else:
            self.prose += f" {data}"

    @property
    def text(self):
        return self.prose + self.apart + self.linked


def html_of(markdown):
    return to_html(re.sub("[\0\ud800]", "\ufffd", markdown))


def on_github(markdown):
    """The sanitiser parses as a browser does, and leaves well-formed HTML with no comments."""
    page = Page()
    page.feed(nh3.clean(html_of(markdown), tags=nh3.ALLOWED_TAGS | SET_APART, clean_content_tags=set()))
    page.close()
    return page


def _mixed(chance, pieces, marked):
    """A few kinds of piece at a time meet each other far more often than all kinds do."""
    kinds, numbers = [*chance.sample(pieces, chance.randint(3, 12)), "\n", "\n\n"], count()
    return [
        chance.choice(marked).format(f"mark{next(numbers)}z")
        if chance.random() < 0.2
        else chance.choice(kinds)
        for _ in range(chance.randint(2, 24))
    ]


def hostile_text(chance):
    return _mixed(chance, PIECES, ["{}", "{}", " {} ", " @{} "])


def hostile_comment(chance):
    pieces = PIECES + COMMAND_PIECES * chance.randrange(3)
    return _mixed(chance, pieces, ["\n/flow {}\n", "\n/flow {} ", "/flow {} "])


def check_command(text):
    command = parse(text)
    if isinstance(command, Start) and MARK.fullmatch(command.flow):
        page = on_github(text)
        assert command.flow in page.prose + page.linked, (
            "A command that is hidden, quoted or code was obeyed."
        )


def check_visible(text):
    page, kept = on_github(text), visible_text(text)
    # Addresses and a block's language are kept on purpose.
    addresses = " ".join(re.findall(r'<(?:a href|img (?:[^<>]* )?src|pre lang)="([^"]*)', html_of(text)))
    hidden = set(MARK.findall(kept)) - set(MARK.findall(page.text + page.targets + addresses))
    assert not hidden, "Text that GitHub hides was kept."


def check_posted(text):
    page = on_github(defuse(text) + "\n\nThe end")
    assert not re.search(r"(?<![A-Za-z0-9])@mark", page.prose), "A mention is live."
    assert "img" not in page.tags, "An image loads."
    assert page.prose.rstrip().endswith("The end"), "What follows was swallowed."
    for quoted in (fenced(text), code_span(text), literal(text)):
        page = on_github(quoted)
        assert "@mark" not in page.prose, "A mention got out of its quoting."
        assert MARK.findall(page.text) == MARK.findall(text), "Quoting lost some text."
    assert len(fit(text, 40, "More").encode()) <= 40, "The text does not fit."


def check_text(text):
    check_visible(text)
    check_posted(text)


def sanitise(text):
    return visible_text(text), defuse(text), literal(text), fenced(text), redact(text), reveal(text)
