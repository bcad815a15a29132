import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from flowkeeper.text.markdown import code_span, defuse, defuse_plain, fenced, fit, literal

BREAK = "\u200b"
SYNTAX = [
    *("`", "``", "```", "\n```\n", "~~~", "\n", "\n\n", "\r\n", " ", "    ", "\t", "\\", "*", "_", "é"),
    *("> ", "- ", "1. ", "- [ ] ", "# ", "|", "\n-|-\n", "\n===\n", "[", "]", "](", ")", "]: ", "[^1]: "),
    *("http://example.com/", "www.example.com", "<!--", "-->", "<details>", "<pre>", '<a b="', ">", "&"),
]
HAZARDS = [" @reporter ", " &#64;reporter ", " fixes #1 ", "![a](http://example.com/a)", "<img src=a>"]
markdown = st.lists(st.sampled_from(SYNTAX + HAZARDS), max_size=20).map("".join)
LIVE = re.compile(r"(?<!\w)@\w|\bfixes #\d")


@settings(max_examples=1000)
@given(markdown)
@example("http://example.com/` @reporter `")
@example("[a](`) @reporter `")
@example("a|b\n-|-\n`c| @reporter `")
@example("`a\n<!-- b`")
@example("[`a]: b\n@reporter `")
@example("```\n```\t\n@reporter")
@example("a\n|-|\nb\n- \n     @reporter")
@example("- [ ] \n===\n``\n\t~~~ @reporter")
@example("`" * 81 + " @reporter " + "`" * 81)
def test_defused_text_does_nothing_and_swallows_nothing(render, text):
    page = render(defuse(text) + "\n\nOurs.")

    assert not any(map(LIVE.search, page.prose))
    assert not {"img", "comment", "details"} & set(page.tags)
    assert page.html.endswith("<p>Ours.</p>\n")


@given(markdown)
def test_code_is_untouched(text):
    code = f"Before.\n\n{fenced(text)}\n\nThen {code_span(text)}."
    assert defuse(code) == code


@pytest.mark.parametrize(
    "text",
    [
        "## Cause\n\n- **`total()`** drops the last row, as #12 says.",
        "| a | b |\n|---|---|\n| 1<br>2 | `x` |",
        "Write to team@example.com, or see https://example.com/package/@scope/name and <https://example.com>.",
        "/usr/bin/env is missing, and a < b.",
        "1. Run:\n\n   ```c++\n   vector<int> v; // fixes #1 @reporter\n   ```",
        "Indented:\n\n    @decorator\n    <!-- kept -->",
        "A `span with @one\nand @two` across lines.",
    ],
)
def test_ordinary_text_is_untouched(text):
    assert defuse(text) == text


@pytest.mark.parametrize(
    ("text", "gone"),
    [
        ("Ask @org/team", "@org"),
        ("**Closes**: org/repo#3", "Closes**"),
        ("RESOLVED https://github.com/org/repo/issues/3", "RESOLVED "),
        ("Plan:\n/flow approve", "/flow"),
        ("/lgtm", "/lgtm"),
        ("<!-- flowkeeper:status -->", "<!--"),
        ("[receipt]: https://example.com", "]:"),
    ],
)
def test_a_hazard_is_broken_but_reads_the_same(text, gone):
    assert gone not in defuse(text)
    assert defuse(text).replace(BREAK, "") == text


def test_an_open_fence_is_closed_by_its_own_mark():
    assert defuse("~~~~py\n```\nx") == "~~~~py\n```\nx\n~~~~"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fixes #12", "Fixes issue #12"),
        ("`closes: org/repo#3`", "`closes issue: org/repo#3`"),
        (
            "Tidy [skip ci] [CI SKIP] [no ci] [skip actions]",
            "Tidy (skip ci) (CI SKIP) (no ci) (skip actions)",
        ),
        ("Tidy\n\n\nskip-checks: true", "Tidy\n\n\nskip checks: true"),
        ("Thank @reporter", f"Thank @{BREAK}reporter"),
        (
            "fix(parser): keep prefixes #2 for a@example.com",
            "fix(parser): keep prefixes #2 for a@example.com",
        ),
        ("Fix & document the parser", "Fix & document the parser"),
    ],
)
def test_titles_and_commit_messages(text, expected):
    assert defuse_plain(text) == expected


@settings(max_examples=500)
@given(markdown, st.integers(10, 80))
@example("Some `code with @reporter in it, and much more after`", 40)
def test_cut_text_fits_and_stays_inert(render, text, limit):
    whole = defuse(text)
    result = fit(whole, limit, "More…")

    if len(whole.encode()) <= limit:
        assert result == whole
    else:
        page = render(result)
        assert len(result.encode()) <= limit
        assert page.html.endswith("<p>More…</p>\n")
        assert not any(map(LIVE.search, page.prose))


def test_a_cut_falls_between_lines_and_closes_the_fence():
    assert fit("```\n" + "機能\n" * 50, 32, "cut") == "```\n機能\n機能\n```\n\ncut"


def test_one_long_line_is_cut_between_characters():
    assert fit("機" * 70_000, 15, "cut") == "機機機\n\ncut"


def test_a_tail_that_cannot_fit_is_the_callers_error():
    with pytest.raises(ValueError, match="tail"):
        fit("a" * 20, 5, "too long")


@given(markdown, st.booleans())
@example("a\\|b", True)
@example("`" * 100, False)
def test_a_code_span_shows_its_text(render, text, in_table):
    span = code_span(text, in_table=in_table)
    page = render(f"| a |\n|---|\n| {span} |" if in_table else span)

    assert [code.replace(BREAK, "") for code in page.code] == [" ".join(text.splitlines()) or " "]


@given(markdown)
@example("`" * 300 + "\n" + "`" * 255 + "\n@reporter")
def test_a_fence_holds_its_text(render, text):
    page = render(fenced(text, "py`\n") + "\n\nOurs.")

    assert page.tags == ["pre", "code", "p"]
    assert page.code[0].replace(BREAK, "") == text.replace("\r\n", "\n").removesuffix("\n") + "\n"


@settings(max_examples=300)
@given(markdown | st.text("ab1_*-+=.):#@&;!~ "))
@example("team@example.com")
def test_literal_text_shows_as_it_is(render, text):
    line, cell = render(literal(text)), render(f"| {literal(text)} |\n|---|")

    assert set(line.tags) <= {"p"}
    assert cell.tags == ["table", "thead", "tr", "th"]
    for page in (line, cell):
        assert "".join(page.prose).replace(BREAK, "").split() == text.split()
        assert not re.search(r"[@#]\w", "".join(page.prose))


def test_hostile_megabytes_are_handled():
    text = "> # a\nb\n" * 30_000 + "[" * 250_000 + "\n\n" + "fix " * 60_000 + "`a ``" * 50_000 + " @reporter"
    assert defuse(text).endswith(f" @{BREAK}reporter")
