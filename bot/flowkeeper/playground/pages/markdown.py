"""Renders comments as GitHub does, but loads no image."""

import functools
import re
from html import escape, unescape

import nh3
from markupsafe import Markup

from flowkeeper.text.cmark import to_html
from flowkeeper.text.html import without_images_or_inputs
from flowkeeper.text.structure import normalize

LINE_KINDS = {"+": "added", "-": "removed", "@": "hunk"}
PATCH = re.compile(r'<pre lang="(diff|suggestion)"><code>([^<]*)</code></pre>')
# Links, code and tags are matched only to be passed over.
REFERENCE = re.compile(r"<(a|code)\b.*?</\1>|<[^<>]*>|(?<![\w&])#(\d+)\b", re.DOTALL)
CLEANER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img"},
    attributes={"*": {"align", "dir"}, "a": {"href"}, "details": {"open"}, "ol": {"start"}},
    allowed_classes={"p": {"muted"}, "pre": {"patch"}, "span": {"context", *LINE_KINDS.values()}},
    set_tag_attribute_values={tag: {"dir": "auto"} for tag in ("p", "h1", "h2", "h3", "h4", "ul", "ol")},
    link_rel=None,
)


@functools.lru_cache(maxsize=512)
def render_markdown(text: str, repository: str, quoted: tuple[str, ...] = ()) -> Markup:
    """`quoted` holds the lines that a review comment is on."""

    def link(found: re.Match[str]) -> str:
        return f'<a href="/{escape(repository)}/issues/{found[2]}">{found[0]}</a>' if found[2] else found[0]

    def patch(block: re.Match[str]) -> str:
        lines = unescape(block[2]).splitlines(keepends=True)
        if block[1] == "diff":
            return _patch(lines)
        change = [*(f"-{line}\n" for line in quoted), *(f"+{line}" for line in lines)]
        return f'<p class="muted">Suggested change</p>\n{_patch(change)}' if quoted else block[0]

    page = without_images_or_inputs(to_html(normalize(text), hard_breaks=True))
    return Markup(CLEANER.clean(REFERENCE.sub(link, PATCH.sub(patch, page))))


def _patch(lines: list[str]) -> str:
    spans = (f'<span class="{LINE_KINDS.get(line[0], "context")}">{escape(line)}</span>' for line in lines)
    return f'<pre class="patch"><code>{"".join(spans)}</code></pre>'
