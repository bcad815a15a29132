"""The command that runs a Python project's tests."""

import re
import shlex
from dataclasses import dataclass, field
from posixpath import dirname, normpath

from flowkeeper.toolchains.projects.project import Files
from flowkeeper.toolchains.projects.python.calls import (
    DJANGO,
    PYTEST,
    TEST_SCRIPT,
    UNITTEST,
    RunnerCall,
    runs_django,
)
from flowkeeper.toolchains.projects.python.declared import Declared
from flowkeeper.toolchains.projects.python.steps import ProjectCommand
from flowkeeper.toolchains.test_runners import pytest, unittest
from flowkeeper.toolchains.test_runners.pytest import PYTEST_MODULE, TEST_MODULE
from flowkeeper.toolchains.test_runners.runner import SuiteRunner

PYTEST_COMMAND = "python3 -m pytest {TESTS} --continue-on-collection-errors --junitxml={REPORT}"
# Projects often leave these plugins to be installed by hand, though their pytest options need them.
PLUGIN_OPTIONS = {
    r"--cov\b": "pytest-cov",
    r"\basyncio[_-]mode\b": "pytest-asyncio",
    r"-n[ ',]*(auto|logical|\d)|--numprocesses|--dist\b": "pytest-xdist",
    r"(?i)django_settings_module|--ds\b|--reuse-db": "pytest-django",
    r"--timeout\b|'timeout'": "pytest-timeout",
    r"--benchmark-": "pytest-benchmark",
}
TAKES_A_VALUE = re.compile(
    r"-[cmkpstnoWr]|--(ds|dc|ignore(-glob)?|deselect|(import|asyncio)-mode|doctest-glob|cov(-\w+)?|settings|tag"
    r"|pythonpath|configuration|pattern|(start|top-level)-directory|exclude-tag|testrunner|verbosity|junit-?xml)"
)
LABEL = re.compile(r"[A-Za-z_.][\w./-]*")
SETTINGS_FILE = (
    r"(\w*test\w*/(\w+/)?settings|(\w+/)?(test_settings|settings_test|settings/test)|\w+/tests/settings)\.py"
)
SETTINGS_NAMED = re.compile(r"DJANGO_SETTINGS_MODULE['\"]\]?\s*[,=]\s*['\"]([\w.]+)")
PACKAGE_LISTS = (
    r"(.*/)?[\w.-]*requirements[\w/.-]*\.(txt|in|pip)|pyproject\.toml|setup\.(py|cfg)|tox\.ini|Pipfile"
)


@dataclass(frozen=True)
class Testing:
    runner: SuiteRunner
    command: str
    # pytest is installed whatever the runner, as agents reach for it.
    packages: list[str] = field(default_factory=lambda: ["pytest"])
    env: dict[str, str] = field(default_factory=dict)
    folder: str = "."


def testing_for(files: Files, declared: Declared) -> Testing:
    listed = "\n".join(map(files.text, files.matching(PACKAGE_LISTS)[:50]))
    listed += "\n".join(declared.requirements.packages)
    config, calls = pytest_config(files), declared.calls
    has_plugin = bool(re.search(r"pytest[_-]django", listed) or "django_settings_module" in config.lower())
    if not calls and not has_plugin and not files.matching(r"(tests?/)?conftest\.py"):
        calls = list(filter(None, [_usual_django_call(files, listed)]))
    runner = calls[0].runner if calls else None
    if runner is DJANGO:
        return _with_django(calls[0], files)
    # pytest runs such suites too, but not the tests that `load_tests` adds.
    uses_pytest = config or files.matching(r"(.*/)?conftest\.py") or "pytest" in listed
    if runner is UNITTEST and _discovers(calls[0]) and files.matching(PACKAGE_LISTS) and not uses_pytest:
        return _with_unittest(calls[0], files)
    settings = _django_settings(files) if has_plugin else {}
    return _with_pytest(files, calls if runner is PYTEST else [], config, settings)


def pytest_config(files: Files) -> str:
    sections = [
        files.manifest("pyproject.toml")["tool"]["pytest"],
        files.manifest("setup.cfg")["tool:pytest"],
        *(files.manifest(name)["pytest"] for name in files.matching(r"tox\.ini|\.?pytest\.(ini|toml)")),
    ]
    return "\n".join(str(section.raw) for section in sections if section)


def _with_pytest(files: Files, calls: list[RunnerCall], config: str, settings: dict[str, str]) -> Testing:
    options = _split(calls[0], files)[0] if calls else []
    places = [[call.step.path(word) for word in _split(call, files)[1]] for call in calls]
    folders = list(dict.fromkeys(path for paths in places for path in paths))
    # Examples and benchmarks may look like tests. Named files would keep a new one from being run.
    if all(places) and folders and all(_is_folder(path, files) for path in folders):
        if "testpaths" not in config and calls[0].step.folder == "." and "." not in folders:
            options += ["-o", f"testpaths={' '.join(folders)}"]
    elif any(places):
        options = [option for option in options if not option.startswith("--doctest")]
    if "python_files" not in config and (pattern := _file_pattern(files, is_pytests=bool(calls))):
        options += ["-o", f"python_files={pattern}"]
    options += [f"--ignore={folder}" for folder in files.subprojects]
    text = f"{config} {shlex.join(options)}"
    packages = ["pytest", *(plugin for option, plugin in PLUGIN_OPTIONS.items() if re.search(option, text))]
    names_settings = "pytest-django" in packages or "settings.configure" in "".join(
        map(files.text, files.matching(r"(\w+/){0,2}conftest\.py"))
    )
    testing = Testing(
        pytest.RUNNER,
        f"{PYTEST_COMMAND} {shlex.join(options)}".strip(),
        packages,
        {} if names_settings else settings,
    )
    return _in_folder(testing, calls[0], files) if calls else testing


