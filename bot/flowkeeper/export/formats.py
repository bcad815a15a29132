"""The formats, by the names that people type."""

from dataclasses import dataclass
from importlib.util import find_spec

_OFFICE = "application/vnd.openxmlformats-officedocument"


@dataclass(frozen=True)
class Format:
    suffix: str
    label: str
    media_type: str
    # Its module in writers/.
    writer: str
    aliases: tuple[str, ...] = ()
    # Modules of the `export` extra.
    needs: tuple[str, ...] = ()

    @property
    def is_installed(self) -> bool:
        return all(map(find_spec, self.needs))

    @property
    def is_text(self) -> bool:
        return self.media_type.startswith(("text/", "application/json"))


FONT_PACKAGES = ("fontpkg_ibm_plex_sans", "fontpkg_ibm_plex_sans_arabic")
FORMATS = (
    Format("pdf", "PDF", "application/pdf", "pdf", needs=("typst", "pypdf", *FONT_PACKAGES)),
    Format("docx", "Word", f"{_OFFICE}.wordprocessingml.document", "word", ("word", "doc"), ("docx",)),
    Format("xlsx", "Excel", f"{_OFFICE}.spreadsheetml.sheet", "excel", ("excel", "xls"), ("xlsxwriter",)),
    Format("csv", "CSV", "text/csv", "csv"),
    Format("html", "HTML", "text/html", "html", ("htm",)),
    Format("txt", "Text", "text/plain", "text", ("text",)),
    Format("md", "Markdown", "text/markdown", "markdown", ("markdown",)),
    Format("json", "JSON", "application/json", "json"),
)
SUFFIXES = ", ".join(each.suffix for each in FORMATS)


def format_named(name: str) -> Format | None:
    wanted = name.strip().lower().removeprefix(".")
    return next((each for each in FORMATS if wanted in (each.suffix, *each.aliases)), None)
