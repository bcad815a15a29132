"""The detected formatters and linters, as the real programs, in real jobs."""

import json
import shlex
import subprocess
import sys

import pytest

from flowkeeper.engine.proof.new_findings import worsened
from flowkeeper.engine.protocol import MAX_PLACES, NOT_AVAILABLE, Case, CommandReport
from flowkeeper.engine.toolchain import Linter
from flowkeeper.runner import layers
from tests.support import node_projects, verdicts
from tests.support.compiled import CACHES
from tests.support.projects import toolchain_of, write_files
from tests.support.python import environment_with

RUFF = {"ruff.toml": '[lint]\nselect = ["F", "I"]\n[format]\n'}
OLD = "import os\n\n\ndef old( a ):\n    return   a\n" + "".join(f"\n\nN{n} = {n}\n" for n in range(9))
LONG = CommandReport(command="grep", exit_code=1, places=[Case("failed", "a.txt", 1, "bad")] * MAX_PLACES)


class Linted:
    def __init__(self, project, files, *environments, linters=None, **fields):
        write_files(project.files, files)
        project.commit("true")
        self.project, self.linters = project, linters or toolchain_of(files).linters
        paths = ":".join(map(str, [*environments, sys.prefix, sys.base_prefix]))
        CACHES[".cache/go-build"].mkdir(parents=True, exist_ok=True)
        settings = {"sandbox_paths": paths, "sandbox_caches": CACHES}
        self.fields = {"linters": self.linters, "settings": settings, **fields}

    def write(self, files, first="true"):
        """As an agent does. Gives the files of its result."""
        writes = (
            f"printf %s {shlex.quote(text)} > {shlex.quote(f'./{path}')}" for path, text in files.items()
        )
        result = self.project.agent("; ".join([first, *writes, "echo Done."]), **self.fields)
        written = [path for path, status in self.project.changes(result).items() if status != "D"]
        self.project.head = self.project.sh("git rev-parse refs/result").strip()
        return {path: self.project.sh(f"git show refs/result:{shlex.quote(path)}") for path in written}

    def commit(self, files, first="true"):
        """As a person does, with no formatter."""
        self.project.sh(first)
        write_files(self.project.files, files)
        self.project.commit("true")

    def reports(self):
        result = self.project.run(*(each.name for each in self.linters), judges="linters", **self.fields)
        assert result.problem is None
        return {report.command: report for report in result.commands if not report.is_idle}

    def findings(self):
        reports = self.reports()
        assert all(each.exit_code == bool(each.places) for each in reports.values()), reports
        return {name: [(at.file, at.line) for at in report.places] for name, report in reports.items()}


def test_the_change_is_formatted_and_only_its_own_findings_count(project):
    linted = Linted(project, RUFF | {"clean.py": "a = 1\n", "old.py": OLD, "untouched.py": "x=1\n"})
    moved = f"import abc\n{OLD}\n\ndef new( b ):\n    return   b\n"

    written = linted.write(
        {"clean.py": "a = 1\nb=2\n", "-a é.py": "import sys,re\nre,sys\n", "moved.py": moved},
        first="rm old.py",
    )

    assert written == {
        "clean.py": "a = 1\nb = 2\n",
        "-a é.py": "import re\nimport sys\n\nre, sys\n",
        "moved.py": f"import abc\n{OLD}\n\ndef new(b):\n    return b\n",
    }
    assert linted.findings() == {"ruff": [("moved.py", 1)], "ruff format": []}


def test_a_file_that_no_formatter_saw_fails_with_the_edit_to_make(project):
    linted = Linted(project, RUFF | {"a.py": "a = 1\n"})
    linted.commit({"a.py": "a = 1\nb=2\n"})

    report = linted.reports()["ruff format"]

    assert [(place.file, place.line) for place in report.places] == [("a.py", 2)]
    assert "$ ruff format --force-exclude a.py" in report.log and "-b=2\n+b = 2" in report.log


