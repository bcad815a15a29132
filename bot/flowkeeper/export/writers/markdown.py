"""Markdown, as its authors wrote it."""

from flowkeeper.export.document import Document


def write(document: Document) -> bytes:
    return document.markdown.encode()
