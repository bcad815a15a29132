"""Checks that the bot's catalogue and the console's share."""

import re
from functools import cache

import pytest
from babel.messages.pofile import read_po
from jinja2 import Environment, nodes

from flowkeeper.publish.i18n import LOCALE

PLACEHOLDER = re.compile(r"\{(\w+)(?::[.,\w]+)?\}")
FOR_AGENTS = ("prompt", "attachments", "formats", "questions", "facts")


def placeholders(text):
    return set(PLACEHOLDER.findall(text))


def braces(text):
    return re.findall("[{}]", PLACEHOLDER.sub("", text))


def refuse(faults):
    if faults := sorted(set(faults)):
        pytest.fail("\n".join(faults), pytrace=False)


@cache
def catalogue(domain):
    with (LOCALE / f"ar/{domain}.po").open("rb") as source:
        return [message for message in read_po(source, abort_invalid=True) if message.id]


@cache
def template(path):
    return Environment().parse(path.read_text())


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def arabic_faults(message):
    english = forms(message.id)[-1]
    if message.fuzzy:
        yield "check it, and remove `fuzzy`"
    for index, text in enumerate(forms(message.string)):
        # The forms for none, one and two say the number in a word.
        optional = {"count"} if message.pluralizable and index < 3 else set()
        if placeholders(text) - optional != placeholders(english) - optional:
            yield f"use exactly the placeholders {sorted(placeholders(english))}"
        if braces(text) != braces(english):
            yield "remove the stray brace"
        if not re.search("[\u0600-\u06ff]", text):
            yield "write it in Arabic"
        if re.search("[\u061c\u200b-\u200f\u202a-\u202e\u2066-\u2069]", text):
            yield "remove the invisible marks, which are added as it is posted"
        yield from (
            f"keep {span}" for span in re.findall("`[^`]+`", english) if span not in text and '"' not in span
        )


def shown(node):
    match node:
        case nodes.TemplateData(data=text) | nodes.Const(value=str(text)):
            yield node.lineno, text
        case nodes.CondExpr():
            yield from (*shown(node.expr1), *shown(node.expr2))
        case nodes.Or() | nodes.Add() | nodes.Concat():
            yield from (found for child in node.iter_child_nodes() for found in shown(child))
        case nodes.Getitem(node=inner) | nodes.Filter(name="safe", node=inner):
            yield from shown(inner)
        case nodes.Dict():
            yield from (found for pair in node.items for found in shown(pair.value))
