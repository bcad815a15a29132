"""What fuzzing has found, and a short seeded search that keeps the fuzzers working."""

import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cmarkgfm
import pytest

from flowkeeper.engine.checks import findings
from flowkeeper.intake.commands import Start, parse
from flowkeeper.text import cmark
from flowkeeper.text.cmark import to_html
from flowkeeper.text.markdown import defuse
from flowkeeper.text.visible import visible_text
from tests.fuzz import markdown
from tests.fuzz.search import Result, outgrows, try_case
from tests.fuzz.targets import TARGETS

HIDING_PLACES = [
    "<rp>\n{}",
    "[a]: <!--<rp>\n{}",
    "[^\n{}\n]",
    "[^\n{} ](",
    '[^[^]:  "\n{}',
    "<!a \n\n[^a]: <div> -->\n    {}",
]
SET_APART = [
    "> <table>\n{}",
    "<blockquote><table></blockquote>\n{}",
    "<!a <pre>\n{}",
    "<!a </div>`\n{} `",
    "<div \n\nwww.a.example<blockquote>\n{}",
    "<textarea></script>\n```\n{}",
    "a\n:-\n    {}",
    "http://a.example/`\nb `\n{}\n`",
]


@pytest.mark.parametrize("place", HIDING_PLACES + SET_APART)
def test_a_command_that_github_does_not_show_as_prose_is_ignored(place):
    text = place.format("/flow bugfix")

    assert "/flow bugfix" not in markdown.on_github(text).prose
    assert parse(text) is None


@pytest.mark.parametrize(
    "before",
    ["> List<String> fails\n", "<table><td><code>a</code></table>\n", "See[^1] and `[^`", "[^\na]\n"],
)
def test_a_command_after_other_markup_still_counts(before):
    assert parse(f"{before}\n/flow bugfix") == Start("bugfix")


@pytest.mark.parametrize(
    "place", [*HIDING_PLACES[:3], "[^[a]: {}", "<!a other<rp>{}", "--><!A {}\n<!a <div>"]
)
def test_text_that_only_githubs_parser_hides_is_dropped(place):
    text = "Shown.\n\n" + place.format("mark1z")

    assert "mark1z" not in markdown.on_github(text).text
    assert "Shown." in visible_text(text) and "mark1z" not in visible_text(text)


@pytest.mark.parametrize("caret", ["^", "\\^", "&Hat;", "&#94;"])
def test_code_in_what_looks_like_a_footnote_mentions_nobody(caret):
    text = f"[{caret}`a @reporter b`]"

    assert "@reporter" in markdown.on_github(text).prose
    assert "@reporter" not in markdown.on_github(defuse(text)).prose


def test_ordinary_markdown_keeps_its_formatting():
    text = (
        "## Un**believ**able v2\n\n3. [a b](https://example.com/é?q=a%20b&r=1) ![](x.png) caf&eacute;\n"
        "- [X] done, see www.example.com or a@example.com[^note]\n\n```c++\nx &lt; y\n```\n\n[^note]: Why."
    )
    assert visible_text(text) == text


def test_a_turkish_letter_in_a_severity_is_no_finding():
    assert findings.read("1. [m\u0131nor] Odd.\n- **BLOCK\u0130NG** Wrong.")[1] == []


def test_the_child_process_renders_as_the_package_does_for_any_thread():
    text = (
        "a ~~b~~ www.example.com <script>[^1]\n\n| a |\n|-|\n| é |\n\n- [x] c\n```py\nd\n```\n[^1]: e\n" * 20
    )
    options = cmarkgfm.Options.CMARK_OPT_UNSAFE | cmarkgfm.Options.CMARK_OPT_FOOTNOTES
    with ThreadPoolExecutor(4) as pool:
        pages = set(pool.map(to_html, [text] * 200))

    assert pages == {cmarkgfm.github_flavored_markdown_to_html(text, options)}


@pytest.mark.parametrize("caret", ["&Hat;", "&#94;", "&#0000094;", "&#x5e;", "&#X00005E;"])
def test_the_parser_prints_none_of_its_memory(caret):
    label = "a" * 900
    assert to_html(f"[{caret}{label}]") == f"<p>[^{label}]</p>\n"


def test_the_trees_that_the_parser_never_frees_do_not_pile_up():
    # Each tree takes about 4 MB.
    script = """
import resource
from flowkeeper.text.cmark import to_html
resource.setrlimit(resource.RLIMIT_DATA, (100 << 20, 100 << 20))
for _ in range(60):
    to_html("*a* " * 10_000)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_character_that_the_parser_cuts_in_half_is_replaced():
    assert "\ufffd" in to_html("[^\nééé]") + to_html("[^\naééé]")


def test_a_parser_that_dies_fails_only_the_text_that_it_was_reading():
    with pytest.raises(ChildProcessError, match="ended with status 1"):
        to_html("\ud800")
    assert to_html("a") == "<p>a</p>\n"

    cmark._child.kill()
    cmark._child.wait()
    assert to_html("b") == "<p>b</p>\n"


@pytest.mark.parametrize(("flag", "variables"), [("-P", {}), ("-I", {"PYTHONPATH": "."})])
def test_a_checkout_cannot_stand_in_for_the_parser(tmp_path, flag, variables):
    (tmp_path / "cmarkgfm.py").write_text("raise SystemExit")
    command = [sys.executable, flag, "-c", "from flowkeeper.text.cmark import to_html; print(to_html('a'))"]

    assert subprocess.check_output(command, cwd=tmp_path, env=variables, text=True).strip() == "<p>a</p>"


@pytest.mark.parametrize("name", TARGETS)
def test_a_short_search_finds_nothing(name):
    chance, result = random.Random(0), Result()
    for _ in range(200):
        try_case(TARGETS[name], chance, result)

    assert result.failures == {}


@pytest.mark.parametrize(
    ("target", "function", "careless"),
    [
        ("text", "visible_text", str),
        ("text", "defuse", str),
        ("commands", "parse", lambda text: Start("".join(markdown.MARK.findall(text)[:1]))),
    ],
)
def test_the_search_catches_a_careless_product(monkeypatch, target, function, careless):
    monkeypatch.setattr(markdown, function, careless)
    chance, result = random.Random(0), Result()
    while not result.failures and result.cases < 500:
        try_case(TARGETS[target], chance, result)

    assert [each.partition(":")[0] for each in result.failures.values()] == ["AssertionError"]


@pytest.mark.parametrize(("power", "is_caught"), [(1, False), (2, True)])
def test_quadratic_work_is_told_from_linear(power, is_caught):
    spent = []

    def run(text):
        spent.append(len(text) ** power)

    assert outgrows(run, "", "ab", "", clock=lambda: sum(spent)) == is_caught


def test_nothing_that_only_the_c_parser_printed_reaches_an_agent(monkeypatch):
    monkeypatch.setattr("flowkeeper.text.rendered.to_html", lambda markdown: "<p>Shown. key4711</p>")

    assert visible_text("Shown. hidden").strip() == "Shown."
