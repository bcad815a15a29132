"""Sentences in one language, by gettext. The English is the key, and needs no catalogue.

Write a whole sentence as {{ _("No {name} here.", name=name) }} in a template, or as t("...") in Python.
`make translations` then adds it to locale/ar/, where it is given its Arabic.
"""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path
from typing import Literal

import yaml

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

    def recognize(self, text: str) -> tuple[str, dict[str, str]] | None:
        matches = ((own, shape.fullmatch(text)) for own, shape in self._shapes)
        found = ((own, match.groupdict()) for own, match in matches if match)
        return next(found, None) if len(text) <= 1000 else None

    @cached_property
    def _shapes(self) -> list[tuple[str, re.Pattern[str]]]:
        entries = yaml.safe_load((Path(__file__).parent / "ar/retold.yml").read_bytes())
        return [(each["ar"], _shape(each["en"])) for each in entries]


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


def _shape(english: str) -> re.Pattern[str]:
    parts = re.split(r"\{(\w+)\}", english)
    parts[::2] = map(re.escape, parts[::2])
    parts[1::2] = (f"(?P<{name}>.+?)" for name in parts[1::2])
    return re.compile("".join(parts), re.DOTALL)
