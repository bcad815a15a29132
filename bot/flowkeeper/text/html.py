"""Anyone's Markdown as HTML that runs nothing, loads nothing and can't pass for the page around it."""

import re
from collections.abc import Sequence
from html import escape

import nh3

from flowkeeper.text.cmark import to_html
from flowkeeper.text.secrets import redact

_BLOCKS = {"p", "h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "blockquote", "table", "summary"}
_TAGS = _BLOCKS | {
    "a", "b", "br", "code", "del", "details", "em", "hr", "i", "kbd", "li", "pre", "strong", "sub", "sup",
    "tbody", "td", "th", "thead", "tr",
}  # fmt: skip
_CLEANER = nh3.Cleaner(
    tags=_TAGS,
    attributes={"a": {"href"}, "ol": {"start"}, "pre": {"lang"}, "td": {"align"}, "th": {"align"}},
    set_tag_attribute_values={tag: {"dir": "auto"} for tag in _BLOCKS},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
    link_rel="noopener noreferrer nofollow",
)
# As cmark-gfm writes them. Whatever these replacements make of raw HTML is cleaned afterwards.
_IMAGE = re.compile(r'<img src="([^"<]*)" alt="([^"<]*)"(?: title="[^"<]*")? />')
_BOXES = {
    '<input type="checkbox" checked="" disabled="" />': "☑",
    '<input type="checkbox" disabled="" />': "☐",
}
# An HTML parser's time grows with the square of the depth.
MAX_DEPTH = 300
_TAG = re.compile(r"<(/?)([A-Za-z][^\s/<>]*|[!?])([^<>]*)(>?)")
_VOID = {"br", "hr", "img", "input"}


def redacted_html(markdown: str, secrets: Sequence[str]) -> str:
    """Escapes can hide a secret until the page is made. Redacting can cut a tag, so cleaning is last."""
    page = safe_html(redact(markdown, secrets))
    hidden = redact(page, secrets)
    return page if hidden == page else _CLEANER.clean(hidden)


def safe_html(markdown: str) -> str:
    source = markdown.encode(errors="replace").decode()
    page = to_html(source)
    if _is_too_deep(page):
        return f'<pre dir="auto">{escape(source)}</pre>'
    return _CLEANER.clean(without_images_or_inputs(page))


def without_images_or_inputs(page: str) -> str:
    """Markdown's images become links, and its task boxes signs."""
    for box, sign in _BOXES.items():
        page = page.replace(box, sign)
    return _IMAGE.sub(lambda image: f'<a href="{image[1]}">{image[2] or image[1]}</a>', page)


def _is_too_deep(page: str) -> bool:
    """A parser may not take a closing tag for one, so in doubt the element counts as open."""
    opened: list[str] = []
    for tag in _TAG.finditer(page):
        closing, name, rest, end = tag.groups()
        # What follows may be inside this comment or attribute.
        is_unfinished = not end or rest.count('"') % 2 or "'" in rest or (name == "!" and rest[-2:] != "--")
        if is_unfinished:
            opened.append("")
        elif closing and opened[-1:] == [name]:
            opened.pop()
        elif not closing and name not in _VOID and name != "!":
            opened.append(name)
        if len(opened) > MAX_DEPTH:
            return True
    return False
