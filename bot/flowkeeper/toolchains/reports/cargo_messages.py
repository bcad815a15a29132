"""What Cargo says in JSON about its packages, its targets and their builds."""

import re
from collections.abc import Iterator
from contextlib import suppress
from posixpath import dirname

from pydantic import BaseModel, Field, ValidationError

MESSAGE = re.compile(r'(?m)^\{"reason":"(?:compiler|build)-.*\n?')
KINDS = ("test", "bin", "example", "bench", "custom-build")


class Target(BaseModel):
    name: str
    kind: list[str]
    src_path: str
    test: bool = True
    doctest: bool = False
    required_features: list[str] = Field([], alias="required-features")

    @property
    def role(self) -> str:
        """A library has a kind for each form that it is built in."""
        return self.kind[0] if self.kind[0] in KINDS else "lib"

    @property
    def crate(self) -> str:
        return self.name.replace("-", "_")

    @property
    def options(self) -> list[str]:
        return ["--lib"] if self.role == "lib" else [f"--{self.role}", self.name]


class Package(BaseModel):
    name: str
    manifest_path: str
    targets: list[Target]
    features: dict[str, list[str]] = {}

    @property
    def folder(self) -> str:
        return dirname(self.manifest_path)


class Metadata(BaseModel):
    packages: list[Package]


class Diagnostic(BaseModel):
    level: str
    rendered: str | None = None


class Profile(BaseModel):
    test: bool = False


class CargoMessage(BaseModel):
    """About a target that was built, or one that the compiler has something to say of."""

    target: Target
    profile: Profile | None = None
    executable: str | None = None
    message: Diagnostic | None = None

    @property
    def test_program(self) -> str | None:
        return self.executable if self.profile and self.profile.test else None


def messages_in(output: str) -> Iterator[CargoMessage]:
    for line in MESSAGE.findall(output):
        # The others name no target.
        with suppress(ValidationError):
            yield CargoMessage.model_validate_json(line)
