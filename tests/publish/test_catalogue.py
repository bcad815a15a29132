"""Every message has its Arabic. Each failure says what to do."""

import ast
import re
import subprocess
import sys
from functools import cache
from io import BytesIO
from tempfile import NamedTemporaryFile

import pytest
from babel.messages.pofile import read_po
from jinja2 import Environment, nodes

from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.definitions.rubric import with_rubric
from flowkeeper.publish.i18n import LOCALE
from tests.support.catalogue import (
    FOR_AGENTS,
    PLACEHOLDER,
    arabic_faults,
    catalogue,
    forms,
    placeholders,
    refuse,
    shown,
    template,
)

SOURCE = LOCALE.parent
FOLDERS = {"bot": SOURCE, "console": SOURCE / "console"}
# The name, markup, and what people type.
NOT_PROSE = re.compile(r"Flowkeeper:|`[^`]*`|</?\w+|\bopen\b(?=$|>)")
EXAMPLE = '{{ _("No {name} here.", name=name) }}'
MARKS = ("_", "t", "ngettext", "Message")
each_domain = pytest.mark.parametrize("domain", FOLDERS)


@cache
def extracted(domain):
    """As `make translations` finds them."""
    extract = [sys.executable, "-m", "babel.messages.frontend", "--quiet", "extract", FOLDERS[domain]]
    options = ["--mapping-file", SOURCE.parents[1] / "pyproject.toml", "--ignore-dirs", "console playground"]
    with NamedTemporaryFile() as found:
        subprocess.run([*extract, *options, "--output-file", found.name], check=True)
        return {message.id for message in read_po(found) if message.id}


def fits(function, arguments, keywords):
    names = placeholders(arguments[0].value)
    if function == "Message":
        return len(arguments) - 1 == len(names) == len(PLACEHOLDER.findall(arguments[0].value))
    return keywords | ({"count"} if function == "ngettext" else set()) == names


def calls(path):
    """Each sentence that is written out, and whether it is given the values that it names."""
    if path.suffix != ".py":
        for call in template(path).find_all(nodes.Call):
            name = getattr(call.node, "name", getattr(call.node, "attr", ""))
            if name in MARKS:
                assert isinstance(call.args[0], nodes.Const), f"{path}:{call.lineno}: {name} takes a literal."
                yield call.args[0].value, fits(name, call.args, {each.key for each in call.kwargs})
    elif re.search(rf"\b({'|'.join(MARKS)})\(", text := path.read_text()):
        for call in (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call)):
            name = getattr(call.func, "id", getattr(call.func, "attr", ""))
            if name in MARKS and call.args and isinstance(call.args[0], ast.Constant):
                yield call.args[0].value, fits(name, call.args, {each.arg for each in call.keywords})


@each_domain
def test_the_catalogue_holds_the_sentences_of_the_source_and_no_others(domain):
    listed = {message.id for message in catalogue(domain)}

    refuse(
        f"Run `make translations`, to {'remove' if each in listed else 'add'}: {each}"
        for each in listed ^ extracted(domain)
    )


@each_domain
def test_a_sentence_is_extracted_and_given_the_values_that_it_names(domain):
    folder, known = FOLDERS[domain], {forms(each)[0] for each in extracted(domain)}
    paths = (path for path in folder.rglob("*") if path.suffix in (".py", ".md", ".html"))
    own = (path for path in paths if path.relative_to(folder).parts[0] not in ("console", "playground"))
    uses = [(path.name, *call) for path in own for call in calls(path)]

    # Babel doesn't look into an f-string, or deep into another sentence's values.
    refuse(f"{file}: give a variable to: {english}" for file, english, _ in uses if english not in known)
    refuse(
        f"{file}: give exactly {sorted(placeholders(english))} to: {english}"
        for file, english, is_right in uses
        if not is_right
    )


@each_domain
def test_every_sentence_has_arabic_that_keeps_its_placeholders_and_commands(domain):
    refuse(
        f"In locale/ar/{domain}.po, {fault}: {message.id}"
        for message in catalogue(domain)
        for fault in arabic_faults(message)
    )


@pytest.mark.parametrize(
    ("entry", "fault"),
    [
        ('msgid "No."\nmsgstr ""', "write it in Arabic"),
        ('#, fuzzy\nmsgid "No."\nmsgstr "لا."', "check it, and remove `fuzzy`"),
        ('msgid "No {name}."\nmsgstr "لا {nmae}."', "use exactly the placeholders ['name']"),
        ('msgid "No."\nmsgstr "لا}."', "remove the stray brace"),
        ('msgid "No `next`."\nmsgstr "لا."', "keep `next`"),
    ],
)
def test_a_faulty_entry_is_found(entry, fault):
    [message] = [each for each in read_po(BytesIO(entry.encode())) if each.id]

    assert list(arabic_faults(message)) == [fault]


def unmarked(tree):
    """Words between the tags, and in the strings that an expression can give as its value."""

    values = [node for output in tree.find_all(nodes.Output) for node in output.nodes]
    values += [
        each.node for each in tree.find_all(nodes.Assign) if isinstance(each.node, nodes.Getitem | nodes.Dict)
    ]
    texts = (found for value in values for found in shown(value))
    return [(line, text.strip()) for line, text in texts if re.search("[A-Za-z]{2}", NOT_PROSE.sub("", text))]


def test_no_template_has_english_that_is_not_marked():
    refuse(
        f"{path.name}:{line}: mark {text!r} in whole sentences, as in {EXAMPLE}"
        for path in SOURCE.glob("publish/templates/*.md")
        if path.stem not in FOR_AGENTS
        for line, text in unmarked(template(path))
    )


@pytest.mark.parametrize(
    "source", ["Hello {{ name }}", '{{ name or "nobody" }}', '{{ {"a": "Yes"}[key] }}', '{{ "Yes" if it }}']
)
def test_english_that_is_not_marked_is_found(source):
    assert unmarked(Environment().parse(source))


def test_every_built_in_flow_stage_and_gate_question_has_its_arabic():
    catalog, faults = load_catalog({}), []
    for name in catalog.flow_names:
        flow = with_rubric(catalog.flow(name), [])
        faults += [] if flow.title_ar else [f"Add `titleAr` to flows/{name}.yml"]
        for stage in flow.stages:
            place = f"the stage {stage.id} in flows/{name}.yml"
            faults += [] if stage.title_ar else [f"Add `titleAr` to {place}"]
            if stage.gate_question and not stage.gate_question_ar:
                faults.append(f"Add `gateQuestionAr` to {place}")
    refuse(faults)
