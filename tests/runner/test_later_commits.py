"""What a later commit takes over from an earlier one's setup."""

import os

import pytest

from flowkeeper.engine.toolchain import Suite, Toolchain
from flowkeeper.git.repository import Repository
from flowkeeper.runner import kept_caches, layers
from flowkeeper.runner.setup_reuse import still_holds
from flowkeeper.sandbox.folders import remove
from flowkeeper.toolchains.commands import OR_GO_ON

INSTALL = {"setup": ["mkdir .venv; git rev-parse HEAD > .venv/from"], "setup_inputs": ["deps.txt"]}


def merge(project, script):
    """A new trusted commit."""
    project.origin = project.commit(script)
    return project.origin


def set_up_on(project):
    return project.output("cat .venv/from", **INSTALL).strip()


def test_a_later_commit_runs_no_setup_and_has_its_own_files_and_history(any_project):
    project = any_project
    first = project.commit("mkdir old; echo 1 | tee deps.txt file > old/part")
    set_up_on(project)
    later = merge(project, "rm -r old; echo 2 | tee file > new")
    project.activities.clear()

    log = project.output("cat .venv/from file; git log --format=%H; git status --short; ls", **INSTALL)
    result = project.agent("echo 3 > file; rm new; mkdir old; touch old/again", **INSTALL)

    assert log.split() == [first, "2", later, first, "deps.txt", "file", "new"]
    assert project.changes(result) == {"file": "M", "new": "D", "old/again": "A"}
    assert not [each for each in project.activities if each.startswith("setup")]


def test_setup_runs_again_for_other_inputs_a_new_release_or_another_line_of_history(project):
    project.commit("echo 1 > deps.txt")
    set_up_on(project)
    fork = merge(project, "echo 2 > deps.txt")
    branch = merge(project, "touch unmerged")
    assert set_up_on(project) == branch

    project.sh(f"git reset -q --hard {fork}")
    assert merge(project, "touch file") == set_up_on(project)

    release = merge(project, "echo 1 > file")
    project.sh("git tag v1")
    assert set_up_on(project) == release


def test_setup_runs_again_once_a_program_that_it_needs_is_upgraded(project, tmp_path):
    compiler = tmp_path / "tools/bin/compiler"
    compiler.parent.mkdir(parents=True)
    compiler.touch(0o755)
    setup = INSTALL | {"needs": ["compiler"], "settings": {"sandbox_paths": str(tmp_path / "tools")}}
    project.commit("touch file")
    project.output("true", **setup)
    later = merge(project, "echo 2 > file")

    os.utime(compiler, (1, 1))

    assert project.output("cat .venv/from", **setup).strip() == later


def test_a_setup_that_was_taken_over_ends_with_the_one_that_ran(project, monkeypatch):
    project.commit("touch file")
    set_up_on(project)
    [entry] = project.data.glob("workspaces/layers/*")
    second = merge(project, "echo 2 > file")
    set_up_on(project)

    remove(entry)
    assert set_up_on(project) == second

    monkeypatch.setattr(layers, "MAX_AGE_SECONDS", 0)
    assert merge(project, "echo 3 > file") == set_up_on(project)


def test_a_suite_whose_setup_failed_is_tried_again_on_the_next_commit(project):
    suites = [Suite(name="Other", setup=["test -e mended && touch ~/done"], setup_inputs=[], test="true")]
    project.commit("touch file")
    project.output("true", suites=suites)
    merge(project, "touch mended")

    assert project.output("ls ~", suites=suites) == "done\n"


@pytest.mark.parametrize("install", ["true", "false"])
def test_an_install_that_failed_without_stopping_setup_is_soon_tried_again(project, monkeypatch, install):
    setup = INSTALL | {"setup": [*INSTALL["setup"], f"{install} {OR_GO_ON}"]}
    first = project.commit("touch file")
    project.output("true", **setup)
    monkeypatch.setattr(layers, "TOOL_RETRY_SECONDS", 0)
    later = merge(project, "echo 2 > file")

    assert project.output("cat .venv/from", **setup).strip() == (first if install == "true" else later)


def test_a_new_setup_gets_only_the_caches_of_an_earlier_trusted_one(project, monkeypatch):
    monkeypatch.setattr(kept_caches, "BACKDATE_SECONDS", 0)
    places = "~/.cache/uv ~/.m2/repository/{theirs,own} ~/.tools target/debug/deps target/debug"
    write = f"for place in {places}; do mkdir -p $place; touch $place/mark-$(cat name); done"
    setup = [write, "touch ~/.m2/repository/own/maven-metadata-local.xml"]
    look = f"for place in {places}; do echo $(ls $place | sed -n s/mark-//p); done"
    project.commit("echo first > name")
    project.commit("echo untrusted > name")
    project.output("true", setup=setup)
    merge(project, "echo later > name")

    kept = project.output(look, setup=setup).splitlines()

    assert kept == ["first later", "first later", "later", "later", "first later", "later"]


def test_cargo_output_that_is_newer_than_the_checked_out_files_is_not_kept(project, monkeypatch):
    monkeypatch.setattr(kept_caches, "BACKDATE_SECONDS", 3600)
    setup = ["mkdir -p target/debug/deps; touch target/debug/deps/$(cat name)"]
    project.commit("echo first > name")
    project.output("true", setup=setup)
    merge(project, "echo later > name")

    assert project.output("ls target/debug/deps", setup=setup) == "later\n"


@pytest.mark.parametrize(
    ("change", "setup", "left", "holds"),
    [
        ("echo 'A = 1' >> pkg/__init__.py; touch pkg/new.py test_new.py", "pip", ".venv/", True),
        ("echo '__version__ = \"2\"' > pkg/__init__.py", "pip", ".venv/", False),
        ("echo 2 > VERSION", "pip", ".venv/", False),
        ("mkdir other; touch other/__init__.py", "pip", ".venv/", False),
        ("rm pkg/__init__.py", "pip", ".venv/", False),
        ("mkdir src; touch src/module.py", "pip", ".venv/", False),
        ("touch grammar.y", "pip", "pkg/parser.py", False),
        ("touch build_ffi.py.in", "pip", "pkg/_fast.abi3.so", False),
        ("touch Main.java", "gradle test", "app/build/", True),
        ("touch a.go", "go test", "go.sum", True),
        ("for n in $(seq 26); do touch $n.go; done", "go test", "go.sum", False),
        ("touch requirements.in", "pip", ".venv/", False),
        ("touch main.c", "cmake -B build", "build/", False),
    ],
)
def test_whether_a_setup_holds_after_a_change(project, change, setup, left, holds):
    earlier = project.commit("mkdir pkg; touch pyproject.toml; echo '__version__ = \"1\"' > pkg/__init__.py")
    toolchain = Toolchain(setup=[setup], setup_inputs=["pyproject.toml"])
    later = project.commit(change)

    assert still_holds(Repository(project.bare), toolchain, earlier, [left.encode()], later) == holds
