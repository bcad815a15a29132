"""Checks that the bot's catalogue and the console's share."""

import re
from string import Formatter

import pytest
from jinja2 import nodes


def placeholders(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name is not None}


def refuse(faults):
    if faults := sorted(set(faults)):
        pytest.fail("\n".join(faults), pytrace=False)


def arabic_faults(english, arabic):
    forms = {"other": arabic} if isinstance(arabic, str) else arabic
    if forms is arabic and not ("other" in forms and "count" in placeholders(english)):
        yield "plural forms need `other`, and a {count} in the English"
    for form, text in forms.items():
        # These forms say the number in a word.
        optional = {"count"} if form in ("zero", "one", "two") else set()
        if form not in ("zero", "one", "two", "few", "many", "other"):
            yield f"{form} is not a plural form"
        if placeholders(text) - optional != placeholders(english) - optional:
            yield f"use exactly the placeholders {sorted(placeholders(english))}"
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
