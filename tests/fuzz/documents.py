"""Damaged flow files and agents' answers. Each must be read, or refused in words."""

import json
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from flowkeeper.definitions.catalog import FLOWS_FOLDER, load_catalog
from flowkeeper.definitions.document import read_document
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.definitions.flow import Flow
from flowkeeper.definitions.subtasks import Subtasks
from flowkeeper.engine.answers.parts import (
    MAX_QUESTIONS,
    blocks_under,
    data_block,
    parts,
    questions,
    split_replies,
    unwrapped,
)
from flowkeeper.engine.answers.shape import flaw_in
from flowkeeper.engine.check_failures import Failed
from flowkeeper.engine.check_results import RUBRIC
from flowkeeper.engine.checks import findings, rubric
from flowkeeper.engine.decide import start
from flowkeeper.engine.protocol import AnswerShape
from flowkeeper.executors.text_calls import is_call_as_text
from tests.support.engine import World, spec

YAML_PIECES = [
    "\n", " ", "  ", "\t", ": ", "- ", "? ", "[", "]", "{", "}", ",", '"', "'", "#", "|", ">", "&a ", "*a",
    "<<: ", "!!str ", "!x ", "---\n", "...\n", "%YAML 1.1\n", "~", "null", "[]", "{}", "[[]]", "{a: b}",
    "-1", "0", "1e999", "nan", "9" * 5000, "true", '""', '"\\ud800"', '"\\0"', "\\", "\0", "\x85", "\u2028",
    "\ufeff", "İ", "²", "../", "*",
]  # fmt: skip
ANSWER_PIECES = [
    "\n", "\r", " ", "  ", "\t", "```", "~~~", "`", "*", "**", "_", "#", "- ", "1. ", "|", ":", "/", "a",
    "9" * 30, "VERDICT", "VERDICT: PASS\n", "REPLY 1: ", "QUESTION: ", "**high** ", "[nit]", "a.py:", "1",
    "-2", "٣", "²", "\ud800",
]  # fmt: skip
# Letters that match `i`, `s` or `k` when case is ignored.
LOOK_ALIKES = str.maketrans("isk", "\u0131\u017f\u212a"), str.maketrans("i", "\u0130")
SAMPLE_ANSWERS = [
    "- **blocking** `a.py:1-2` Wrong.\n  ```py\n  x\n  ```\n1. [minor] b.py:3 Odd.\n\nVERDICT: FAIL\n",
    "".join(f"| {area} | {most}/{most} |\n" for area, most in RUBRIC.items()),
    "## Commands\n```sh\nmake\n```\nQUESTION 1: Why?\nREPLY #7: Done.\n**Verdict:** `PASS`\n",
    "```yaml\nkind: refactor\nsubtasks:\n- {id: a, title: A, phase: pin, files: [src/*.py]}\n"
    "- id: b\n  title: B\n  phase: restructure\n  files: src/b.py\n  needs: [a]\n```\n",
]
_TOKEN = re.compile(r"[\w-]+|\n *|.", re.DOTALL)


@cache
def _flows():
    """Each shipped flow in pieces, as YAML and as JSON."""
    files = sorted((Path(__file__).parents[2] / "flows").glob("*.yml"))
    flows = [read_document(file.name, file.read_bytes()).data | {"name": "mine"} for file in files]
    texts = [re.sub(r"(?m)^name: .*", "name: mine", file.read_text()) for file in files]
    whole = [text for text in texts + [json.dumps(flow) for flow in flows] if len(text) < 2500]
    return [re.findall(r"[\w-]+(?: [\w-]+)*|\n *|.", text) for text in whole]


def _damaged(chance, samples, strange):
    pieces = list(chance.choice(samples))
    for _ in range(chance.randint(1, 4)):
        at, other = chance.randrange(len(pieces) + 1), chance.choice(samples)
        start = chance.randrange(len(other))
        pieces[at : at + chance.choice([0, 1, 1, 1, 5])] = chance.choice(
            [
                [chance.choice(strange)],
                other[start : start + chance.choice([1, 1, 8])],
                [chance.choice(pieces).translate(chance.choice(LOOK_ALIKES))],
                ["".join(pieces[at : at + 1]).translate(chance.choice(LOOK_ALIKES))],
            ]
        )
    return pieces


def damaged_flow(chance):
    return _damaged(chance, _flows(), YAML_PIECES)


def damaged_answer(chance):
    return _damaged(chance, [_TOKEN.findall(each) for each in SAMPLE_ANSWERS], ANSWER_PIECES + YAML_PIECES)


def _file(text):
    return f"{FLOWS_FOLDER}/mine.{'json' if text.startswith('{') else 'yml'}"


def load_flow(text):
    try:
        return load_catalog({_file(text): text.encode(errors="replace")}).flow("mine")
    except DefinitionError as error:
        return error


def check_flow(text):
    loaded = load_flow(text)
    if isinstance(loaded, Flow):
        run = start("run", spec("mine", files={_file(text): text})).run
        assert type(run).model_validate_json(run.model_dump_json()) == run, "The run can't be stored."
    else:
        assert len(str(loaded).encode()) < 2000, "The error is too long to read."
        assert (loaded.line or 1) <= len(text.splitlines()) + 1, "The error is on a line that isn't there."


@cache
def _scored_run():
    world = World()
    world.run_until("agent")
    return world.run


def read_answer(text):
    flaw_in(text, AnswerShape(verdicts=("PASS", "FAIL"), parts=["title", "findings", "can-fail", "rerun"]))
    is_call_as_text(unwrapped(text))
    split_replies(text)
    blocks_under(text, "commands")
    with suppress(Failed):
        data_block(text, "subtasks", Subtasks)
    run = _scored_run()
    run.state.artifact = text
    with suppress(Failed):
        rubric.score(run, run.stage)
    return questions(text), findings.read(text)[1]


def check_answer(text):
    asked, found = read_answer(text)
    assert len(asked) <= MAX_QUESTIONS, "There are too many questions."
    assert all(each.first <= each.last for each in found), "A finding's lines are backwards."
    whole = "\n".join(part.raw for part in parts(text))
    assert whole == re.sub(r"\r\n?", "\n", text), "The parts are not the whole answer."
