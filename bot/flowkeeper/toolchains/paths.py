"""Which files are tests, and which configure the test runner."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from posixpath import basename, normpath, relpath

from pathspec import GitIgnoreSpec

from flowkeeper.engine.projects import holds
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.toolchains.commands import folder_of
from flowkeeper.toolchains.manifests import decode, parse
from flowkeeper.toolchains.projects.known import DEFAULT_TEST_PATHS
from flowkeeper.toolchains.test_runners.known import RUNNERS

RUNNER_FILES = GitIgnoreSpec.from_lines(glob for runner in RUNNERS for glob in runner.config_files)
PARTLY_CONFIG = {
    name
    for runner in RUNNERS
    for name in (*runner.config_sections, *runner.config_passages, *runner.config_changes)
}
MAKEFILE = re.compile(r"(GNUm|M|m)akefile|.*\.mk")
NAMED_SCRIPT = re.compile(
    r"(?:^|[;&|(]|\b(?:sh|bash|python[\d.]*|node|ruby|perl)(?: +-\w+)* "
    r"|(?<!\S)(?:-[cfr]|--config|--require|--import)[ =])"
    r"\s*(?:\w+=\S* +)*[\"']?(?=([^\s;&|()\"']+))"
)


def matcher_for_tests(toolchain: Toolchain) -> Callable[[str], bool]:
    matches = _compiled(tuple(toolchain.test_paths or DEFAULT_TEST_PATHS)).match_file
    return lambda path: any(matches(seen) for seen, _ in _views(path, toolchain))


@lru_cache(maxsize=64)
def _compiled(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(patterns)


def _views(path: str, toolchain: Toolchain) -> Iterator[tuple[str, Toolchain]]:
    """The path from the root and, in a monorepo, from each project that holds it."""
    yield path, toolchain
    for project in toolchain.projects:
        if holds(project.path, path):
            yield path.removeprefix(f"{project.path}/"), project.toolchain


def may_configure_runner(path: str, toolchain: Toolchain) -> bool:
    """False where `changes_runner_config` is false whatever the file holds."""
    return (
        basename(path) in PARTLY_CONFIG
        or _shadows_runner(path, toolchain)
        or _is_runner_file(path, toolchain)
    )


def changes_runner_config(path: str, before: bytes | None, after: bytes | None, toolchain: Toolchain) -> bool:
    """None stands for a file that does not exist."""
    if before == after:
        return False
    if basename(path) in PARTLY_CONFIG and _changes_part(path, before or b"", after or b""):
        return True
    return _is_runner_file(path, toolchain) or (before is None and _shadows_runner(path, toolchain))


def _changes_part(path: str, before: bytes, after: bytes) -> bool:
    name = basename(path)
    if sections := [runner.config_sections[name] for runner in RUNNERS if name in runner.config_sections]:
        old, new = parse(path, before), parse(path, after)
        # The runner's own parser may accept what ours does not.
        if (after and not new) or any(section(old) != section(new) for section in sections):
            return True
    judges = [runner.config_changes[name] for runner in RUNNERS if name in runner.config_changes]
    if any(changes(decode(before), decode(after)) for changes in judges):
        return True
    passages = [runner.config_passages[name] for runner in RUNNERS if name in runner.config_passages]
    return any(passage(decode(before)) != passage(decode(after)) for passage in passages)


def _shadows_runner(path: str, toolchain: Toolchain) -> bool:
    patterns = [runner.shadowed_by for runner in RUNNERS if runner.shadowed_by]
    return any(pattern.fullmatch(seen) for pattern in patterns for seen, _ in _command_views(path, toolchain))


def _is_runner_file(path: str, toolchain: Toolchain) -> bool:
    return any(_is_read_by(command, seen) for seen, command in _command_views(path, toolchain))


def _command_views(path: str, toolchain: Toolchain) -> Iterator[tuple[str, str]]:
    """Each test command, with the path from where it starts and from the folder that it enters."""
    for seen, own in _views(path, toolchain):
        for command in [own.test or "", *(suite.test or "" for suite in own.suites)]:
            yield seen, command
            if folder := folder_of(command):
                yield relpath(f"/{seen}", f"/{folder}"), command


def _is_read_by(command: str, path: str) -> bool:
    if MAKEFILE.fullmatch(basename(path)) and re.search(r"\bg?make\b", command):
        return True
    # A script that is itself a test is not the runner's configuration.
    command = re.sub(r"\bFLOWKEEPER_ONE_TEST=1 .*?\bnode ", "test ", command)
    named = basename(path) not in PARTLY_CONFIG and path in map(normpath, NAMED_SCRIPT.findall(command))
    return named or RUNNER_FILES.match_file(path)
