from html import escape

import pytest

from flowkeeper.text.html import redacted_html, safe_html


@pytest.mark.parametrize(
    ("markdown", "html"),
    [
        ("a <script>alert(1)</script>", "a &lt;script&gt;alert(1)&lt;/script&gt;"),
        ('a <img src=x onerror="alert(1)">', "a "),
        ("[a](javascript:alert(1))", '<a rel="noopener noreferrer nofollow">a</a>'),
        ("[a](/sign-out)", '<a rel="noopener noreferrer nofollow">a</a>'),
        (
            "![a](https://b.example/c)",
            '<a href="https://b.example/c" rel="noopener noreferrer nofollow">a</a>',
        ),
        ('a <b id="main" class="button" style="top:0">b</b><button>c</button>', "a <b>b</b>c"),
        ("`vector<int>` \ud800", "<code>vector&lt;int&gt;</code> ?"),
    ],
)
def test_markdown_runs_nothing_and_loads_nothing(markdown, html):
    assert safe_html(markdown).strip() == f'<p dir="auto">{html}</p>'


def test_an_escaped_secret_is_hidden_and_hiding_it_opens_no_tag():
    assert redacted_html("ghp\\_" + "a1B2c3D4e5" * 4, []).strip() == '<p dir="auto">[redacted]</p>'
    key = f'<pre lang="&#45;----BEGIN PRIVATE KEY-----">{"a1B2" * 10}!" id="main"</pre>'
    assert 'id="main"' not in redacted_html(key, [])


def test_tables_and_task_lists_are_kept():
    html = safe_html("| a |\n|--:|\n| 1 |\n\n- [x] done")
    assert '<td align="right">1</td>' in html
    assert "<li>☑ done</li>" in html


@pytest.mark.parametrize(
    "unit", [">", "<div>", "<div><!-- </div> -->", '<div><a b="></a></div>">', "<div><table></div></table>"]
)
def test_markdown_that_nests_without_end_is_shown_as_it_was_written(unit):
    assert safe_html(unit * 1000) == f'<pre dir="auto">{escape(unit * 1000)}</pre>'


def test_a_long_document_is_not_taken_for_a_deep_one():
    assert safe_html("- [a](https://b.example/it's)<br><!-- c -->\n\n---\n" * 1000).count("<li>") == 1000
