"""What is to be exported. Its Markdown is left unread, since only the converter's process may parse that."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from flowkeeper.definitions.format import Language
from flowkeeper.export.document import Heading, Table
from flowkeeper.export.formats import Format
from flowkeeper.text.secrets import redact

MAX_NAME = 80


@dataclass(frozen=True)
class Prose:
    markdown: str
    # Its headings go below one of this level.
    under: int = 0


Part = Prose | Heading | Table


@dataclass(frozen=True)
class Source:
    # For the file, and the title of a document that starts with no heading.
    name: str
    parts: list[Part]
    # None goes by the text.
    language: Language | None = None
    data: dict[str, Any] = field(default_factory=dict)
    flat: Table | None = None

    def file_name(self, to: Format, secrets: Sequence[str]) -> str:
        stem = "-".join(re.findall(r"\w+(?:\.\w+)*", redact(self.name, secrets)))
        return f"{stem[:MAX_NAME] or 'export'}.{to.suffix}"
