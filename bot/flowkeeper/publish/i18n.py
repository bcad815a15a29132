"""Sentences in one language, by gettext. The English is the key, and needs no catalogue.

Write a whole sentence as {{ _("No {name} here.", name=name) }} in a template, or as t("...") in Python.
Where the reader's language is not known, make a Message("..."), and show it with `| translated`.
`make translations` then adds it to locale/ar/, where it is given its Arabic.
"""

from dataclasses import dataclass
from functools import cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path
from typing import Literal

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
