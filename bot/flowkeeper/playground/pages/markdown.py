"""Renders comments as GitHub does, but lets through only a few bare HTML tags."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from html import escape, unescape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup

PAIRED_TAGS = "details|summary|sub|sup|b|code|div"
COMMENT_OR_TAG = re.compile(
    rf'(<!--.*?(?:-->|\Z)|</?(?:{PAIRED_TAGS})>|<details open>|<(?:div|summary) dir="rtl">|<br ?/?>)',
    re.DOTALL | re.IGNORECASE,
)
RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")
URL_OR_REFERENCE = re.compile(r"(https?://[^\s<>]*[^\s<>.,;:!?)]|(?<!\w)#\d+\b)")


def _link_edge(renderer: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    env["in_link"] = tokens[index].type == "link_open"
    return renderer.renderToken(tokens, index, options, env)


def _text(_renderer: RendererHTML, tokens: Sequence[Token], index: int, _options: Any, env: Any) -> str:
    if env["in_link"]:
        return escape(tokens[index].content)
    pieces = [escape(piece) for piece in URL_OR_REFERENCE.split(tokens[index].content)]
    issues = f"/{escape(env['repository'])}/issues/"
    pieces[1::2] = [
        f'<a href="{issues + text[1:] if text[0] == "#" else text}">{text}</a>' for text in pieces[1::2]
    ]
    return "".join(pieces)


def _raw_html(_renderer: RendererHTML, tokens: Sequence[Token], index: int, *_: Any) -> str:
    pieces = COMMENT_OR_TAG.split(tokens[index].content)
    pieces[::2] = [escape(unescape(text)) for text in pieces[::2]]
    return "".join(piece for piece in pieces if not piece.startswith("<!--"))


def _image_as_link(_renderer: RendererHTML, tokens: Sequence[Token], index: int, *_: Any) -> str:
    image = tokens[index]
    return f'<a href="{escape(str(image.attrs["src"]))}">{escape(image.content or "image")}</a>'


def _cell(renderer: RendererHTML, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    # The pages' content policy forbids style attributes.
    if style := tokens[index].attrs.pop("style", None):
        tokens[index].attrs["class"] = str(style).replace("text-align:", "align-")
    return renderer.renderToken(tokens, index, *rest)


def _fence(renderer: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    language, lines = tokens[index].info.strip(), tokens[index].content.splitlines(keepends=True)
    if language == "suggestion" and env["quoted"]:
        change = [*(f"-{line}\n" for line in env["quoted"]), *(f"+{line}" for line in lines)]
        return f'<p class="muted">Suggested change</p>\n{_patch(change)}'
    return _patch(lines) if language == "diff" else RendererHTML.fence(renderer, tokens, index, options, env)


def _patch(lines: list[str]) -> str:
    kinds = {"+": "added", "-": "removed", "@": "hunk"}
    spans = (f'<span class="{kinds.get(line[0], "context")}">{escape(line)}</span>' for line in lines)
    return f'<pre class="patch"><code>{"".join(spans)}</code></pre>\n'


_PARSER = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"])
_PARSER.add_render_rule("link_open", _link_edge)
_PARSER.add_render_rule("link_close", _link_edge)
_PARSER.add_render_rule("text", _text)
_PARSER.add_render_rule("html_block", _raw_html)
_PARSER.add_render_rule("html_inline", _raw_html)
_PARSER.add_render_rule("image", _image_as_link)
_PARSER.add_render_rule("th_open", _cell)
_PARSER.add_render_rule("td_open", _cell)
_PARSER.add_render_rule("fence", _fence)


@functools.lru_cache(maxsize=512)
def render_markdown(text: str, repository: str, quoted: tuple[str, ...] = ()) -> Markup:
    """`quoted` holds the lines that a review comment is on."""
    html: str = _PARSER.render(text, {"repository": repository, "in_link": False, "quoted": quoted})
    if RIGHT_TO_LEFT.search(text):
        # GitHub always adds this, but only here does it change anything.
        html = re.sub(r"<(p|h[1-6]|ul|ol)>", r'<\1 dir="auto">', html)
    return Markup(html + _forgotten_closing_tags(html))


def _forgotten_closing_tags(html: str) -> str:
    """Without them a comment could swallow or restyle the rest of the page."""
    depths: Counter[str] = Counter()
    for closing, tag in re.findall(rf"<(/?)({PAIRED_TAGS})\b", html.lower()):
        depths[tag] = max(0, depths[tag] + (-1 if closing else 1))
    return "".join(f"</{tag}>" for tag in depths.elements())
