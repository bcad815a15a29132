"""Python projects. Whatever installs them, the result is a .venv that has pytest."""

from posixpath import relpath

from flowkeeper.toolchains.projects.project import Files, Language, Project, Target
from flowkeeper.toolchains.projects.python import layout
from flowkeeper.toolchains.projects.python.declared import declared_in
from flowkeeper.toolchains.projects.python.install import PythonSetup
from flowkeeper.toolchains.projects.python.manifest import has_manifest
from flowkeeper.toolchains.projects.python.testing import pytest_config, testing_for
from flowkeeper.toolchains.test_runners.pytest import PYTEST_MODULE, RUNNER, TEST_MODULE
from flowkeeper.toolchains.versions.requests import likely_python_minor


def find(files: Files) -> Project | None:
    if not files.matching(r".*\.py|pyproject\.toml"):
        return None
    declared = declared_in(files, likely_python_minor(files))
    testing = testing_for(files, declared)
    installation = PythonSetup(files, declared, testing.packages)

    tests = files.matching(PYTEST_MODULE) or files.matching(TEST_MODULE)
    has_tests = tests or "python_files" in pytest_config(files) or files.matching(r"tests?/.*\.py")
    env = testing.env | declared.env
    path = env.pop("PYTHONPATH", "").split(":")
    if not installation.is_packaged:
        path += ["src", "."] if files.matching(r"src/.*\.py") else ["."]
    # A configured command may run at the root though the detected one does not.
    starts = [f"/{testing.folder}", "/"]
    if folders := [relpath(f"/{entry}", start) for start in starts for entry in path if entry]:
        env["PYTHONPATH"] = ":".join(dict.fromkeys(folders))
    if installation.installer == "uv":
        # Otherwise `uv run` would want the network.
        env["UV_NO_SYNC"] = "1"
        # Otherwise every job would compile the packages again.
        env["UV_COMPILE_BYTECODE"] = "1"
    return Project(
        stack=f"Python, {installation.installer}",
        runner=testing.runner.name,
        setup=installation.commands(),
        test=testing.command if has_tests or has_manifest(files) else None,
        needs=["python3"],
        setup_inputs=installation.inputs(),
        weight=len(tests),
        env=env,
        test_paths=layout.test_paths(files),
        members=layout.members(files),
    )


def _prefers_make(files: Files, project: Project, target: Target) -> bool:
    """Python files beside a Makefile may be a C project's helpers, which the recipe builds for and runs."""
    return project.runner == RUNNER.name and not has_manifest(files) and "unittest" not in target.recipe


LANGUAGE = Language(
    find=find,
    programs=r"python[\d.]*|py\.?test|pip3?|uv|poetry|coverage|django-admin|manage\.py|\.venv",
    manifests=r"pyproject\.toml|setup\.py|setup\.cfg|requirements\.txt|manage\.py|Pipfile",
    test_paths=["conftest.py"],
    prefers_make=_prefers_make,
)
