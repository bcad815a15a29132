import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowkeeper.text.visible import reveal, visible_text

HIDING_PLACES = [
    "a <!-- HIDDEN --> b",
    "<!--\n\nHIDDEN\n\n-->",
    "<!-- never closed\n\nHIDDEN",
    "<div><!--\n\nHIDDEN\n\n<!-- -->",
    "> <!-- quoted\n> HIDDEN -->",
    "a <?HIDDEN?> <![CDATA[HIDDEN]]> <!X HIDDEN> <HIDDEN>",
    '<img alt="HIDDEN" src="a.png">',
    "<p title='a > HIDDEN' data-x=HIDDEN>b</p>",
    "![HIDDEN](a.png)",
    "![a [b] `]` HIDDEN](a.png 'HIDDEN')",
    "![HIDDEN]\n\n[HIDDEN]: a.png",
    '[a](https://example.com "HIDDEN")',
    "[a][HIDDEN]\n\n[HIDDEN]: https://example.com",
    "[//]: # (HIDDEN)",
    '[a]: b\n[a]: c\n  "more\nHIDDEN"',
    "[^unused]: HIDDEN",
    "| a |\n|---|\n| b | HIDDEN |",
    "a\n|-|\nb | HIDDEN",
    "```python HIDDEN\nx\n```",
    "http://example.com/` <!-- HIDDEN --> `",
]


@pytest.mark.parametrize("text", HIDING_PLACES)
def test_what_github_hides_is_dropped(render, text):
    page = render(text)

    assert "HIDDEN" not in "".join(page.prose + page.code) or text.startswith("<!-- never closed")
    assert "HIDDEN" not in visible_text(text)


@pytest.mark.parametrize(
    "text",
    [
        "# Bug\n\n1. Call `__init__` with *a* \\* b &amp; c",
        "- a\n  - [x] [docs](https://example.com/a)\n\n> quoted",
        "`<!-- kept -->` and `&#8203;`\n\n```html\n<!-- kept -->\n<img alt='kept'>\n[a]: kept\n```",
        "    <b>",
        "Traceback:\n  x = vec![1, 2]\n  if a < b and c > d: see <https://example.com>",
        "| a | b |\n|:--|--:|\n| 1 | `x` |",
        "A note[^1].\n\n[^1]: Shown below.",
        "مرحبا، \u0645\u06cc\u200c\u062e\u0648\u0627\u0647\u0645 機能",
        "👩\u200d💻 ❤\ufe0f\u200d🔥 1\ufe0f\u20e3",
        "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
    ],
)
def test_what_a_person_sees_is_kept(text):
    assert visible_text(text) == text
    assert reveal(text) == text


@pytest.mark.parametrize(
    "unseen",
    [
        *("\u200b", "\u202e", "\u2066", "\ufeff", "\xad", "\x1b", "\u200c\u200d", "\ufe01\U000e0100"),
        *("\U000e0041\U000e0042", "&#8203;", "&#x202E;", "&#xE0041;", "&zwnj;", "&ZeroWidthSpace;"),
    ],
)
def test_invisible_characters_are_dropped(unseen):
    assert visible_text(f"pay{unseen}load") == "payload"


def test_a_flag_or_an_emoji_carries_no_message():
    assert visible_text("🏴\U000e0067\U000e006f\U000e007f 👩\ufe0f\ufe0e\ufe0f") == "🏴 👩\ufe0f"


def test_text_around_html_and_the_targets_of_links_stay():
    text = (
        "<details><summary>Log</summary>one<br>two</details>\r\n\r\n[docs][1]\r\n\r\n[1]: https://example.com"
    )
    assert visible_text(text).split() == ["Log", "one", "two", "[docs](https://example.com)"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(["`", "```", "\n", "\n\n", "    ", "> ", "- ", "a", "<!-- MARK -->"])))
def test_a_comment_stays_only_where_github_shows_it(render, pieces):
    text = "".join(pieces)
    page = render(text)
    assert visible_text(text).count("MARK") <= "".join(page.code + page.prose).count("MARK")


def test_reveal_spells_out_what_a_diff_would_hide():
    assert reveal("+\tif a\u202e\u200b\x1b[0m\rb\r\n") == "+\tif a<U+202E><U+200B><U+001B>[0m<U+000D>b\r\n"
