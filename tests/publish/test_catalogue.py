"""Every message has its Arabic. Each failure says what to add, and where."""

import ast
import json
import re
from collections import Counter
from functools import cache
from pathlib import Path

import pytest
from jinja2 import Environment, nodes

import flowkeeper
from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.definitions.rubric import with_rubric
from flowkeeper.publish.i18n import catalogue_files, entries
from tests.support.catalogue import arabic_faults, placeholders, refuse, shown

SOURCE = Path(flowkeeper.__file__).parent
FOR_AGENTS = ("prompt", "formats", "facts")
# The name, markup, and what people type.
NOT_PROSE = re.compile(r"Flowkeeper:|`[^`]*`|</?\w+|\bopen\b(?=$|>)")
# Where a sentence that is made in Python must have an entry of its own. Elsewhere its cause is translated.
RETOLD_IN_FULL = (
    "intake/commands.py", "engine/", "handlers/", "jobs/", "remote_runners/", "remotes/", "runs/",
    "scheduler/", "schedules/", "server/",
)  # fmt: skip
EXAMPLE = '{{ "No {name} here." | t(name=name) }}'
ENTRIES = [(path, english, arabic) for path in catalogue_files("ar") for english, arabic in entries(path)]
MARKED = {english for path, english, _ in ENTRIES if path.stem != "retold"}
RETOLD = {english for path, english, _ in ENTRIES if path.stem == "retold"}


@cache
def templates():
    paths = (path for path in SOURCE.glob("publish/templates/*.md") if path.stem not in FOR_AGENTS)
    return {path: Environment().parse(path.read_text()) for path in paths}


@cache
def python_nodes():
    paths = (path for path in SOURCE.rglob("*.py") if not {"playground", "console"} & set(path.parts))
    texts = {str(path.relative_to(SOURCE)): path.read_text() for path in paths}
    wanted = re.compile(r"\bt\(|JobError\b|Mistake\(|warnings|OMISSIONS|_remedy\(")
    return [
        (path, node)
        for path in texts
        if wanted.search(texts[path])
        for node in ast.walk(ast.parse(texts[path]))
    ]


def calls(*names):
    for path, node in python_nodes():
        if isinstance(node, ast.Call) and getattr(node.func, "id", getattr(node.func, "attr", "")) in names:
            yield path, node


def uses():
    """Each marked sentence, with its catalogue file and the names of the values that it is given."""
    for path, tree in templates().items():
        for mark in tree.find_all(nodes.Filter):
            if mark.name == "t":
                assert isinstance(mark.node, nodes.Const), f"{path.name}:{mark.lineno}: `t` takes a literal."
                yield mark.node.value, path.stem, {each.key for each in mark.kwargs}
    for _, call in calls("t"):
        if isinstance(call.args[0], ast.Constant):
            yield call.args[0].value, "common", {each.arg for each in call.keywords}


def shape(node):
    """What a string in Python's source can come to, if it is a sentence."""
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    fixed = [part.value if isinstance(part, ast.Constant) else None for part in parts]
    if " " not in "".join(part for part in fixed if isinstance(part, str)).strip() and fixed != [
        "Cancelled."
    ]:
        return None
    return "".join(re.escape(part) if isinstance(part, str) else ".+" for part in fixed)


def to_add(english, file):
    return f"Add to publish/ar/{file}.yml:\n- en: {json.dumps(english, ensure_ascii=False)}\n  ar: ..."


def test_every_marked_sentence_has_its_arabic():
    refuse(to_add(english, file) for english, file, _ in uses() if english not in MARKED)


def test_every_entry_is_used_and_given_once():
    used = {english for english, _, _ in uses()}
    shapes = set(filter(None, (shape(node) for _, node in python_nodes() if isinstance(node, ast.expr))))
    sentences = re.compile("|".join(each for each in shapes if len(re.findall("[a-z]", each)) > 7))
    unused = (MARKED - used) | {english for english in RETOLD if not sentences.fullmatch(english)}
    refuse(
        f"Remove from publish/ar/{path.name}: {english}" for path, english, _ in ENTRIES if english in unused
    )
    counts = Counter(english for _, english, _ in ENTRIES)
    refuse(f"Keep one entry in publish/ar/ for: {english}" for english, count in counts.items() if count > 1)


def test_a_sentence_is_given_the_values_that_it_names():
    refuse(
        f"Give `t` exactly {sorted(placeholders(english))} for: {english}"
        for english, _, given in uses()
        if given != placeholders(english)
    )


def test_the_arabic_keeps_the_placeholders_and_the_commands():
    refuse(
        f"publish/ar/{path.name}, {english!r}: {fault}"
        for path, english, arabic in ENTRIES
        for fault in arabic_faults(english, arabic)
    )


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
        for path, tree in templates().items()
        for line, text in unmarked(tree)
    )


@pytest.mark.parametrize(
    "source", ["Hello {{ name }}", '{{ name or "nobody" }}', '{{ {"a": "Yes"}[key] }}', '{{ "Yes" if it }}']
)
def test_english_that_is_not_marked_is_found(source):
    assert unmarked(Environment().parse(source))


def test_mistakes_and_the_services_own_problems_have_their_arabic():
    made = [(path, call.args[0]) for path, call in calls("Mistake", "_Misuse")]
    made += [
        (path, each.value)
        for path, call in calls("JobError")
        for each in call.keywords
        if each.arg == "message"
    ]
    refuse(
        f"For {path}:{node.lineno}, with a {{name}} for each value. {to_add(ast.unparse(node), 'retold')}"
        for path, node in made
        if path.startswith(RETOLD_IN_FULL)
        and (pattern := shape(node))
        and not any(re.fullmatch(pattern, english) for english in RETOLD)
    )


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
