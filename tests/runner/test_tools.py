"""The built-in linters, in a real sandbox."""

from flowkeeper.engine.toolchain import command_name
from tests.support.conda import conda_program
from tests.support.projects import toolchain_of

LINT = toolchain_of({}).tools["lint"]
ONE_OF_EACH = """
    a.py ruff.toml .flake8 mypy.ini requirements.txt .semgrep.yml go.mod .golangci.yml eslint.config.js a.sh
    tsconfig.json package-lock.json pnpm-lock.yaml yarn.lock Cargo.toml clippy.toml .github/workflows/a.yml
"""


def lint(project, **settings):
    return {command_name(each.command): each for each in project.run(*LINT, settings=settings).commands}


def files_at_fault(report):
    return sorted({place.file for place in report.places})


def test_a_report_has_the_time_and_what_the_cut_log_leaves_out(project):
    project.commit("echo > a.py")
    command = "seq 9000; echo a.py:1: GO-2023-1988; echo b.py:1: elsewhere; seq 9000; sleep 0.2"

    [report] = project.run(command).commands

    assert "GO-2023" not in report.log and report.advisories == ["GO-2023-1988"]
    assert files_at_fault(report) == ["a.py"]
    assert report.seconds >= 0.2


def test_scripts_and_workflows_are_all_linted_or_only_those_of_a_change(project):
    programs = [conda_program("actionlint", "1.7.12"), conda_program("shellcheck", "0.11.0")]
    installed = {"sandbox_paths": ":".join(str(program.parents[1]) for program in programs)}
    project.commit("""
        echo if > old.sh; printf '#!/bin/zsh\\nif\\n' > other.sh; echo 'echo @(a|b)' > fine.bash
        mkdir -p .github/workflows; echo 'on: push' > .github/workflows/old.yml
    """)
    whole = lint(project, **installed)
    project.commit("printf '#!/usr/bin/env bash\\nfi\\n' > './-new script'")
    changed = lint(project, **installed)

    assert {name: files_at_fault(report) for name, report in whole.items()} == {
        "actionlint": [".github/workflows/old.yml"],
        "shellcheck": ["old.sh"],
        "bash -n": ["old.sh"],
    }
    assert changed["actionlint"].is_idle
    for name in ("shellcheck", "bash -n"):
        assert changed[name].exit_code == 1 and files_at_fault(changed[name]) == ["-new script"]


def test_a_tool_that_is_not_installed_is_never_clean(project):
    files = dict.fromkeys(ONE_OF_EACH.split(), "")
    project.commit(f"mkdir -p .github/workflows; touch {' '.join(files)}")
    commands = [each for step in toolchain_of(files).tools.values() for each in step]
    # Cargo is there, but none of its subcommands.
    only_basics = (
        "mkdir -p /tmp/bin; ln -sf $(which git cut uniq xargs bash) /tmp/bin; PATH=/tmp/bin;"
        " cargo() { return 101; }\n"
    )

    reports = project.run(*(only_basics + command for command in commands)).commands

    assert len(reports) == 21
    assert [command_name(each.command) for each in reports if each.exit_code != 127] == ["bash -n"]
