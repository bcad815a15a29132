"""CTest, for C and C++."""

import re
import shlex
from posixpath import basename

from flowkeeper.sandbox.shell import Completed
from flowkeeper.toolchains.cmake_scripts import changes_test_settings
from flowkeeper.toolchains.reports import cmake, ctest, junit
from flowkeeper.toolchains.reports.results import Results
from flowkeeper.toolchains.test_runners import generic
from flowkeeper.toolchains.test_runners.cmake_build import Builder
from flowkeeper.toolchains.test_runners.runner import Attempt, SuiteRunner, as_pattern, names_report

CALL = re.compile(r"(?<![^\s;&(])ctest(?![^\s;&)])")
BUILDS_FIRST = re.compile(
    r"(?P<build>(?P<start>(?:cd [\w./-]+ && )*)cmake --build (?P<folder>[\w./-]+)(?:(?! -- )[^;&|])*?)"
    r" && (?P<test>ctest --test-dir (?P=folder) [^;&|]*\{TESTS\})"
)
SOURCE = re.compile(r".*\.(c|cc|cpp|cxx)", re.DOTALL)


def _takes_options(command: str) -> bool:
    return len(CALL.findall(command)) == 1 and not re.search(r"\{REPORT\}|--output-junit|\||\bdo\b", command)


def _prepare(attempt: Attempt) -> None:
    files, attempt.files, attempt.arguments = attempt.files, [], []
    if not _takes_options(attempt.command):
        return
    if form := BUILDS_FIRST.fullmatch(attempt.command):
        folder = attempt.full_path(form["folder"])
        builder = Builder(attempt, folder, form["build"])
        attempt.command = form["start"] + form["test"] if _build(builder, files) else "exit 1"
    options = f"ctest --output-junit {shlex.quote(attempt.report)} --timeout {attempt.test_seconds}"
    attempt.command = CALL.sub(lambda _: options, attempt.command)
    # A program that did not build makes the run fail, whatever the other tests do.
    attempt.command += "; exit 1" if attempt.progress.results.unloadable else ""


def _build(builder: Builder, files: list[str]) -> bool:
    """Builds the tests and chooses among them. False when there is none to run."""
    attempt = builder.attempt
    if not builder.configure():
        return False
    targets = cmake.targets_in(attempt.shell, builder.folder)
    unbuilt = builder.build(targets)
    tests = cmake.tests_in(attempt.shell, builder.folder, attempt.env)
    _shorten_limits(attempt, builder.folder, tests)
    paths = set(map(attempt.full_path, files))
    _report_unlisted(attempt, paths - {file.path for target in targets for file in target.sources})
    made_of = {number: set(cmake.files_of(test, targets)) for number, test in enumerate(tests, 1)}
    chosen = list(made_of)
    if paths and all(any(path in own for own in made_of.values()) for path in paths):
        attempt.files, chosen = files, [number for number in chosen if made_of[number] & paths]
    chosen = [number for number in chosen if not made_of[number] & unbuilt]
    if len(chosen) < len(tests):
        # Tests by their numbers, after an empty range.
        attempt.arguments = ["-I", ",".join(map(str, [0, 0, 0, *chosen]))]
    return bool(chosen or not tests)


def _shorten_limits(attempt: Attempt, folder: str, tests: list[cmake.Test]) -> None:
    """A test's own limit overrides the command's. This lasts until CMake next configures."""
    lines = [
        f"set_tests_properties([==[{test.name}]==] PROPERTIES TIMEOUT {attempt.test_seconds})\n"
        for test in tests
        if isinstance(own := test.setting("TIMEOUT"), int | float) and not 0 < own <= attempt.test_seconds
    ]
    if lines:
        attempt.shell.run(f"cat >>{shlex.quote(folder)}/CTestTestfile.cmake", stdin="".join(lines).encode())


def _report_unlisted(attempt: Attempt, paths: set[str]) -> None:
    """A new test's source may be here without the line of a script that builds it."""
    results = attempt.progress.results
    for path in sorted(filter(SOURCE.fullmatch, paths)):
        kinds = [f"--include={glob}" for glob in ("CMakeLists.txt", "*.cmake", "*.[ch]", "*.[ch]pp", "*.cc")]
        search = ["grep", "-rlwF", *kinds, "-e", basename(path).rpartition(".")[0], "."]
        naming = {
            results.relative(f"{attempt.shell.workspace}/{file}")
            for file in attempt.shell.own_tools.run(shlex.join(search)).output.split("\n")
        }
        if not naming - {"", results.relative(path)}:
            results.cannot_load(results.relative(path), "No target of CMake's builds this file.")


def _read(attempt: Attempt, done: Completed, results: Results) -> str:
    if names_report(attempt.command):
        return generic.read(attempt, done, results)
    results.unloadable.update(attempt.progress.results.unloadable)
    log = "\n".join([*dict.fromkeys(results.unloadable.values()), done.output])
    ran_in = re.search(r"(?m)^Test project (.+)", done.output)
    if results.unloadable and not ran_in:
        return log
    report, folder = junit.parse(attempt.read(attempt.report)), ran_in[1] if ran_in else "."
    targets = cmake.targets_in(attempt.shell, folder)
    files = {
        test.name: [
            file
            for path in cmake.files_of(test, targets)
            if not path.startswith(f"{folder}/")
            and "." in basename(path)
            and (file := results.relative(path))
        ]
        for test in cmake.tests_in(attempt.shell, folder, attempt.env)
    }
    ctest.read(report, done.output, ctest.Places(attempt.shell, files), results)
    return log


RUNNER = SuiteRunner(
    name="ctest",
    program="ctest",
    prepare=_prepare,
    # Which tests a file concerns is only known after the build, so `prepare` has the last word.
    runnable=re.compile(r".*\.(c|cc|cpp|cxx|h|hh|hpp|cmake|txt|sh)", re.DOTALL),
    # An id leaves out the values that GoogleTest puts after a name.
    select=lambda test: ["-R", f"^{as_pattern(test.id)}( +#.*)?$"],
    has_results=lambda command: names_report(command) or _takes_options(command),
    read=_read,
    config_files=["CTestCustom.cmake", "CTestCustom.cmake.in", "CTestCustom.ctest", "CTestTestfile.cmake"],
    config_changes={"CMakeLists.txt": changes_test_settings},
)
