"""Python projects. Whatever installs them, the result is a .venv that has pytest."""

import re
import shlex
from collections.abc import Collection

from flowkeeper.toolchains.manifests import Value
from flowkeeper.toolchains.projects.project import Files, Language, Project, Target
from flowkeeper.toolchains.runners.pytest import PYTEST_MODULE

MANIFESTS = ["pyproject.toml", "setup.py", "setup.cfg", "uv.lock", "poetry.lock"]
PYTEST_CONFIGS = ["pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini"]
REQUIREMENTS = r"(tests?/)?[\w.-]*requirements[\w.-]*\.txt|requirements/[\w.-]+\.txt"
UNITTEST_MODULE = r"(.*/)?test[^/]*\.py"
COMPILED_SUFFIXES = ["c", "cc", "cpp", "h", "hpp", "pyx", "pxd", "pxi", "rs", "f90"]
# Projects often leave these plugins to tox or CI to install, though their pytest options need them.
PLUGIN_OPTIONS = {
    r"--cov\b": "pytest-cov",
    r"\basyncio_mode\b": "pytest-asyncio",
    r"-n ?auto\b": "pytest-xdist",
}
# `venv` spends nearly all of its time compiling pip. The base interpreter's pip, if it has one, skips that.
QUICK_VENV = (
    'python3 -m venv --without-pip .venv && "$(readlink -f .venv/bin/python)" -m pip --python .venv'
    " install --no-compile pip || python3 -m venv .venv"
)


def find(files: Files) -> Project | None:
    if not files.matching(r".*\.py|pyproject\.toml"):
        return None
    pyproject = files.manifest("pyproject.toml")
    options = "\n".join(map(files.text, PYTEST_CONFIGS))
    runner = ["pytest", *(plugin for option, plugin in PLUGIN_OPTIONS.items() if re.search(option, options))]
    packaged = _is_packaged(files, pyproject)
    if "uv.lock" in files or (pyproject["tool"]["uv"] and pyproject["project"]):
        installer, setup = "uv", _with_uv(files, pyproject, runner)
    elif "poetry.lock" in files or pyproject["tool"]["poetry"]:
        installer, setup = "Poetry", _with_poetry(files, pyproject, runner)
    else:
        installer, setup = "pip", _with_pip(files, pyproject, runner, packaged)

    tests = files.matching(PYTEST_MODULE)
    test = "python3 -m pytest {TESTS} --continue-on-collection-errors --junitxml={REPORT}"
    if not tests and "python_files" not in options and (tests := files.matching(UNITTEST_MODULE)):
        test += " -o 'python_files=test*.py'"
    has_tests = tests or "python_files" in options or files.matching(r"tests?/.*\.py")
    env = {} if packaged else {"PYTHONPATH": "src:." if files.matching(r"src/.*\.py") else "."}
    if installer == "uv":
        # Otherwise `uv run` would want the network.
        env["UV_NO_SYNC"] = "1"
    return Project(
        stack=f"Python, {installer}",
        runner="pytest",
        setup=setup,
        test=test if has_tests or has_manifest(files) else None,
        needs=["python3"],
        setup_inputs=_setup_inputs(files, packaged),
        weight=len(tests),
        env=env,
    )


def has_manifest(files: Files) -> bool:
    return any(name in files for name in MANIFESTS) or bool(files.matching(REQUIREMENTS))


def _is_packaged(files: Files, pyproject: Value) -> bool:
    """An application's pyproject.toml often lists dependencies for a layout that no backend can build."""
    if pyproject["tool"]["poetry"]["package-mode"].raw is False:
        return False
    project = pyproject["project"]
    signs = [
        pyproject["build-system"],
        pyproject["tool"]["setuptools"],
        project["dynamic"],
        project["scripts"],
    ]
    return "setup.py" in files or any(signs)


def _for_tests(names: Collection[str]) -> list[str]:
    """The extras or groups for testing. The one for development is larger, so it is the second choice."""
    chosen = [name for name in ("test", "tests", "testing") if name in names]
    return chosen or [name for name in ("dev", "develop", "development") if name in names]


def _extras(files: Files, pyproject: Value) -> list[str]:
    return _for_tests(
        pyproject["project"]["optional-dependencies"].names
        + pyproject["tool"]["poetry"]["extras"].names
        + files.manifest("setup.cfg")["options.extras_require"].names
        # setup.py is a program, so this is a guess. pip only warns about an extra that does not exist.
        + re.findall(r"\b(test|tests|testing|dev)(?:[\"']\s*:|=\[)", files.text("setup.py"))
    )


