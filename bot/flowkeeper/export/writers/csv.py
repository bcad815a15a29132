"""CSV that Excel opens as it is: UTF-8 with a byte order mark, and no formula."""

import csv
import io
import re
from datetime import datetime
from decimal import Decimal

from flowkeeper.export.document import AT_LEAST, Cell, Document
from flowkeeper.export.sheets import fitted_rows, named_tables, outline

# Excel in East Asian languages takes the full-width signs too.
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")


def write(document: Document) -> bytes:
    tables = [("", document.flat)] if document.flat else named_tables(document) or [("", outline(document))]
    output = io.StringIO()
    writer = csv.writer(output)
    for at, (title, table) in enumerate(tables):
        if len(tables) > 1:
            writer.writerows([[], [_as_text(title)]] if at else [[_as_text(title)]])
        is_flat = table is document.flat
        writer.writerows([_field(cell, is_flat) for cell in row] for row in fitted_rows(table))
    return output.getvalue().encode("utf-8-sig")


def _field(cell: Cell, is_flat: bool) -> str:
    if isinstance(cell.value, datetime):
        return f"{cell.value:%Y-%m-%d %H:%M:%S}"
    if not isinstance(cell.value, int | float):
        return _as_text(cell.text)
    # A flat table has a column that says which costs are incomplete.
    if re.fullmatch("-?[0-9.]+%?", cell.text) or (cell.text.startswith(AT_LEAST) and not is_flat):
        return cell.text
    return f"{Decimal(str(cell.value)):f}"


def _as_text(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text
