"""Maven, with Surefire."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from posixpath import basename, normpath

from flowkeeper.toolchains import pom
from flowkeeper.toolchains.manifests import decode
from flowkeeper.toolchains.reports import junit
from flowkeeper.toolchains.reports.jvm import Reported, compile_errors
from flowkeeper.toolchains.reports.results import MAX_REPORT_BYTES, Unreadable, readable
from flowkeeper.toolchains.test_runners import jvm
from flowkeeper.toolchains.test_runners.runner import Attempt, Selection

PROGRAM = r"mvnw?"
OPTIONS = [
    "--batch-mode", "--fail-never", "-Dstyle.color=never", "-DtrimStackTrace=false", "-DfailIfNoTests=false",
    "-Dsurefire.failIfNoSpecifiedTests=false", "-Dsurefire.rerunFailingTestsCount=0",
    "-Dsurefire.skipAfterFailureCount=0", "-Dmaven.build.cache.enabled=false",
    "-Dmaven.compiler.failOnWarning=false",
]  # fmt: skip
FAILED_GOAL = re.compile(
    r"(?m)^\[ERROR\] Failed to execute goal (?:\S+:(\S+:\S+:\S+) \(\S+\) )?on project (\S+): "
    r"(.*(?:\n(?!\[ERROR\] (?:Failed to execute goal|-> \[Help|$)).+)*)"
)
NOT_COMPILED = "Compilation failure"
# Surefire 3 says nothing where tests threw errors and no assertion failed.
TESTS_FAILED = re.compile(r"There (are test failures|(is|are) \d+ flake)|\s*\Z")
LOST_A_JVM = re.compile(
    r"(?m)^\[ERROR\] .*(The forked VM terminated without|There was an error in the forked process)"
)


def _narrow(attempt: Attempt, files: list[str]) -> list[str]:
    classes = jvm.classes_in(attempt, files)
    if not classes:
        return []
    modules = sorted(_modules(attempt, ""), key=len, reverse=True)
    holders = {next((module for module in modules if file.startswith(f"{module}/")), "") for file in files}
    selection = [] if "" in holders else ["--also-make", f"--projects=./{',./'.join(sorted(holders))}"]
    return [f"-Dtest={','.join(name.replace('.', '/') for name in classes)}", *selection]


def _select(test: Selection) -> list[str]:
    name = "#".join(filter(None, jvm.class_and_method(test)))
    return [f"-Dtest={name}", "-Dsurefire.failIfNoSpecifiedTests=false"] if test.file else []


def _modules(attempt: Attempt, folder: str) -> Iterator[str]:
    """Those that are built whatever the profile."""
    with suppress(Unreadable):
        text = decode(attempt.read(f"./{attempt.folder}/{folder}/pom.xml"))
        for name in pom.parse(text).iterfind("modules/module"):
            module = normpath(f"./{folder}/{(name.text or '').strip()}")
            if re.fullmatch(r"\w[\w./-]*", module) and len(module) > len(folder):
                yield module
                yield from _modules(attempt, module)


def _prepare(attempt: Attempt) -> None:
    # Unlike `argLine`, which most projects set themselves, this adds to the options of the forked JVM.
    agent = " ".join(f'"{option}"' for option in jvm.install_agent(attempt))
    options = shlex.join([*OPTIONS, *([f"-Dmaven.surefire.debug={agent}"] if agent else [])])
    command = jvm.with_options(attempt.command, PROGRAM, options)
    # --fail-never lets the modules after a faulty one run, but it also hides the fault from the exit code.
    log = shlex.quote(f"{attempt.scratch}/log")
    has_fault = f"grep -aqE 'Build failures were ignored|^.ERROR. Failed to execute goal' {log}"
    attempt.command = f"set -o pipefail; ({command}\n) 2>&1 | tee {log} && ! {has_fault}"


def _collect(attempt: Attempt, output: str) -> jvm.Build:
    log = readable(output, MAX_REPORT_BYTES)
    failures = FAILED_GOAL.findall(log)
    # A test may print a compiler's errors too.
    errors = compile_errors(log) if any(text.startswith(NOT_COMPILED) for *_, text in failures) else {}
    faults = {
        f"the module {module}": f"{goal or 'Maven'} failed: {text}"
        for goal, module, text in failures
        if not (TESTS_FAILED.match(text) or LOST_A_JVM.search(f"[ERROR] {text}"))
        and not (errors and text.startswith(NOT_COMPILED))
    }
    tests: list[Reported] = []
    for path in _reports(attempt):
        try:
            tests += _reported(attempt, path)
        except Unreadable as reason:
            faults[_class_of(path)] = f"The class ran, and {reason}."
    was_killed = "Scanning for projects" in log and not re.search(r"(?m)^\[INFO\] BUILD |^\[ERROR\]", log)
    return jvm.Build(tests, errors, faults, was_killed or bool(LOST_A_JVM.search(log)))


def _reports(attempt: Attempt) -> list[str]:
    search = (
        f"cd ./{shlex.quote(attempt.folder)} && find . -name junitreports -prune -o -name '*-classes' -prune"
        f" -o -path '*/*-reports/*' -name 'TEST-*.xml' -newer {shlex.quote(attempt.scratch)}/stopped -print"
    )
    return sorted(
        attempt.shell.own_tools.run(search, limit=MAX_REPORT_BYTES, split_errors=True).output.splitlines()
    )


def _reported(attempt: Attempt, path: str) -> Iterator[Reported]:
    for entry in junit.entries(attempt.read(f"./{attempt.folder}/{path}")):
        # It may be a display name.
        is_class = re.fullmatch(r"[\w$]+(\.[\w$]+)+", entry.classname) or "." not in _class_of(path)
        yield Reported(
            classname=entry.classname if is_class else _class_of(path),
            name=entry.name,
            outcome="failed" if entry.outcome == "error" else entry.outcome,
            near=path.removeprefix("./"),
            seconds=entry.seconds,
            error_type=entry.error_type.rstrip(":"),
            message=entry.details or entry.summary,
        )


def _class_of(report: str) -> str:
    return basename(report).removeprefix("TEST-").removesuffix(".xml")


RUNNER = jvm.runner_for(
    name="Maven",
    program=PROGRAM,
    prepare=_prepare,
    narrow=_narrow,
    select=_select,
    collect=_collect,
    config_files=["**/.mvn/*.config", "**/.mvn/extensions.xml", "**/.mvn/wrapper/", "mvnw"],
    config_passages={"pom.xml": pom.settings_for_tests},
)
