"""A command that ends in one plain `cargo test ... {TESTS}`, which can be aimed at any of its targets."""

import re
import shlex
from dataclasses import dataclass, replace

from pydantic import ValidationError

from flowkeeper.toolchains.reports.cargo_messages import Metadata, Package
from flowkeeper.toolchains.reports.results import MAX_REPORT_BYTES
from flowkeeper.toolchains.test_runners.runner import Attempt

FORM = re.compile(r"(?s)(.*\bcargo +(?:\+\S+ +)?)test((?: [^;&|<>#\n]*)?) \{TESTS\}")
CHOOSES_TARGETS = re.compile(
    r" (--|--(lib|bins?|tests?|examples?|bench(es)?|doc|all-targets"
    r"|message-format|manifest-path|quiet)|-q)[ =]"
)
SCOPE = re.compile(r" +(--workspace|--all|(--exclude|--package|-p)[ =]\S+)(?!\S)")
FEATURES = re.compile(r" +--features[ =]([\w/,.+-]+)(?!\S)")


@dataclass(frozen=True)
class CargoCommand:
    # Up to the subcommand, and after it.
    start: str
    options: str

    @classmethod
    def parse(cls, command: str) -> "CargoCommand | None":
        found = FORM.fullmatch(command)
        return cls(found[1], found[2]) if found and not CHOOSES_TARGETS.search(f"{found[2]} ") else None

    def test(self, *arguments: str) -> str:
        return f"{self.start}test{self.options} {shlex.join(arguments)}"

    def build(self, *arguments: str) -> str:
        return f"{self.start}build{self.options.replace(' --no-fail-fast', '')} {shlex.join(arguments)}"

    def without_features(self) -> "CargoCommand":
        return replace(self, options=FEATURES.sub("", self.options))

    def of_package(self, package: Package) -> "CargoCommand":
        """Its dependencies may get fewer features than in the whole workspace, and so be compiled again."""

        def own(option: re.Match[str]) -> str:
            is_root = not any(name.startswith(f"{package.name}/") for name in option[1].split(","))
            kept = [
                feature
                for owner, _, feature in (name.rpartition("/") for name in option[1].split(","))
                if owner == package.name or (is_root and not owner and feature in package.features)
            ]
            return f" --features {','.join(kept)}" if kept else ""

        options = FEATURES.sub(own, SCOPE.sub("", self.options))
        return replace(self, options=f"{options} -p {shlex.quote(package.name)}")

    def packages(self, attempt: Attempt) -> list[Package]:
        """Those of the workspace. Empty when Cargo can't read it, which the build then reports."""
        command = f"{self.start}metadata --no-deps --offline --format-version 1"
        output = attempt.shell.run(command, env=attempt.env, limit=MAX_REPORT_BYTES, split_errors=True).output
        try:
            return Metadata.model_validate_json(output.strip().rpartition("\n")[2]).packages
        except ValidationError:
            return []
