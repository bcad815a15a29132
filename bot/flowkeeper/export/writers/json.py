"""JSON: the source's own data, the tables with their values, and the whole as Markdown."""

import json
from datetime import datetime, timedelta

from flowkeeper.export.document import Cell, Document
from flowkeeper.export.sheets import named_tables


def write(document: Document) -> bytes:
    tables = [
        {
            "title": title,
            "columns": [cell.text for cell in table.rows[0]],
            "rows": [[_value(cell) for cell in row] for row in table.rows[1:]],
        }
        for title, table in named_tables(document)
    ]
    about = {"title": document.title, "language": document.language}
    whole = about | document.data | {"tables": tables, "markdown": document.markdown}
    return (json.dumps(whole, ensure_ascii=False, indent=2) + "\n").encode()


def _value(cell: Cell) -> str | float:
    match cell.value:
        case None:
            return cell.text
        case datetime():
            return cell.value.isoformat()
        case timedelta():
            return cell.value.total_seconds()
    return cell.value
