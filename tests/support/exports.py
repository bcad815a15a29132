"""Reads exported files back, each with another library than the one that wrote it."""

import csv
import io
import json
import re
from html import unescape

import mammoth
import openpyxl
import pypdfium2

from flowkeeper.export.converting import convert
from flowkeeper.export.formats import FORMATS, format_named
from flowkeeper.export.source import Prose, Source

SUFFIXES = [each.suffix for each in FORMATS]


def exported(markdown, to, secrets=()):
    return convert(Source("notes", [Prose(markdown)]), format_named(to), secrets)


def workbook(content):
    return openpyxl.load_workbook(io.BytesIO(content))


def csv_rows(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def word_as_html(content):
    styles = "p[style-name='Source Code'] => pre:fresh\np[style-name='Quote'] => blockquote:fresh"
    return mammoth.convert_to_html(io.BytesIO(content), style_map=styles).value


def pdf_pages(content):
    return [page.get_textpage() for page in pypdfium2.PdfDocument(content)]


def text_of(content, suffix):
    match suffix:
        case "pdf":
            return "\n".join(page.get_text_range() for page in pdf_pages(content))
        case "docx":
            return unescape(re.sub("<[^>]*>", "", word_as_html(content)))
        case "xlsx":
            book = workbook(content)
            values = (value for sheet in book for row in sheet.values for value in row if value is not None)
            return "\n".join(map(str, [*book.sheetnames, *values]))
        case "csv":
            return "\n".join(field for row in csv_rows(content) for field in row)
        case "json":
            return json.dumps(json.loads(content), ensure_ascii=False)
        case "html":
            return unescape(content.decode())
    return content.decode()
