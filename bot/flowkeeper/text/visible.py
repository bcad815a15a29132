"""The gap between what a text holds and what a person sees of it."""

import html
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from urllib.parse import unquote

from flowkeeper.text.embeds import attributes, shown_images, unquoted
from flowkeeper.text.hazards import BREAK
from flowkeeper.text.raw_html import Markup, markup
from flowkeeper.text.rendered import Stretch, rendered
from flowkeeper.text.secrets import redact
from flowkeeper.text.spans import Edit, splice
from flowkeeper.text.structure import Node, missed_tables, normalize, parse_warily, region

# Controls, and Unicode's default-ignorable characters: bidi marks, fillers, variation selectors and tags.
INVISIBLE = (
    "\0-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb"
    "\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_FLAGS = "|".join("".join(chr(0xE0000 + ord(c)) for c in f"gb{land}\x7f") for land in ("eng", "sct", "wls"))
# One joiner or selector after a character of another script shapes it: Persian, Indic scripts, emoji.
_SHAPING = (
    rf"(?<=[^\0-\x7f{INVISIBLE}])(?:[\ufe0e\ufe0f]\u200d?|[\u200c\u200d\u180b-\u180e])"
    rf"|(?<=[0-9#*])\ufe0f(?=\u20e3)|(?<=\U0001f3f4)(?:{_FLAGS})"
)
_UNSEEN = re.compile(rf"(?=[{INVISIBLE}\u2028\u2029])(?:({_SHAPING})|.)")
_ENTITY = re.compile(r"&(?:#[0-9]{1,7};?|#[xX][0-9A-Fa-f]{1,6};?|[A-Za-z]{2,30};)")
_WORDS_IN_SYNTAX = re.compile(r"(?:\[|[^\W\d_]).*")
_FENCE_REMARK = re.compile(r"(?:```+|~~~+)[ \t]*+[\w+#.-]{0,20}+(.*)")
_CELL = re.compile(r"(?>(?:\\\||[^|])*)\|?")
_ROW = re.compile(r"\n[ \t>]*+(?=.)\|?(.*)")
# Not a bare number, which may be a list item's.
_WORD = re.compile(r"[^\W\d_][^\W_]*")
_RUN = re.compile(r"[^\W_]+")
_KEPT_ATTRIBUTE = re.compile(r'^<(?:a href|pre lang)="([^"]*)')
# One that stands in Markdown as it is.
_PLAIN_ADDRESS = re.compile(r"https?://[\w.~:/?#@!$&+,;=%-]{1,1000}", re.ASCII)
# GitHub's "Quote reply" copies an image's signed address, which is a short-lived key to a private one.
_SIGNATURE = re.compile(r"(-[0-9a-f]{12}(?:\.\w{1,5})?)\?jwt=[\w.-]+", re.ASCII)
_SEPARATORS = dict.fromkeys(("br", "p", "div", "li", "tr", "summary"), "\n") | {"td": " ", "th": " "}


def visible_text(markdown: str) -> str:
    """The Markdown without what GitHub hides from a reader. Links and images keep their targets."""
    source = _SIGNATURE.sub(r"\1", normalize(markdown))
    nodes, page = parse_warily(source), list(rendered(source))
    images = dict.fromkeys(filter(_PLAIN_ADDRESS.fullmatch, shown_images(page)))
    edits = [
        *((tag.start, tag.end, _in_place_of(tag, source, images)) for tag in markup(source, nodes)),
        *_hidden_syntax(source, nodes),
        *_surplus_cells(source, nodes),
        *_invisible_entities(source, nodes),
    ]
    kept = _seen(splice(source, edits))
    # Where our parser was misled, the page's plain text is safe, at the cost of the formatting.
    text = _only_from(source, _plain(page)) if _words(kept) - _words_on(page, nodes) else kept
    # Plain text has no images, and one that stood in indented HTML now looks like code.
    still_shown = set(shown_images(rendered(text))) if images else set()
    lost = [each for each in images if each not in still_shown and each in source]
    own = set(shown_images(unquoted(page))) if lost else set()
    return "\n\n".join([text, *(f"![]({each})" if each in own else f"> ![]({each})" for each in lost)])


def _in_place_of(tag: Markup, source: str, images: Container[str]) -> str:
    """GitHub writes a pasted screenshot as an `<img>`."""
    if tag.name == "img" and (address := attributes(source[tag.start : tag.end]).get("src", "")) in images:
        return f"![]({address})"
    return _SEPARATORS.get(tag.name, "")


def _only_from(source: str, text: str) -> str:
    """The page comes from a parser in C. Whatever that might read by mistake must not reach an agent."""
    written = set(_RUN.findall(f"{_seen(source)} {_seen(html.unescape(source))}"))
    return _RUN.sub(lambda run: run[0] if run[0] in written else "", text)


def reveal(text: str) -> str:
    """Spell out invisible and control characters, as `<U+202E>`. Tabs and line ends, CRLF too, stay."""

    def spell(match: re.Match[str]) -> str:
        if match[1] or text.startswith("\r\n", match.start()):
            return match[0]
        return f"<U+{ord(match[0]):04X}>"

    return _UNSEEN.sub(spell, text)


def inert(text: str, secrets: Iterable[str]) -> str:
    """An agent's text must not drive a terminal. Only GitHub needs the breaks in mentions."""
    return reveal(redact(text.replace(BREAK, ""), secrets))


def _seen(text: str) -> str:
    return _UNSEEN.sub(_shown_part, text)


def _plain(page: list[Stretch]) -> str:
    return _seen("".join(each.text + _SEPARATORS.get(each.tag_name, "") for each in page)).strip()


def _words(text: str) -> Counter[str]:
    return Counter(_WORD.findall(_seen(html.unescape(text))))


def _words_on(page: list[Stretch], nodes: list[Node]) -> Counter[str]:
    """With what is kept on purpose: addresses, a block's language, ticks and footnotes' labels."""
    # A tag may stand for emphasis, which parts two words in the source, or for HTML, which was cut out.
    shown = _words(" ".join(each.text for each in page)) | _words(_plain(page))
    values = [value for each in page for value in _KEPT_ATTRIBUTE.findall(each.tag)]
    targets = " ".join([*values, *shown_images(page)])
    ticks = " x X" * sum(each.tag_name == "input" for each in page)
    labels = " ".join(node.detail for node in nodes if node.kind.startswith("Footnote"))
    return shown + (_words(targets) | _words(unquote(targets))) + _words(labels + ticks)


def _shown_part(match: re.Match[str]) -> str:
    return "\n" if match[0] in "\u2028\u2029" else match[1] or ""


def _hidden_syntax(source: str, nodes: list[Node]) -> Iterator[Edit]:
    """Words that belong to no node are definitions or surplus table cells, and are never shown."""
    cited = {node.detail.casefold() for node in nodes if node.kind == "FootnoteReference"}
    position = 0
    for index, node in enumerate(nodes):
        end = node.end
        if node.kind == "Image":
            yield node.start, end, f"![]({_target(node)})"
        elif node.kind == "Link":
            yield from _link_tail(source, nodes, index)
        elif node.kind == "CodeBlock":
            if node.detail != "Indented" and (fence := _FENCE_REMARK.match(source, node.start)):
                yield *fence.span(1), ""
        elif node.kind == "FootnoteDefinition" and node.detail.casefold() in cited:
            cited.remove(node.detail.casefold())
            end = source.index("]:", node.start)
        elif node.kind == "FootnoteDefinition":
            yield node.start, end, ""
        elif node.kind not in ("Text", "Code", "HtmlBlock", "InlineHtml", "FootnoteReference"):
            continue
        yield from ((*m.span(), "") for m in _WORDS_IN_SYNTAX.finditer(source, position, node.start))
        position = max(position, end)
    yield from ((*m.span(), "") for m in _WORDS_IN_SYNTAX.finditer(source, position))


def _surplus_cells(source: str, nodes: list[Node]) -> Iterator[Edit]:
    """In a table that our parser missed, GitHub still drops the cells beyond the header's."""
    position = 0
    for rule in missed_tables(source, nodes):
        columns = len(re.findall("-+", rule[0]))
        position = max(position, rule.end())
        while row := _ROW.match(source, position):
            position = row.end()
            if surplus := list(_CELL.finditer(source, *row.span(1)))[columns:]:
                yield surplus[0].start(), position, ""


def _link_tail(source: str, nodes: list[Node], index: int) -> Iterator[Edit]:
    """Put the target in place of a link's title or label."""
    link = nodes[index]
    if source[link.start] == "<":
        return
    text_end = link.start + 1
    while (index := index + 1) < len(nodes) and nodes[index].start < link.end:
        text_end = max(text_end, nodes[index].end)
    yield text_end, link.end, f"]({_target(link)})"


def _target(node: Node) -> str:
    """Cut where an address would turn into a sentence, and short, since many links may repeat one."""
    return node.detail[:500].partition(" ")[0]


def _invisible_entities(source: str, nodes: list[Node]) -> Iterator[Edit]:
    """Decoded, they meet the same rule as the characters themselves."""
    code = region(nodes, "Code", "CodeBlock")
    for match in _ENTITY.finditer(source):
        character = html.unescape(match[0])
        if (not character or _UNSEEN.match(character)) and match.start() not in code:
            yield *match.span(), character
