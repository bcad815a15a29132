"""The text of the files that `flowkeeper new` and the editor start from."""

import yaml
from pydantic.main import IncEx

from flowkeeper.definitions.flow import Flow
from flowkeeper.definitions.role import Role

FOR_EDITORS = "# yaml-language-server: $schema=../schemas/flow.json\n"
_FLOW = """\
description: Plans a change, makes it, and tests it.
defaultGate: review
stages:
  - id: plan
    title: Plan
    agent: thinker
    pre: [context]
    artifact: plan.md
    prompt: Plan the task, with acceptance criteria that can be checked.
    # A person reads the plan before any code is written.
    gate: default
    gateQuestion: Is this plan right?

  - id: code
    title: Code
    agent: coder
    prompt: Make the change that plan.md describes, with tests for it.
    gate: auto

  - id: test
    title: Test
    agent: tester
    # The repository's tests run first, and no verdict outweighs them.
    pre: [checks]
    prompt: Check the change against each criterion in plan.md.
    onFail: code
    maxLoops: 2
    gate: auto

  # The built-in stage that describes the change and asks for the last review.
  - uses: task/ship
"""
_ROLE = Role(
    name="",
    description="Reads the project, and answers with evidence.",
    tools=["read", "search", "run"],
    instructions=(
        "Answer the stage's question about this project. Give the conclusion first, then its evidence,\n"
        "by file and line. Say which parts you checked by running something, and which you only read."
    ),
)


class _Readable(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = "|" if "\n" in data else ">" if len(data) > 90 else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Readable.add_representer(str, _Readable.represent_str)


def _dump(keys: dict[str, object]) -> str:
    return yaml.dump(keys, Dumper=_Readable, sort_keys=False, allow_unicode=True, width=100)


def flow(name: str, source: Flow | None) -> str:
    """A copy spells out what its source borrows, so that all of it can be edited."""
    borrowed: dict[str, IncEx | bool] = {"name": True, "extends": True, "stages": {"__all__": {"uses": True}}}
    keys = _dump(source.model_dump(exclude_defaults=True, exclude=borrowed)) if source else _FLOW
    return FOR_EDITORS + _dump({"name": name}) + keys


def role(name: str, source: Role | None) -> str:
    source = source or _ROLE
    servers = [f"mcp__{server}__{tool}" for server, tools in source.mcp.items() for tool in tools or ["*"]]
    keys = {
        "name": name,
        **source.model_dump(include={"description", "model", "effort", "writes"}, exclude_none=True),
        "allowed-tools": [*source.tools, *["web-search"] * source.web_search, *servers],
    }
    return f"---\n{_dump(keys)}---\n{source.instructions}\n"
