"""What Maven and Gradle share: the agent, narrowing by class, and running again after a fault."""

import io
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from posixpath import basename, splitext
from zipfile import ZipFile

from flowkeeper.sandbox.shell import Completed
from flowkeeper.toolchains.progress import SuiteProgress
from flowkeeper.toolchains.reports.jvm import Reported, add_cases
from flowkeeper.toolchains.reports.jvm_calls import Calls, FatalCall
from flowkeeper.toolchains.reports.jvm_sources import TEST_SOURCE, Sources
from flowkeeper.toolchains.reports.results import MAX_REPORT_BYTES, Results
from flowkeeper.toolchains.test_runners import generic
from flowkeeper.toolchains.test_runners.runner import (
    Attempt,
    Selection,
    SuiteRunner,
    check_reported,
    names_report,
)
from flowkeeper.toolchains.watchdog import Watchdog

MAX_RERUNS = 4
# The optimising compiler costs a short run more than it saves.
QUICK_START = "-XX:TieredStopAtLevel=1"
RUNNABLE = re.compile(rf"(?={TEST_SOURCE.pattern}$)(.*/)?(Test\w*|\w*(Tests?|TestCase|Spec))\.\w+")
CONFIG_FILES = [
    "junit-platform.properties", "testng*.xml", "**/META-INF/services/org.junit.*",
    "**/META-INF/services/org.testng.*",
]  # fmt: skip


@dataclass(frozen=True)
class Build:
    """What one run of Maven or Gradle came to."""

    tests: list[Reported]
    # By absolute path.
    compile_errors: dict[str, str]
    # The steps that failed for some other cause than a test or a compiler's error, with what they said.
    faults: dict[str, str]
    lost_a_jvm: bool


def runner_for(
    *,
    name: str,
    program: str,
    prepare: Callable[[Attempt], None],
    narrow: Callable[[Attempt, list[str]], list[str]],
    select: Callable[[Selection], list[str]],
    collect: Callable[[Attempt, str], Build],
    config_files: list[str],
    config_passages: Mapping[str, Callable[[str], object]],
) -> SuiteRunner:
    """A command that names a report of its own is left as it is."""

    def prepare_plain_call(attempt: Attempt) -> None:
        attempt.follow = partial(_follow, attempt.progress)
        if not names_report(attempt.command) and _calls_once(attempt.command, program):
            prepare(attempt)

    return SuiteRunner(
        name=name,
        program=program,
        prepare=prepare_plain_call,
        runnable=RUNNABLE,
        narrow=narrow,
        select=select,
        has_results=lambda command: names_report(command) or _calls_once(command, program),
        read=partial(_read, collect),
        config_files=[*CONFIG_FILES, *config_files],
        config_passages=config_passages,
    )


def classes_in(attempt: Attempt, files: list[str]) -> list[str]:
    """Empty where a file may matter to others, as a base class or a helper does."""
    by_path = Sources(attempt.shell, attempt.folder).by_path
    sources = [by_path[file] for file in files if file in by_path]
    if len(sources) < len(files) or not all(source.is_runnable for source in sources):
        return []
    return [source.qualified(name) for source in sources for name in source.classes]


def class_and_method(test: Selection) -> tuple[str, str]:
    """The class has no package. The method is empty where the test goes by a display name."""
    *classes, method = test.name.partition("[")[0].split("::")
    is_method = method.isidentifier() and method != "initializationError"
    return "$".join([splitext(basename(test.file))[0], *classes]), method if is_method else ""


def _calls_once(command: str, program: str) -> bool:
    return len(_calls_of(command, program)) == 1 and not re.search(r"[|>]|\b(do|xargs)\s", command)


def with_options(command: str, program: str, options: str) -> str:
    """The last word goes to the project's own options."""
    return "".join(
        f"{command[: call.end()]} {options}{command[call.end() :]}" for call in _calls_of(command, program)
    )


def _calls_of(command: str, program: str) -> list[re.Match[str]]:
    return list(re.finditer(rf"(?<![^\s/;&(])({program})(?=\s|$)", command))


def _follow(progress: SuiteProgress, line: str) -> None:
    """The agent times the tests. A new class or task only shows that a long suite is getting on."""
    if line.startswith(("[INFO] Running ", "Running ", "> Task ")):
        progress.end("")


