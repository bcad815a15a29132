"""Builds Rust's tests before they run, since Cargo runs none unless all of them compile."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from flowkeeper.toolchains.reports.cargo import target_id
from flowkeeper.toolchains.reports.cargo_messages import Package, Target, messages_in
from flowkeeper.toolchains.reports.results import MAX_REPORT_BYTES
from flowkeeper.toolchains.test_runners.cargo_command import CargoCommand
from flowkeeper.toolchains.test_runners.runner import Attempt

FAILED_PACKAGE = re.compile(
    r"(?m)^error: (?:could not compile|failed to run custom build command for) `([\w-]+)"
)
NEEDS_ANOTHER_COMPILER = re.compile(r"error\[E0554\]|requires rustc")


@dataclass
class Build:
    command: CargoCommand
    succeeded: bool = False
    # By each target's first file: its test program, and whether its library was built.
    programs: dict[str, str] = field(default_factory=dict)
    libraries: set[str] = field(default_factory=set)
    errors: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    # Cargo's own words.
    log: str = ""

    def run(self, attempt: Attempt, command: str) -> bool:
        command += " --message-format=json"
        done = attempt.shell.run(command, env=attempt.env, limit=MAX_REPORT_BYTES, split_errors=True)
        self.log = self.log or done.errors
        for each in messages_in(done.output):
            if each.test_program:
                self.programs[each.target.src_path] = each.test_program
            if each.profile and each.target.role == "lib":
                self.libraries.add(each.target.src_path)
            if each.message and each.message.level.startswith("error"):
                # A library is compiled twice, with its tests and without.
                self.errors[target_id(each.target, attempt.progress.results)][each.message.rendered or ""] = (
                    None
                )
        return not done.exit_code

    def is_stopped_by_features(self, packages: list[Package]) -> bool:
        """They may need a library that the machine lacks, or a compiler other than its own."""
        text = "".join([self.log, *(error for errors in self.errors.values() for error in errors)])
        foreign = set(FAILED_PACKAGE.findall(self.log)) - {package.name for package in packages}
        return bool(foreign or NEEDS_ANOTHER_COMPILER.search(text))


def build_tests(
    attempt: Attempt, command: CargoCommand, packages: list[Package], chosen: list[Target]
) -> Build:
    """Builds all that can be built, and reports the rest as unloadable."""
    build = Build(command)
    build.succeeded = build.run(attempt, command.test("--no-run", *attempt.arguments))
    if build.succeeded:
        return build
    plainer = command.without_features()
    tries_plainer = plainer != command and build.is_stopped_by_features(packages)
    if len(chosen) != 1 and not tries_plainer:
        has_library = any(target.role == "lib" for package in packages for target in package.targets)
        build.run(
            attempt, command.build("--keep-going", "--profile=test", "--tests", *["--lib"] * has_library)
        )
    results = attempt.progress.results
    for target, errors in build.errors.items():
        results.cannot_load(target, "".join(errors))
    if not build.errors:
        results.cannot_load("the build", build.log[max(build.log.find("error"), 0) :])
    return build_tests(attempt, plainer, packages, chosen) if tries_plainer else build
