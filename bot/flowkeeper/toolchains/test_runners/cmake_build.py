"""Builds all of a CMake project that can be built, and leaves no program that is out of date."""

import re
import shlex
from dataclasses import dataclass
from posixpath import join

from flowkeeper.sandbox.shell import Completed
from flowkeeper.toolchains.errors import first_error
from flowkeeper.toolchains.reports.cmake import QUERY, Target
from flowkeeper.toolchains.reports.results import MAX_REPORT_BYTES
from flowkeeper.toolchains.test_runners.runner import Attempt

MISSING_SOURCE = re.compile(r"CMake Error at (?:(\S+)/)?\S+:\d+ \(\w+\):\s+Cannot find source file:\s+(\S+)")
FAILED_TARGET = re.compile(r"(?m)(?:\*\*\* \[|^FAILED: ).*?CMakeFiles/([^/]+)\.dir/")
LOADED = ("EXECUTABLE", "SHARED_LIBRARY", "MODULE_LIBRARY")
# CMake names only the first missing source of each target.
CONFIGURE_TRIES = 4


@dataclass(frozen=True)
class Builder:
    attempt: Attempt
    # The whole path of the build folder, and the project's own command for building there.
    folder: str
    command: str

    def configure(self) -> bool:
        """Each time, since a script may list its sources with a pattern."""
        self.attempt.shell.write(f"{self.folder}/{QUERY}", b"")
        for _ in range(CONFIGURE_TRIES):
            done = self._run(f"cmake {shlex.quote(self.folder)}")
            if not done.exit_code:
                return True
            # A tree may have a change's scripts without its tests. Only their own targets should fail then.
            missing = [join(*place) for place in MISSING_SOURCE.findall(done.output)]
            if not missing:
                break
            for path in missing:
                self._run(f"cd {shlex.quote(self.attempt.folder or '.')} && {_stand_in(path)}")
        self.attempt.progress.results.cannot_load("the build", first_error(done.output) or done.output)
        return False

    def build(self, targets: list[Target]) -> set[str]:
        """Gives the programs and libraries that could not be built."""
        # Some projects keep their tests out of the default build.
        tests = self._run_as_tests(targets)
        if not self._run(f"{self.command} --target all {shlex.join(tests.values())}").exit_code:
            return set()
        # A target that fails keeps its last build, and so does all that depends on it.
        built = [file.path for target in targets if target.type in LOADED for file in target.artifacts]
        self._run(shlex.join(["rm", "-f", "--", *built]))
        is_ninja = not self._run(f"test -f {shlex.quote(self.folder)}/build.ninja").exit_code
        keep_going = " -- -k 0" if is_ninja else " -- -k"
        output = self._run(self.command + keep_going).output
        for path in sorted(self._absent(list(tests))):
            # Where a library is at fault, each of its users would only compile it again.
            if set(FAILED_TARGET.findall(output)) <= set(tests.values()):
                output += self._run(f"{self.command} --target {shlex.quote(tests[path])}").output
        errors = output[max(0, output.find(first_error(output).partition("\n")[0])) :]
        for name in dict.fromkeys(FAILED_TARGET.findall(output)) or ["the build"]:
            self.attempt.progress.results.cannot_load(name, errors)
        return self._absent(built)

    def _run_as_tests(self, targets: list[Target]) -> dict[str, str]:
        """The names of targets, by their programs."""
        search = f"grep -rh --include=CTestTestfile.cmake add_test {shlex.quote(self.folder)}"
        scripts = self.attempt.shell.own_tools.run(search, limit=MAX_REPORT_BYTES).output
        return {
            file.path: each.name for each in targets for file in each.artifacts if f'"{file.path}"' in scripts
        }

    def _absent(self, paths: list[str]) -> set[str]:
        return set(paths) - set(self._run(shlex.join(["ls", "-d", "--", *paths])).output.split("\n"))

    def _run(self, command: str) -> Completed:
        return self.attempt.shell.run(command, env=self.attempt.env, limit=MAX_REPORT_BYTES)


def _stand_in(path: str) -> str:
    quoted = shlex.quote(path)
    return f"""mkdir -p "$(dirname {quoted})" && echo '#error This file does not exist.' >>{quoted}"""