@pytest.mark.parametrize(("other", "written"), [("b = 1\n", "c = 1\n"), ("b=1\n", "c=1\n")])
def test_a_formatter_that_nothing_names_applies_only_if_the_whole_base_follows_it(project, other, written):
    linted = Linted(project, {"ruff.toml": "line-length = 80\n", "b.py": other})

    assert linted.write({"c.py": "c=1\n"}) == {"c.py": written}


def test_what_an_edit_of_the_configuration_hides_is_reported(project):
    config = '[project]\nname = "a"\n[tool.ruff.lint]\nselect = ["F"]\n'
    linted = Linted(project, {"pyproject.toml": config, "a.py": "import os\n"})
    linted.commit({"pyproject.toml": config + 'ignore = ["F401"]\n', "a.py": "import os\nimport re\n"})

    detected = linted.reports()["ruff"]
    (configured,) = project.run("ruff check", judges="checks", **linted.fields).commands

    assert (detected.exit_code, detected.settings) == (configured.exit_code, configured.settings)
    assert (detected.exit_code, detected.settings) == (0, ["pyproject.toml"])
    assert [place.line for place in detected.hidden] == [2]
    assert [place.line for place in configured.hidden] == [1, 2]


def test_a_new_finding_is_told_from_more_old_ones_than_a_report_holds(project):
    linted = Linted(project, {"a.txt": "bad\n" * 300, "z.txt": "bad\n"})
    linted.commit({"z.txt": "bad\ngood\nbad\n"})

    (report,) = project.run("! grep -Hn bad *.txt", judges="checks", **linted.fields).commands

    assert [(place.file, place.line) for place in worsened(LONG, report).places] == [("z.txt", 3)]


def test_a_failed_install_is_tried_again_later(project, tmp_path, monkeypatch):
    (served := tmp_path / "served").mkdir()
    linters = [Linter(name="late", install=f"test -e {served}/back", check="true")]
    linted = Linted(project, {"a": ""}, served, linters=linters)
    linted.commit({"a": "1"})
    assert linted.reports()["late"].exit_code == NOT_AVAILABLE

    (served / "back").touch()
    monkeypatch.setattr(layers, "TOOL_RETRY_SECONDS", 0)

    assert linted.reports()["late"].exit_code == 0


def test_a_formatter_alters_only_the_change_and_a_broken_one_loses_nothing(project):
    linters = [
        Linter(name="everywhere", fix="sed -i s/a/A/ *.txt; touch stray", check="true"),
        Linter(
            name="missing", install="echo 'error: no such package'; false", fix="rm {FILES}", check="false"
        ),
        Linter(name="gone", fix="no-such-program", check="no-such-program"),
        Linter(name="broken", fix="false", check="echo 'Error: bad plugin'; exit 2"),
    ]
    linted = Linted(project, {"other.txt": "a\n"}, linters=linters)

    assert linted.write({"own.txt": "a\n"}) == {"own.txt": "A\n"}
    reports = linted.reports()
    assert [report.exit_code for report in reports.values()] == [0, *[NOT_AVAILABLE] * 3]
    assert "no such package" in reports["missing"].log and "bad plugin" in reports["broken"].log


def test_hooks_run_though_the_repository_of_another_is_out_of_reach(project, tmp_path):
    served = tmp_path / "served"
    hook = {"id": "upper", "name": "upper", "entry": "sed -i s/a/A/", "language": "system"}
    write_files(served, {".pre-commit-hooks.yaml": json.dumps([hook])})
    project.sh(
        f"unset GIT_DIR GIT_WORK_TREE; cd {served}; git init -q; git add -A; git commit -qm A; git tag v1"
    )
    local = {"id": "no-todo", "name": "todo", "entry": "TODO", "language": "pygrep"}
    repositories = [
        {
            "repo": str(tmp_path / "absent"),
            "rev": "v1",
            "hooks": [{"id": "spell"}, {"id": "css", "types": ["css"]}],
        },
        {"repo": str(served), "rev": "v1", "hooks": [{"id": "upper", "files": "^new"}]},
        {"repo": "local", "hooks": [local]},
    ]
    files = {".pre-commit-config.yaml": json.dumps({"repos": repositories}), "old.txt": "TODO: a\n"}
    linted = Linted(project, files, environment_with("pre-commit==4.3.0"), served)
    change = {"new.txt": "a\nTODO: b\n", "old.txt": "a\nTODO: a\n", ".pre-commit-config.yaml": "repos: []\n"}

    assert linted.write(change) == change | {"new.txt": "A\nTODO: b\n"}
    spell, upper, todo = linted.reports().values()
    assert spell.exit_code == NOT_AVAILABLE and "absent" in spell.log
    assert upper.exit_code == 0
    assert [(place.file, place.line) for place in todo.places] == [("new.txt", 2)]
    left = project.agent("pre-commit run -c ~/.flowkeeper/hooks/spell.json --files old.txt", **linted.fields)
    assert left.problem is None and "spell (not installed)" in left.artifact


