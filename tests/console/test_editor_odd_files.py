"""Seeded edits of files that are valid but oddly written: each changes what it names, and keeps the rest."""

import json
import random
import re
from copy import deepcopy

import yaml

from flowkeeper.console.editor.edits import Edit
from flowkeeper.console.editor.flow_draft import FlowDraft
from flowkeeper.console.editor.yaml_edit import CannotEditAlone
from flowkeeper.definitions.catalog import FLOWS_FOLDER, load_catalog

BUILT_IN = load_catalog({})
# Each `@` becomes a comment of its own.
STAGES = [
    "- id: ID @\n  agent: coder\n  title: é🙂 @",
    "- {id: ID, agent: coder, title: 'x', pre: [checks]} @",
    "- { id: ID, @\n    title: x, @\n    @\n    agent: coder, model: fast, @\n  }",
    "-\n  id: ID\n  @\n  title: x\n  @\n  agent: coder",
    "- @\n  id: ID\n  title: @\n    x\n  model: @\n  agent: coder",
    "-   id: ID\n    prompt: | @\n      One.\n\n      # Two.\n    title: >- @\n      x\n      y",
    "- id: ID\n  agent: coder\n  prompt: |+\n    Kept.\n",
    "- id: ID\n  agent: coder\n  prompt: |\n    Last.  \n    \tIndented.",
    '@ - not an item\n- "id" : ID\n  \'agent\': "coder"\n  title: one\n    two\n  @',
    "- id: ID\n  pre: @\n  - checks @\n  @\n  - run: make @\n  agent: coder",
    "- id: ID\n  agent: coder\n  pre: [ @\n    checks, @\n    {run: make} @\n    ] @",
    "- &ID\n  id: ID\n  title: &ID-title x @\n  agent: !!str coder",
    "- id: ID\n  pre: &ID-pre\n    - checks\n  ? title\n  : x\n  model: ~ @\n  agent: coder",
    "- title: x @\n  @\n  id: ID\n  pre:\n    @\n    - checks\n  agent: coder\n\n",
]
VALUES = ["", "", "y", "a: b #c", "one\ntwo\n", " one\ntwo", "مرحبا 🙂", "word " * 40 + "end", "- x", "null"]
STEPS = ["checks", "proof", {"run": "make"}, {"run": "a, [b] #c"}]


def odd_yaml(chance):
    margin = chance.choice(["", "  ", "     "])
    stages = "\n".join(chance.choice(STAGES).replace("ID", f"s{n}") for n in range(chance.randint(1, 4)))
    stages = "stages: @\n" + re.sub(r"(?m)^(?=.)", margin, stages)
    if chance.random() < 0.15:
        stages = "stages: [ @\n  {id: s0, agent: coder}, @\n  {id: s1, title: x} @\n  ]"
    text = chance.choice(["", "---\n", "@\n--- @\n", "%YAML 1.1\n---\n"]) + "name: mine @\n" + stages
    text += chance.choice(["", "\n", "\n@", "\n...\n", "\n@\ntitle: x", "\n\n---\n"])
    numbers = iter(range(1000))
    return re.sub("@", lambda _: f"# c{next(numbers)}.", text)


def odd_json(chance):
    manner = {"indent": chance.choice([None, 0, 3, "\t"]), "ensure_ascii": chance.random() < 0.5}
    return json.dumps(
        read(odd_yaml(chance)), separators=chance.choice([(",", ":"), (" ,\t", " : ")]), **manner
    )


def read(text):
    """By another parser than the editor's."""
    return json.loads(text) if text.startswith("{") else next(yaml.safe_load_all(text))


def without_nulls(flow):
    """A block at the file's very end may be given its line end."""
    stages = [
        {
            key: each.rstrip("\n") if key == "prompt" else each
            for key, each in stage.items()
            if each is not None
        }
        for stage in flow["stages"]
    ]
    return {key: each for key, each in flow.items() if each is not None} | {"stages": stages}


def some_edit(chance, flow):
    """Makes it in `flow` too."""
    stages, do = (
        flow["stages"],
        chance.choice(["set", "set", "set", "lines", "lines", "move", "add", "remove"]),
    )
    if do == "add" or not stages:
        to, role = chance.randint(0, len(stages)), f"r{chance.getrandbits(30)}"
        stages.insert(to, {"id": role, "agent": role, "gate": "auto"})
        return Edit(do="add", to=to, value=role)
    index, to = chance.randrange(len(stages)), chance.randrange(len(stages))
    if do == "set":
        key, value = chance.choice(["title", "prompt", "model"]), chance.choice(VALUES)
        is_flows = key != "prompt" and chance.random() < 0.2
        (flow if is_flows else stages[index])[key] = value or None
        return Edit(do=do, stage=None if is_flows else index, key=key, value=value)
    if do == "lines":
        steps = chance.sample(STEPS, chance.randint(0, 3))
        stages[index]["pre"] = steps or None
        lines = (each if isinstance(each, str) else f"run: {each['run']}" for each in steps)
        return Edit(do=do, stage=index, key="pre", value="\n".join(lines))
    moved = stages.pop(index)
    if do == "move":
        stages.insert(to, moved)
    return Edit(do=do, stage=index, to=to)


def comments(text):
    return sorted(re.findall(r"# c\d+\.", text))


def test_edits_change_only_what_they_name():
    for seed in range(150):
        edit_at_random(seed)


def edit_at_random(seed):
    chance, is_json = random.Random(seed), seed % 5 == 0
    text = (odd_json if is_json else odd_yaml)(chance)
    for _ in range(4):
        draft = FlowDraft(f"{FLOWS_FOLDER}/mine.{'json' if is_json else 'yml'}", text, BUILT_IN)
        wanted = deepcopy(read(text))
        edit = some_edit(chance, wanted)
        try:
            draft.apply(edit)
        except CannotEditAlone:
            assert "|+" in text or "? title" in text, (edit, text)
            continue
        assert without_nulls(read(draft.text)) == without_nulls(wanted), (edit, text)
        if edit.do in ("add", "move") or (edit.do == "set" and edit.value):
            assert comments(draft.text) == comments(text), (edit, text)
        text = draft.text