def install_agent(attempt: Attempt) -> list[str]:
    """The options for the JVMs that run tests."""
    source, scratch, jar = attempt.install("reports/Watch.java"), attempt.scratch, io.BytesIO()
    with ZipFile(jar, "w") as archive:
        archive.writestr("META-INF/MANIFEST.MF", "Premain-Class: flowkeeper.Watch\nClass-Path: ./\n")
    attempt.shell.write(f"{scratch}/watch.jar", jar.getvalue())
    _begin(attempt, [])
    javac = ["javac", f"-J{QUICK_START}", "-proc:none", "-source", "8", "-target", "8", "-d", scratch, source]
    # With no compiler the build fails too, and says why.
    if attempt.shell.run(shlex.join(javac), env=attempt.env).exit_code:
        return []
    attempt.is_listing = attempt.may_list
    return [
        QUICK_START,
        f"-javaagent:{scratch}/watch.jar={attempt.test_seconds},{attempt.is_listing},{scratch}",
    ]


def _read(
    collect: Callable[[Attempt, str], Build], attempt: Attempt, done: Completed, results: Results
) -> str:
    """Runs the command again without the test files that don't compile, and the calls that end a JVM."""
    if names_report(attempt.command):
        return generic.read(attempt, done, results)
    sources, first_log = Sources(attempt.shell, attempt.folder), done.output
    # Without its descriptor, a module's tests would be other tests.
    by_file = {results.relative(path): path for path in sources.by_path if "module-info." not in path}
    stops: list[FatalCall] = []
    aside: list[str] = []
    try:
        for reruns_left in range(MAX_RERUNS, -1, -1):
            build, calls = collect(attempt, done.output), _calls(attempt)
            broken = [by_file[file] for file in _note_errors(build, by_file, results)]
            known = {stop.call for stop in stops}
            new_stops = [stop for stop in calls.stops if build.lost_a_jvm and stop.call not in known]
            stops += new_stops
            nothing_left = attempt.files and set(attempt.files) <= {*aside, *broken}
            if not (reruns_left and (broken or new_stops)) or nothing_left or done.timed_out:
                break
            aside += broken
            _rename(attempt, broken, "", ".aside")
            _begin(attempt, stops)
            progress = SuiteProgress(results)
            done = Watchdog(replace(attempt, progress=progress, follow=partial(_follow, progress))).run()
    finally:
        _rename(attempt, aside, ".aside", "")
    add_cases(build.tests, calls, stops, sources, results)
    for step, fault in build.faults.items():
        results.cannot_load(step, fault)
    results.cut_short = build.lost_a_jvm
    check_reported(done, results)
    return first_log if done.output is first_log else f"{first_log}\n\n{done.output}"


def _note_errors(build: Build, test_files: dict[str, str], results: Results) -> list[str]:
    """Gives the files that don't compile, if all are tests. Others' errors go by their source set."""
    errors = {results.relative(path): text for path, text in build.compile_errors.items()}
    modules: dict[str, list[str]] = {}
    for file, text in errors.items():
        source_set = re.match(r"(.*?/)?src/[^/]+", file)
        name = file if file in test_files else source_set[0] if source_set else "the build"
        modules.setdefault(name, []).append(text)
    for name, texts in modules.items():
        results.cannot_load(name, "\n".join(texts))
    return list(errors) if errors.keys() <= test_files.keys() else []


def _begin(attempt: Attempt, stops: list[FatalCall]) -> None:
    """Reports that are older than the list of stopped calls are left from before."""
    attempt.shell.run(f"rm -f {shlex.quote(attempt.scratch)}/calls-*")
    names = "".join("\t".join(stop.call) + "\n" for stop in stops)
    attempt.shell.write(f"{attempt.scratch}/stopped", names.encode())


def _calls(attempt: Attempt) -> Calls:
    script = f"awk 1 {shlex.quote(attempt.scratch)}/calls-*"
    done = attempt.shell.run(script, limit=4 * MAX_REPORT_BYTES, split_errors=True)
    return Calls(done.output, attempt.test_seconds)


def _rename(attempt: Attempt, paths: list[str], old_suffix: str, new_suffix: str) -> None:
    for path in (f"./{attempt.folder}/{path}" for path in paths):
        attempt.shell.run(shlex.join(["mv", path + old_suffix, path + new_suffix]))
