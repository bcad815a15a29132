"""The calls of Cargo that make up one attempt, and the targets that they are aimed at."""

import json
import shlex
from collections.abc import Iterable
from posixpath import dirname, normpath, relpath

from flowkeeper.toolchains.reports.cargo import OWN_HARNESS, bare, target_id
from flowkeeper.toolchains.reports.cargo_messages import Package, Target
from flowkeeper.toolchains.test_runners.cargo_build import Build, build_tests
from flowkeeper.toolchains.test_runners.cargo_command import CargoCommand
from flowkeeper.toolchains.test_runners.launcher import write_launcher
from flowkeeper.toolchains.test_runners.runner import Attempt

MESSAGES = "--message-format=json-render-diagnostics"
# It ignores every test. Unlike `--list`, it prints their names as a run does.
ONLY_NAMES = "--bench"
MAY_HOLD_EXAMPLES = r"```|~~~|include_str|doctest|doc_comment|//[/!]     "


def plan(attempt: Attempt, command: CargoCommand) -> str:
    """Builds the tests, and gives the script that runs those that were built."""
    packages = command.packages(attempt)
    chosen = targets_of(map(attempt.full_path, attempt.files), packages)
    build = build_tests(attempt, command, packages, chosen)
    targets = [(package, target) for package in packages for target in package.targets]
    calls = [*_test_calls(attempt, build, targets, chosen), *_example_calls(attempt, build, packages)]
    steps = [f"({call}) || status=$?" for call in calls]
    return "\n".join([f"status={0 if build.succeeded else 101}", *steps, "exit $status"])


def _test_calls(
    attempt: Attempt, build: Build, targets: list[tuple[Package, Target]], chosen: list[Target]
) -> list[str]:
    built = [(package, target) for package, target in targets if target.src_path in build.programs]
    options = {build.programs[target.src_path]: _options(attempt, target, chosen) for _, target in built}
    ours = [MESSAGES]
    if special := {program: own for program, own in options.items() if own != []}:
        launcher = json.dumps(["bash", write_launcher(attempt, '"$1"', special)], ensure_ascii=False)
        ours += ["--config", f"target.'cfg(all())'.runner={launcher}"]
    if build.succeeded:
        return [build.command.test(*ours, *attempt.arguments or ["--tests"])]
    unbuilt = [target.options for _, target in targets if target.src_path not in build.programs]
    calls = (
        (build.command.of_package(package) if target.options in unbuilt else build.command).test(
            *ours, *target.options
        )
        for package, target in built
        if options[build.programs[target.src_path]] is not None
    )
    return list(dict.fromkeys(calls))


def _options(attempt: Attempt, target: Target, chosen: list[Target]) -> list[str] | None:
    """For a target's program. None when it is not to run."""
    name = target_id(target, attempt.progress.results)
    culprits = [
        bare(test.removeprefix(f"{name}::")) for test in attempt.culprits if test.startswith(f"{name}::")
    ]
    if (chosen and target not in chosen) or name in attempt.finished or OWN_HARNESS in culprits:
        return None
    if culprits:
        return ["--exact", *(f"--skip={test}" for test in culprits)]
    if attempt.is_listing:
        # A benchmark would take it as the order to measure.
        return [] if "--bench" in target.options else [ONLY_NAMES]
    return list(attempt.tests)


def _example_calls(attempt: Attempt, build: Build, packages: list[Package]) -> list[str]:
    """For the examples in documentation, which Cargo won't run beside a named target."""
    documented = [
        package
        for package in packages
        for target in package.targets
        if target.doctest
        and target.src_path in build.libraries
        and f"{target.crate}/doc" not in attempt.finished
    ]
    filters = ["--", ONLY_NAMES] if attempt.is_listing else []
    # An example's name begins with its file's.
    if attempt.tests and not any("." in name for name in attempt.tests):
        return []
    if attempt.files:
        places = [(path, package_of(path, packages)) for path in _files_with_examples(attempt)]
        filters = ["--", *(relpath(path, own.folder) for path, own in places if own and own in documented)]
        documented = [package for package in documented if any(own == package for _, own in places)]
    if build.succeeded:
        return [build.command.test("--doc", *filters)] if documented else []
    return [build.command.of_package(package).test("--doc", *filters) for package in documented]


def _files_with_examples(attempt: Attempt) -> list[str]:
    sources = [attempt.full_path(file) for file in attempt.files if not f"/{file}".count("/tests/")]
    search = shlex.join(["grep", "-lE", MAY_HOLD_EXAMPLES, "/dev/null", *sources])
    return attempt.shell.run(search, split_errors=True).output.splitlines()


def package_of(path: str, packages: list[Package]) -> Package | None:
    holders = [package for package in packages if path.startswith(f"{package.folder}/")]
    return max(holders, key=lambda package: len(package.folder), default=None)


def targets_of(paths: Iterable[str], packages: list[Package]) -> list[Target]:
    """Empty when any of the files can't be placed."""
    each = [_concerned(path, package) if (package := package_of(path, packages)) else [] for path in paths]
    return list({target.src_path: target for own in each for target in own}.values()) if all(each) else []


def _concerned(path: str, package: Package) -> list[Target]:
    """The target that starts at the file, or else those that start in the nearest folder above it."""
    tested = [target for target in package.targets if target.test]
    if own := [target for target in tested if normpath(target.src_path) == path]:
        return own
    folder = dirname(path)
    while f"{folder}/".startswith(f"{package.folder}/"):
        # A helper beside some targets may also serve those that have a folder of their own.
        if beneath := [target for target in tested if target.src_path.startswith(f"{folder}/")]:
            return beneath
        folder = dirname(folder)
    return []


def options_for(targets: list[Target]) -> list[str]:
    """Cargo refuses a named target whose features are off, and leaves it out of a group."""
    options = set()
    for target in targets:
        if target.required_features:
            return ["--tests"]
        options.add(tuple(target.options))
    return [word for option in sorted(options) for word in option]
