"""The editors' schemas agree with the loader."""

import json
import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator

from flowkeeper.definitions import scaffolds
from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.document import parse_document
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.definitions.schemas import schema_of

ROOT = Path(__file__).parents[2]
SCHEMAS = {kind: Draft7Validator(schema_of(kind)) for kind in ("flow", "config", "role")}


def complaints(kind, text):
    """Editors differ on what is a number or a switch, so the text is read both as typed and as all text."""
    keys = text.split("---\n")[1] if kind == "role" else text
    readings = json.loads(json.dumps(yaml.safe_load(keys), default=str)), parse_document("a.yml", keys).data
    return [error.message for data in readings for error in SCHEMAS[kind].iter_errors(data)]


def loads(kind, text):
    try:
        load_catalog({}).check(kind, "mine.md" if kind == "role" else "mine.yml", text.encode())
    except DefinitionError:
        return False
    return True


@pytest.mark.parametrize("kind", SCHEMAS)
def test_a_schema_is_sound_and_describes_every_key(kind):
    schema = SCHEMAS[kind].schema
    Draft7Validator.check_schema(schema)
    models = {kind: schema, **schema.get("$defs", {})}

    undescribed = [
        f"{name}.{key}"
        for name, model in models.items()
        for key, value in model["properties"].items()
        if not value.get("description")
    ]
    assert undescribed == [], "Add these to definitions/meanings.yml"
    assert all(model["additionalProperties"] is False for model in models.values())


def test_every_file_that_we_ship_or_write_fits():
    flows = [*ROOT.glob("flows/*.yml"), *ROOT.glob("tests/definitions/flowforge/flows/*.json")]
    texts = [("flow", path.read_text()) for path in flows]
    texts += [("role", path.read_text()) for path in ROOT.glob("agents/*.md")]
    texts += [("flow", scaffolds.flow("mine", None)), ("role", scaffolds.role("mine", None))]

    assert len(texts) > 40
    assert [each for kind, text in texts for each in complaints(kind, text)] == []


def test_the_manuals_examples_fit():
    config_keys = {field.alias for field in RepoConfig.model_fields.values()}
    manual = "\n".join(path.read_text() for path in ROOT.glob("docs/*.md"))
    blocks = [(text, yaml.safe_load(text)) for text in re.findall(r"(?ms)^```yaml\n(.*?)^```", manual)]
    blocks = [(text, data.keys()) for text, data in blocks if isinstance(data, dict)]
    flows = [text for text, keys in blocks if "name" in keys and keys & {"stages", "extends"}]
    configs = [text for text, keys in blocks if keys <= config_keys]

    assert flows and configs
    assert [each for text in flows for each in complaints("flow", text)] == []
    assert [each for text in configs for each in complaints("config", text)] == []


def flow(stage, top=""):
    return "flow", f"name: mine\n{top}\nstages: [{{{stage}}}]"


def role(keys):
    return "role", f"---\n{keys}\n---\nLook.\n"


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        flow("id: 1, pre: {run: make}, post: scripts/run-checks.mjs, done: no, agent: null, prompt: ''"),
        flow("id: a, agent: coder, gate: dashboard, maxLoops: '2', scope: src", "defaultGate: default"),
        flow("uses: task/ship, approvers: '@maintainer, shop/core'", "sizes: {tiny: null}\nproviders: codex"),
        flow("id: a, agent: coder, approvers: {teams: core, count: 2}", "$schema: x\nui: {pos: {}}"),
        ("flow", "name: mine\nextends: task"),
        role("allowed-tools: Read, Bash\nmodel: opus\neffort: high\nwrites:"),
        ("config", "# Nothing yet."),
        ("config", "setup: make\nenv: {A: 3.10, B: , C: true}\ngateMode: strict\nbudget: {runDollars: 2.5}"),
        ("config", "approvers: [maintainer]\nstarters: [maintainer]\nlabels: {bug: bugfix}\nprojects: api"),
        ("config", "starters: {deps: '*', '*': {teams: core}}\nonPullRequest: {flow: review, notify: a}"),
    ],
)
def test_what_the_loader_takes_the_schema_takes(kind, text):
    assert (loads(kind, text), complaints(kind, text)) == (True, [])


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        flow("id: a, agent: coder, onfail: a"),
        flow("agent: coder"),
        flow("id: a, agent: coder", "stage: 1"),
        flow("id: a, pre: [check]"),
        flow("id: a, pre: {rn: make}"),
        flow("id: a, agent: coder, gate: strict"),
        flow("id: a, agent: coder, maxLoops: 6"),
        flow("id: a, agent: coder, skippable: maybe"),
        flow("id: a, agent: coder, prompt: {TASK}"),
        flow("id: a, agent: coder, approvers: {user: maintainer}"),
        ("flow", "name: mine"),
        role("tools: read"),
        role("writes: docs"),
        ("config", "tests: make"),
        ("config", "budget: {dollars: 1}"),
        ("config", "labels: {bug: {flow: bugfix, gate: ai}}"),
    ],
)
def test_what_the_loader_refuses_the_schema_refuses(kind, text):
    assert not loads(kind, text) and complaints(kind, text)
