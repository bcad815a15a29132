"""Commands that hang or die, whatever their runner."""

import json
import shlex

import pytest

from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.toolchains import watchdog
from flowkeeper.toolchains.suite import run_suite
from tests.support.projects import outcomes
from tests.support.shell import shell_in


def run(folder, command):
    with shell_in(folder) as shell:
        return run_suite(shell, Toolchain(test=command), [], 1)


def telling(*events):
    lines = "\n".join(json.dumps({"file": "a.sh", **event}) for event in events)
    return f': {{REPORT}}; echo {shlex.quote(lines)} >> "$FLOWKEEPER_EVENTS"'


@pytest.mark.parametrize(("ending", "hung"), [("while :; do :; done", True), ("kill -SEGV $$", False)])
def test_the_innermost_unfinished_test_fails_and_earlier_results_are_kept(tmp_path, ending, hung):
    told = telling(
        {"event": "start", "name": "first"},
        {"event": "end", "name": "first", "outcome": "passed"},
        {"event": "start", "name": "outer"},
        {"event": "start", "name": "inner", "parent": "outer", "line": 4},
    )

    report = run(tmp_path, f"{told}; {ending}")

    assert outcomes(report) == {"a.sh::first": "passed", "a.sh::inner": "failed"}
    culprit = report.cases["a.sh::inner"]
    assert (culprit.hung, culprit.file, culprit.line, report.cut_short) == (hung, "a.sh", 4, True)


@pytest.mark.parametrize(
    ("command", "reason"),
    [("sleep 600", "printed nothing"), ("while sleep 0.1; do echo again; done", "showed no progress")],
)
def test_a_command_that_shows_no_progress_is_stopped(tmp_path, monkeypatch, command, reason):
    monkeypatch.setattr(watchdog, "SILENT_SECONDS", 0)
    monkeypatch.setattr(watchdog, "PRINTING_FACTOR", 1.5)

    report = run(tmp_path, command)

    assert (report.exit_code, report.cut_short) == (137, True)
    assert reason in report.log
