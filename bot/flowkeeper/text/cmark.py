"""cmark-gfm, GitHub's parser. Its package's own wrapper frees neither the tree nor the HTML."""

import ctypes
import re
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from typing import Any

from cmarkgfm import Options, _cmark

from flowkeeper.text.structure import CARET

_OPTIONS = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES | Options.CMARK_OPT_GITHUB_PRE_LANG
# Given a footnote whose caret is an entity, it reads past the end of a buffer and prints that memory.
_ENTITY_FOOTNOTE = re.compile(rf"\[(?=&){CARET}")
# A parse changes global tables. PyDLL keeps Python's lock during each call, so no two overlap.
_LIBRARY = ctypes.PyDLL(_cmark.__file__)


def _function(name: str, result: Any, *arguments: Any) -> Any:
    function = _LIBRARY[name]
    function.restype, function.argtypes = result, arguments
    return function


_new_parser = _function("cmark_parser_new", c_void_p, c_int)
_attach = _function("cmark_parser_attach_syntax_extension", c_int, c_void_p, c_void_p)
_attached = _function("cmark_parser_get_syntax_extensions", c_void_p, c_void_p)
_feed = _function("cmark_parser_feed", None, c_void_p, c_char_p, c_size_t)
_finish = _function("cmark_parser_finish", c_void_p, c_void_p)
_render = _function("cmark_render_html", c_void_p, c_void_p, c_int, c_void_p)
_free_parser = _function("cmark_parser_free", None, c_void_p)
_free_tree = _function("cmark_node_free", None, c_void_p)
_free = _function("free", None, c_void_p)

_function("cmark_gfm_core_extensions_ensure_registered", None)()
_EXTENSIONS = [
    _function("cmark_find_syntax_extension", c_void_p, c_char_p)(name)
    for name in (b"table", b"autolink", b"tagfilter", b"strikethrough", b"tasklist")
]


def to_html(markdown: str) -> str:
    source = _ENTITY_FOOTNOTE.sub("[^", markdown).encode()
    parser = _new_parser(_OPTIONS)
    for extension in _EXTENSIONS:
        _attach(parser, extension)
    _feed(parser, source, len(source))
    tree = _finish(parser)
    buffer = _render(tree, _OPTIONS, _attached(parser))
    page = ctypes.string_at(buffer)
    _free(buffer)
    _free_tree(tree)
    _free_parser(parser)
    # Where it shortens a broken footnote, it can cut a character in half.
    return page.decode(errors="replace")
