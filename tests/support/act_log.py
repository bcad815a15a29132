"""Reads what a workflow did from act's JSON log."""

import json
from dataclasses import dataclass, field

from flowkeeper.playground.github.actions.runs import WorkflowRun


@dataclass
class Result:
    run: WorkflowRun
    conclusion: str
    log: str = ""
    summary: str = ""
    outputs: dict[str, str] = field(default_factory=dict)
    """Of all the workflow's steps; a later step's wins. act adds those of an action's inner steps."""
    commands: list[tuple[str, str]] = field(default_factory=list)
    """The workflow commands that were printed and obeyed, such as ("error", "No key")."""


def read_result(run, conclusion, text):
    records = [_record(line) for line in text.split("\n") if line]
    result = Result(run, conclusion, "".join(record["msg"].removesuffix("\n") + "\n" for record in records))
    # act reports the summary of a composite action's last step again as the action's own.
    composites = {_step(record)[:-1] for record in records}
    for record in records:
        command = record.get("command")
        if command == "summary" and _step(record) not in composites:
            result.summary += record["content"]
        if command == "set-output" and len(_step(record)) == 2:
            result.outputs[record["name"]] = record["arg"]
        if "raw" in record and command != "ignored":
            result.commands.append((command, record["arg"]))
    return result


def _step(record):
    return record.get("jobID"), *record.get("stepID", [])


def _record(line):
    """act's last word on a failure is plain text."""
    return json.loads(line) if line.startswith("{") else {"msg": line}
