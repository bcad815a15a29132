"""`cargo test`."""

import re

from flowkeeper.sandbox.shell import Completed
from flowkeeper.toolchains.manifests import Value
from flowkeeper.toolchains.reports import cargo
from flowkeeper.toolchains.reports.cargo_messages import MESSAGE
from flowkeeper.toolchains.reports.results import Results
from flowkeeper.toolchains.test_runners import generic
from flowkeeper.toolchains.test_runners.cargo_command import CargoCommand
from flowkeeper.toolchains.test_runners.cargo_plan import options_for, plan, targets_of
from flowkeeper.toolchains.test_runners.launcher import LEFT_OUT
from flowkeeper.toolchains.test_runners.runner import (
    Attempt,
    Selection,
    SuiteRunner,
    check_printed,
    is_cut,
    names_report,
)

# Only with one thread does Rust say which test it has begun. Colours would break up the lines that are read.
VARIABLES = {"RUST_TEST_THREADS": "1", "CARGO_TERM_COLOR": "never"}
# Cargo repeats these on every run, and they would crowd the failures out of the log.
WARNING = re.compile(
    r"(?m)^warning: .*\n +--> .*\n(?:(?: *\d* *[|=+~-]|\.\.\.|note: |help: | +(?:--> |::: )| {9}).*\n)*\n?"
)


def _printed(output: str) -> bool:
    return bool(cargo.TARGET.search(output) or cargo.NOT_BUILT.search(output))


def _narrow(attempt: Attempt, files: list[str]) -> list[str]:
    command = CargoCommand.parse(attempt.command)
    packages = command.packages(attempt) if command else []
    return options_for(targets_of(map(attempt.full_path, files), packages))


def _select(test: Selection) -> list[str]:
    name = cargo.bare(test.name)
    if example := re.match(r"\S+ - (\S+)", name):
        return ["--doc", example[1]] if test.takes_files else []
    if name in ("", cargo.OWN_HARNESS):
        return []
    return [name, "--", "--exact"] if test.takes_files else [name]


def _prepare(attempt: Attempt) -> None:
    if names_report(attempt.command):
        return
    attempt.env = VARIABLES | attempt.env
    attempt.follow, attempt.follows_open_lines = cargo.Follower(attempt.progress), True
    if command := CargoCommand.parse(attempt.command):
        attempt.is_listing = attempt.may_list
        attempt.command = plan(attempt, command)
    else:
        attempt.again = False


def _read(attempt: Attempt, done: Completed, results: Results) -> str:
    if names_report(attempt.command):
        return generic.read(attempt, done, results)
    log, not_built = WARNING.sub("", MESSAGE.sub("", done.output)), attempt.progress.results.unloadable
    results.unloadable.update(not_built)
    for package in cargo.NOT_BUILT.findall(cargo.TARGET.split(log)[0]):
        results.cannot_load(package, log[log.find("error") :])
    if not done.timed_out:
        _acquit_own_harness(attempt)
    places = cargo.Places(attempt.shell)
    for section in cargo.sections(done.output, places, results):
        if LEFT_OUT not in section.text:
            _read_target(attempt, done, section, places, results)
    if is_cut(done):
        # These results are about to be refused, so another attempt must not leave their targets out.
        attempt.finished.clear()
    check_printed(done, results)
    return "\n".join([*not_built.values(), log])


def _read_target(
    attempt: Attempt, done: Completed, section: cargo.Section, places: cargo.Places, results: Results
) -> None:
    found, target = cargo.findings(section), section.target
    for test, finding in found.items():
        name = f"{target}::{test}"
        if doctest := cargo.DOCTEST.fullmatch(test):
            _add_example(attempt, target, doctest, finding, results)
            continue
        place, seconds = places.of(section.root, cargo.bare(test)), attempt.progress.seconds.get(name, 0)
        results.add(name, finding.outcome, *place, finding.message, seconds=seconds)
        if finding.is_open:
            attempt.progress.start(name)
    is_running = any(name.startswith(f"{target}::") for name in attempt.progress.running)
    if not (found or section.root) and re.search(r"(?m)^error\b", section.text):
        results.cannot_load(target, section.text)
    elif cargo.has_finished(section) and not is_running:
        attempt.finished.add(target)
    elif not (is_running or done.timed_out):
        results.cannot_load(target, f"The test program stopped before it had run every test.\n{section.text}")


def _add_example(
    attempt: Attempt, target: str, doctest: re.Match[str], finding: cargo.CargoResult, results: Results
) -> None:
    """Its id leaves out the line number, which changes whenever code above the example moves."""
    printed = f"{target}::{doctest[0]}"
    hung = printed in attempt.progress.unfinished(longer_than=attempt.test_seconds)
    attempt.progress.end(printed)
    if hung:
        # Its name has spaces, so rustdoc can't be told to leave it out.
        attempt.again = False
    file, item, line, mode = doctest.groups()
    results.add(
        f"{target}::{file} - {item}{mode}",
        "error" if "Couldn't compile the test" in finding.message else finding.outcome,
        results.relative(file),
        int(line),
        finding.message,
        seconds=attempt.progress.seconds.get(printed, 0),
        hung=hung,
    )


def _acquit_own_harness(attempt: Attempt) -> None:
    """Such a program prints nothing to show that it has ended."""
    for name in list(attempt.progress.running):
        if name.endswith(f"::{cargo.OWN_HARNESS}"):
            attempt.progress.end(name)


def _cargo_sections(manifest: Value) -> object:
    targets = [manifest["lib"], *manifest["bin"].entries, *manifest["example"].entries]
    switches = [
        (target["name"], key, target[key])
        for target in targets
        for key in ("test", "doctest", "harness")
        if target[key]
    ]
    profiles = [manifest["profile"][name] for name in ("dev", "test")]
    return switches, profiles, manifest["test"], manifest["package"]["autotests"]


RUNNER = SuiteRunner(
    name="cargo test",
    program=r"cargo +(\+\S+ +)?test",
    printed=_printed,
    prepare=_prepare,
    runnable=re.compile(r".*\.(rs|snap|stderr)", re.DOTALL),
    narrow=_narrow,
    select=_select,
    wants_options_first=True,
    has_results=lambda command: names_report(command) or not re.search(r" (-q|--quiet)\b", command),
    read=_read,
    resumes=True,
    config_files=["**/.cargo/config", "**/.cargo/config.toml", "**/.config/nextest.toml"],
    config_sections={"Cargo.toml": _cargo_sections},
)