def _file_pattern(files: Files, *, is_pytests: bool) -> str:
    """For suites whose files are not named as pytest expects."""
    usual = files.matching(PYTEST_MODULE)
    others = [
        path
        for path in files.matching(rf"{TEST_MODULE.pattern}|tests?/[^/]+\.py")[:200]
        if path not in usual and not path.endswith(("conftest.py", "__init__.py"))
    ]
    if usual:
        named = filter(TEST_MODULE.fullmatch, [] if is_pytests else others)
        others = [path for path in named if re.search(r"(?m)^\s+def test\w*\(self", files.text(path))]
    if not others:
        return ""
    patterns = ["test*.py", *("*_test.py" for path in usual if path.endswith("_test.py"))]
    for path in others:
        if not re.search(r"(^|/)test[^/]*$", path):
            patterns.append("*_tests.py" if path.endswith("_tests.py") else f"{dirname(path)}/*.py")
    return " ".join(dict.fromkeys(patterns))


def _usual_django_call(files: Files, listed: str) -> RunnerCall | None:
    for path in sorted(files.matching(TEST_SCRIPT), key=len):
        if path.count("/") < 2 and runs_django(files.text(path)):
            return RunnerCall(DJANGO, ProjectCommand([]), path)
    for path in _manage_scripts(files):
        # Django finds the tests that are below the folder that it runs in.
        if files.matching(rf"{re.escape(path.removesuffix('manage.py'))}(.*/)?test[^/]*\.py"):
            return RunnerCall(DJANGO, ProjectCommand(["test"], folder=dirname(path) or "."), "manage.py")
    if re.search(r"(?i)\bdjango\b", listed) and (settings := _django_settings(files)):
        return RunnerCall(
            DJANGO, ProjectCommand(["test", f"--settings={settings['DJANGO_SETTINGS_MODULE']}"])
        )
    return None


def _manage_scripts(files: Files) -> list[str]:
    paths = files.matching(r"((?!example|demo|sample|doc)[\w.-]+/){0,2}manage\.py")
    return [path for path in sorted(paths, key=len) if runs_django(files.text(path))]


def _django_settings(files: Files) -> dict[str, str]:
    names = [path.removesuffix(".py").replace("/", ".") for path in files.matching(SETTINGS_FILE)
             if re.search(r"INSTALLED_APPS|DATABASES|SECRET_KEY|import \*", files.text(path))]  # fmt: skip
    names += SETTINGS_NAMED.findall(files.text("manage.py"))
    return {"DJANGO_SETTINGS_MODULE": names[0]} if names else {}


def _with_django(call: RunnerCall, files: Files) -> Testing:
    words = ["python3", *([call.script] if call.script else ["-m", "django"]), *_arguments(call, files)]
    is_plain = not call.script or (call.script.endswith("manage.py") and LABEL.fullmatch(call.script))
    command = f"{shlex.join(words)} {{TESTS}}{'' if is_plain else ' # django'}"
    return _in_folder(Testing(unittest.DJANGO, command), call, files)


def _with_unittest(call: RunnerCall, files: Files) -> Testing:
    command = f"{shlex.join(['python3', '-m', 'unittest', *_arguments(call, files)])} {{TESTS}}"
    return _in_folder(Testing(unittest.RUNNER, command), call, files)


def _discovers(call: RunnerCall) -> bool:
    return "discover" in call.step.words or all(word.startswith("-") for word in call.step.words)


def _arguments(call: RunnerCall, files: Files) -> list[str]:
    options, labels = _split(call, files)
    return [*labels, *options]


def _split(call: RunnerCall, files: Files) -> tuple[list[str], list[str]]:
    """The options that are worth keeping, and the paths or labels."""
    options: list[str] = []
    labels: list[str] = []
    words = list(call.step.words)
    while words:
        word = words.pop(0)
        given = (
            [word, words.pop(0)]
            if TAKES_A_VALUE.fullmatch(word) and words and words[0][:1] != "-"
            else [word]
        )
        if re.fullmatch(call.runner.kept_options, " ".join(given)) and not re.search(
            r"[${}`]", "".join(given)
        ):
            options += given
        elif LABEL.fullmatch(word) and word != "auto":
            is_there = call.step.path(word) in files or _is_folder(call.step.path(word), files)
            labels += [normpath(word)] if is_there or call.runner.takes_labels else []
    return options, labels


def _is_folder(path: str, files: Files) -> bool:
    return path == "." or bool(files.matching(rf"{re.escape(path)}/.*"))


def _in_folder(testing: Testing, call: RunnerCall, files: Files) -> Testing:
    folder = normpath(call.step.folder)
    if folder == "." or not re.fullmatch(r"[\w./-]+", folder) or not _is_folder(folder, files):
        return testing
    return Testing(testing.runner, f"cd {folder} && {testing.command}", testing.packages, testing.env, folder)