def test_prettier_and_eslint_keep_to_the_options_and_files_of_the_scripts(project, tmp_path):
    versions = {"prettier": "3.6.2", "eslint": "9.36.0"}
    node_projects.install(tmp_path / "tools", versions)
    scripts = {"lint": "eslint lib && prettier --check --no-semi 'lib/**/*.{js,json}'"}
    files = {
        "package.json": json.dumps({"scripts": scripts, "devDependencies": versions}),
        "eslint.config.js": "module.exports = [{ rules: { 'no-debugger': 'error', 'no-var': 'warn' } }];",
        "lib/a.js": "debugger\n",
    }
    path = f"{tmp_path}/tools/node_modules/.bin"
    linted = Linted(
        project, files, tmp_path / "tools", setup=[f"mkdir -p node_modules; ln -sf {path} node_modules"]
    )

    written = linted.write({"lib/a.js": "var a=1;\ndebugger\nif(a)debugger;\n", "b.js": "debugger ;"})

    assert written == {"lib/a.js": "var a = 1\ndebugger\nif (a) debugger\n", "b.js": "debugger ;"}
    assert linted.findings() == {"eslint": [("lib/a.js", 3)], "prettier": []}


def test_gofmt_and_go_vet_in_a_subfolder(project):
    old = "package a\n\nfunc Old(a int) {\n\ta = a\n}\n"
    linted = Linted(project, {"api/go.mod": "module a\n\ngo 1.19\n", "api/a.go": old, "api/testdata/x": ""})

    written = linted.write(
        {"api/b.go": "package a\nfunc New(b int){\nb=b}", "api/testdata/c.go": "package   c"}
    )

    assert written["api/b.go"] == "package a\n\nfunc New(b int) {\n\tb = b\n}\n"
    assert written["api/testdata/c.go"] == "package   c"
    assert linted.findings() == {"gofmt in api": [], "go vet in api": [("api/b.go", 4)]}


def test_an_old_finding_outside_the_change_does_not_count(project):
    linters = [Linter(name="whole", files=["*.a", "*.b"], check="! grep -Hn bad *.*")]
    linted = Linted(project, {"old.a": "bad\n"}, linters=linters)
    linted.commit({"first.b": "good\nbad\n"})

    assert linted.findings() == {"whole": [("first.b", 2)]}


def test_a_bug_fix_comes_out_clean_with_no_word_of_linters_in_the_configuration(tmp_path, monkeypatch):
    project = verdicts.Project(tmp_path, monkeypatch, RUFF | {"shop.py": "TOTAL = 0\n"})

    run = project.bugfix(
        reproduce={"test_shop.py": "import shop\ndef test_total(): assert shop.TOTAL==1\n"},
        fix=[{"shop.py": "import os\nTOTAL=1\n"}, {"shop.py": "TOTAL=1\n"}],
    )

    assert run["proof"] == "proven" and "checks fail: ruff" in project.said
    project.checkout.git("checkout", "-q", run["branch"])
    for command in (["check"], ["format", "--check"]):
        assert subprocess.run([sys.executable, "-m", "ruff", *command, "--no-cache"]).returncode == 0
