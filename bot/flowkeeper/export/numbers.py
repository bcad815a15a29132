"""Finds the numbers in a Markdown table. What would lose something as a number stays text."""

import re

from flowkeeper.export.document import Cell, Table

# Excel rounds away any more.
MAX_DIGITS = 15
_NUMBER = re.compile(
    r"(?P<sign>[-\u2212]?)(?P<currency>[$€£]?)(?P<whole>0|[1-9][0-9]*|[1-9][0-9]{0,2}(?:,[0-9]{3})+)"
    r"(?:\.(?P<fraction>[0-9]+))?(?P<percent> ?%)?"
)
_ARABIC_DIGITS = str.maketrans("٠١٢٣٤٥٦٧٨٩٫٬٪", "0123456789.,%")  # noqa: RUF001
_NAMING_HEADER = re.compile(r"\b(versions?|ver|releases?|commits?|sha|hash)\b|[إا]صدار|نسخة", re.IGNORECASE)
_VERSION = re.compile(r"v\d+\.\d|\d+\.\d+\.\d+(?![\d.])")


def find_numbers(table: Table) -> None:
    for header, *cells in table.columns:
        if _NAMING_HEADER.search(header.text):
            continue
        matches = ((cell, _NUMBER.fullmatch(cell.text.translate(_ARABIC_DIGITS))) for cell in cells)
        found = [(cell, match) for cell, match in matches if match and not _is_code(cell)]
        # CSV and JSON would show $5 and €5 alike.
        if len({match["currency"] for _, match in found} - {""}) > 1:
            continue
        places = [len(match["fraction"]) for _, match in found if match["fraction"]]
        has_versions = any(_VERSION.match(cell.text) for cell in cells)
        # 1.10 is an amount among 2.25 and 0.40. Alone, or beside 1.9, it may be a version.
        are_amounts = len(places) > 1 and len(set(places)) == 1
        for cell, match in found:
            is_bare_decimal = match["fraction"] and not (match["currency"] or match["percent"])
            if not (is_bare_decimal and (has_versions or (cell.text.endswith("0") and not are_amounts))):
                _fill(cell, match)


def _is_code(cell: Cell) -> bool:
    return any("code" in span.marks for span in cell.spans)


def _fill(cell: Cell, match: re.Match[str]) -> None:
    whole, fraction = match["whole"].replace(",", ""), match["fraction"] or ""
    if len(whole + fraction) > MAX_DIGITS:
        return
    digits = f"{'-' if match['sign'] else ''}{whole}"
    is_whole = not (fraction or match["percent"])
    cell.value = int(digits) if is_whole else float(f"{digits}.{fraction}e{-2 if match['percent'] else 0}")
    cell.number_format = "".join(
        [
            match["currency"] and f'"{match["currency"]}"',
            "#,##0" if "," in match["whole"] else "0",
            fraction and "." + "0" * len(fraction),
            "%" if match["percent"] else "",
        ]
    )