def _with_pip(files: Files, pyproject: Value, runner: list[str], packaged: bool) -> list[str]:
    installs: list[list[str]] = []
    extras = _extras(files, pyproject)
    groups = _for_tests(pyproject["dependency-groups"].names)
    if groups:
        installs.append(["pip>=25.1"])
    # On their own, because pip refuses to mix a file of hashes with anything unhashed.
    if requirements := _requirements_files(files):
        installs.append([word for path in requirements for word in ("-r", path)])
    if packaged:
        own = ["-e", f".[{','.join(extras)}]" if extras else "."]
    else:
        project = pyproject["project"]
        lists = [project["dependencies"], *(project["optional-dependencies"][extra] for extra in extras)]
        own = [entry.text for listed in lists for entry in listed.entries if entry.text[:1].isalnum()]
    installs.append([*own, *(f"--group={group}" for group in groups), *runner])
    # Before 3.12 the usual way brings setuptools too, which dependencies may import without saying so.
    create = QUICK_VENV if installs == [runner] else "python3 -m venv .venv"
    return [create, *(f".venv/bin/pip install {shlex.join(words)}" for words in installs)]


def _requirements_files(files: Files) -> list[str]:
    by_purpose: dict[str, list[str]] = {}
    for path in files.matching(REQUIREMENTS):
        purpose = re.sub(r"requirements|\.txt$|[/_.-]", "", path)
        by_purpose.setdefault(purpose, []).append(path)
    return [path for purpose in ("", "base", *_for_tests(by_purpose)) for path in by_purpose.get(purpose, [])]


def _install_tool(name: str) -> str:
    """Outside .venv, which the tool may replace or prune."""
    return f"python3 -m venv ~/.tools && ~/.tools/bin/pip install {name}"


def _with_uv(files: Files, pyproject: Value, runner: list[str]) -> list[str]:
    sync = ["~/.tools/bin/uv sync"]
    if "uv.lock" in files:
        sync.append("--frozen")
    if pyproject["tool"]["uv"]["workspace"]:
        sync.append("--all-packages")
    sync += [f"--extra {name}" for name in _for_tests(pyproject["project"]["optional-dependencies"].names)]
    sync += [f"--group {name}" for name in _for_tests(pyproject["dependency-groups"].names) if name != "dev"]
    if "uv.lock" not in files:
        sync.append("&& rm uv.lock")
    return [_install_tool("uv"), " ".join(sync), f"~/.tools/bin/uv pip install {' '.join(runner)}"]


def _with_poetry(files: Files, pyproject: Value, runner: list[str]) -> list[str]:
    install = ["~/.tools/bin/poetry install"]
    groups = pyproject["tool"]["poetry"]["group"]
    install += [f"--with {name}" for name in _for_tests(groups.names) if groups[name]["optional"].raw]
    install += [f"--extras {name}" for name in _extras(files, pyproject)]
    if "poetry.lock" not in files:
        install.append("&& rm poetry.lock")
    # Poetry installs into a .venv that it finds in the project.
    return [
        _install_tool("poetry"),
        "python3 -m venv .venv",
        " ".join(install),
        f".venv/bin/pip install {' '.join(runner)}",
    ]


def _setup_inputs(files: Files, packaged: bool) -> list[str] | None:
    listed = "\n".join(map(files.text, _requirements_files(files)))
    # A folder that is installed by copying goes stale with any edit.
    copied = re.search(r"(?m)^(\.|file:)", listed) or re.search(
        r"\{[^{}\n]*\bpath *=(?![^{}\n]*(editable|develop) *= *true)", files.text("pyproject.toml")
    )
    if copied:
        return None
    inputs = [*MANIFESTS, "*requirements*.txt", "requirements/", "constraints*.txt", ".python-version"]
    compiled = [f"*.{suffix}" for suffix in COMPILED_SUFFIXES]
    if packaged and files.matching(rf".*\.({'|'.join(COMPILED_SUFFIXES)})"):
        inputs += [*compiled, "Cargo.toml", "Cargo.lock", "CMakeLists.txt", "meson.build"]
    return inputs


def _prefers_make(files: Files, project: Project, target: Target) -> bool:
    """Python files beside a Makefile may be a C project's helpers, which the recipe builds for and runs."""
    return not has_manifest(files) and "unittest" not in target.recipe


LANGUAGE = Language(
    find=find,
    programs=r"python[\d.]*|py\.?test|pip3?|uv|poetry|coverage|\.venv",
    manifests=r"pyproject\.toml|setup\.py|setup\.cfg|requirements\.txt|manage\.py|Pipfile",
    test_paths=["conftest.py"],
    prefers_make=_prefers_make,
)
