"""Sentences in one language, by gettext. The English is the key, and needs no catalogue.

Write a whole sentence as {{ _("No {name} here.", name=name) }} in a template, or as t("...") in Python.
Where the reader's language is not known, make a Message("..."), and show it with `| translated`.
`make translations` then adds it to locale/ar/, where it is given its Arabic.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path
from typing import Literal

from jinja2 import Environment
from jinja2.ext import InternationalizationExtension
from jinja2.lexer import Token, TokenStream

from flowkeeper import message
from flowkeeper.definitions.format import Language

LOCALE = Path(__file__).parents[1] / "locale"
Domain = Literal["bot", "console"]


@dataclass(frozen=True)
class Phrases:
    language: Language
    translations: NullTranslations

    def t(self, english: str, /, **values: object) -> str:
        """A sentence that the catalogue lacks stays English."""
        return self.translations.gettext(english).format_map(values)

    def ngettext(self, singular: str, plural: str, count: int, /, **values: object) -> str:
        return self.translations.ngettext(singular, plural, count).format(count=count, **values)

    def translated(self, text: str) -> str:
        return message.translated(text, self.translations.gettext)


@cache
def phrases(language: Language, domain: Domain = "bot") -> Phrases:
    if language == "en":
        return Phrases(language, NullTranslations())
    # Babel takes a while to import, and English has no use for it.
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    # Compiled in memory, so that no build step is needed and nothing can be out of date.
    with (LOCALE / language / f"{domain}.po").open("rb") as source:
        write_mo(compiled := BytesIO(), read_po(source))
    return Phrases(language, GNUTranslations(BytesIO(compiled.getvalue())))


def install_gettext(environment: Environment, t: Callable[..., str], ngettext: Callable[..., str]) -> None:
    """They also put the values in, since what keeps a value text differs between Markdown and HTML."""
    environment.add_extension(_Extension)
    environment.install_gettext_callables(t, ngettext)  # type: ignore[attr-defined]
    environment.filters["_"] = t


class _Extension(InternationalizationExtension):
    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        """Reads _("...") as a filter, which Jinja can apply as it compiles. Calls slow each rendering."""
        for token in stream:
            if token.test("name:_") and stream.current.test("lparen"):
                bracket, english = next(stream), stream.expect("string")
                stream.skip_if("comma")
                yield from (english, Token(token.lineno, "pipe", "|"), token, bracket)
            else:
                yield token
