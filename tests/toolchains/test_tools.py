import pytest

from flowkeeper.engine.toolchain import command_name
from tests.support.projects import toolchain_of

EVERYWHERE = ["actionlint", "shellcheck", "bash -n"]
PYPROJECT = {"pyproject.toml": "[tool.ruff.lint]\nselect = []\n[tool.mypy]\nstrict = true\n", "a.py": ""}


def names(files, step, **config):
    return [command_name(command) for command in toolchain_of(files, **config).tools[step]]


@pytest.mark.parametrize(
    ("files", "lint", "audit", "scan"),
    [
        ({"a.py": ""}, [], [], ["bandit"]),
        (PYPROJECT, ["ruff", "mypy"], ["pip-audit"], ["bandit"]),
        ({"setup.cfg": "\ufeff[flake8]\r\n", ".semgrep/a.yml": ""}, ["flake8"], [], ["semgrep"]),
        ({".pre-commit-config.yaml": "- id: ruff-format\n- id: mypy\n"}, ["mypy"], [], []),
        ({"tsconfig.json": "", ".eslintrc.json": "", "yarn.lock": ""}, ["eslint", "tsc"], ["yarn audit"], []),
        ({"go.mod": ""}, ["go vet"], ["govulncheck"], ["gosec"]),
        ({"Cargo.toml": "[lints.clippy]\n"}, ["cargo clippy"], ["cargo audit"], []),
    ],
)
def test_the_tools_are_those_that_suit_the_project(files, lint, audit, scan):
    assert names(files, "lint") == lint + EVERYWHERE
    assert names(files, "audit") == audit
    assert names(files, "scan") == [*scan, "gitleaks"]


def test_mypy_is_left_to_the_files_that_its_configuration_names():
    assert toolchain_of({"mypy.ini": "[mypy]\nstrict = true\nfiles = src\n"}).tools["lint"][0] == "mypy"
    assert toolchain_of({"mypy.ini": "[mypy]\n[other]\nfiles = src\n"}).tools["lint"][0] == "mypy . # mypy"


def test_a_check_is_not_repeated_as_a_lint():
    assert names(PYPROJECT, "lint", checks=["uv run mypy src", "ruff format --check"]) == [
        "ruff",
        *EVERYWHERE,
    ]


def test_configured_commands_win_even_when_there_are_none():
    tools = toolchain_of(PYPROJECT, lint="make lint", audit=[], scan=["a", "b"]).tools

    assert tools == {"lint": ["make lint"], "audit": [], "scan": ["a", "b"]}
