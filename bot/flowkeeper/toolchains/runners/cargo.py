"""`cargo test`."""

import re

from flowkeeper.sandbox.shell import Completed
from flowkeeper.toolchains.manifests import Value
from flowkeeper.toolchains.reports import cargo
from flowkeeper.toolchains.reports.results import MAX_REPORT_BYTES, Results
from flowkeeper.toolchains.runners import generic
from flowkeeper.toolchains.runners.runner import Attempt, Runner, check_printed, names_report


def _printed(output: str) -> bool:
    return bool(cargo.TARGET.search(output) or cargo.NOT_BUILT.search(output))


def _read(attempt: Attempt, done: Completed, results: Results) -> str:
    if names_report(attempt.command):
        return generic.read(attempt, done, results)
    if _printed(done.output):
        cargo.read(done.output, attempt.shell.run(cargo.FIND_TESTS, limit=MAX_REPORT_BYTES).output, results)
    check_printed(done, results)
    return done.output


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


RUNNER = Runner(
    name="cargo test",
    program=r"cargo +(\+\S+ +)?test",
    printed=_printed,
    has_results=lambda command: names_report(command) or not re.search(r" (-q|--quiet)\b", command),
    read=_read,
    config_files=["**/.cargo/config", "**/.cargo/config.toml", "**/.config/nextest.toml"],
    config_sections={"Cargo.toml": _cargo_sections},
)
