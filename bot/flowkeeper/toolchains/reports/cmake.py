"""What CMake says of a build folder: its targets, and the tests that CTest would run."""

import re
import shlex
from posixpath import join, normpath

from pydantic import BaseModel, JsonValue, ValidationError

from flowkeeper.sandbox.shell import Shell
from flowkeeper.toolchains.reports.results import MAX_REPORT_BYTES

# An empty file here has CMake describe the targets each time that it configures.
QUERY = ".cmake/api/v1/query/codemodel-v2"


class File(BaseModel):
    path: str


class Target(BaseModel):
    name: str
    type: str
    artifacts: list[File] = []
    sources: list[File] = []


class Property(BaseModel):
    name: str
    value: JsonValue = None


class Test(BaseModel):
    name: str
    # Empty while its program has not been built.
    command: list[str] = []
    properties: list[Property] = []

    def setting(self, name: str) -> JsonValue:
        return next((each.value for each in self.properties if each.name == name), None)


class Listing(BaseModel):
    tests: list[Test] = []


def targets_in(shell: Shell, build: str) -> list[Target]:
    """With whole paths. `build` is one too."""
    script = f"""cd {shlex.quote(build)} && sed -n 's/^CMAKE_HOME_DIRECTORY:INTERNAL=//p' CMakeCache.txt &&
        for reply in .cmake/api/v1/reply/target-*.json; do tr -d '\\n' <"$reply"; echo; done"""
    source, *replies = shell.run(script, limit=MAX_REPORT_BYTES, split_errors=True).output.split("\n")
    try:
        targets = [Target.model_validate_json(reply) for reply in replies if reply]
    except ValidationError:
        return []
    for target in targets:
        for folder, files in ((build, target.artifacts), (source, target.sources)):
            for file in files:
                file.path = normpath(join(folder, file.path))
    return targets


def tests_in(shell: Shell, build: str, env: dict[str, str]) -> list[Test]:
    """In the order by which CTest numbers them."""
    script = f"cd {shlex.quote(build)} && ctest --show-only=json-v1"
    output = shell.run(script, env=env, limit=MAX_REPORT_BYTES, split_errors=True).output
    try:
        return Listing.model_validate_json(output[max(0, output.find("{")) :]).tests
    except ValidationError:
        return []


def files_of(test: Test, targets: list[Target]) -> list[str]:
    """The sources of the programs in its command, and then the other paths there."""
    words = [normpath(word) for each in test.command for word in re.findall(r"(?:^|=)(/.*)", each)]
    programs = [target for target in targets if any(file.path in words for file in target.artifacts)]
    return [*(file.path for target in programs for file in target.sources), *words]
