"""The names of container images, and of the registries and folders that hold them."""

import re
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator

from flowkeeper.definitions.format import shaped
from flowkeeper.message import Message, joined

DIGEST = r"sha256:[0-9a-f]{64}"
_LABEL = r"[A-Za-z0-9][A-Za-z0-9-]*"
_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
# As in Docker, the first part is a registry only if it has a dot or a port, or is `localhost`.
_REGISTRY = rf"(?:{_LABEL}(?:\.{_LABEL})+|localhost|{_LABEL}(?=:))(?::[0-9]{{1,5}})?"
REFERENCE = re.compile(
    rf"(?=.{{1,400}}$)(?:({_REGISTRY})/)?({_PART}(?:/{_PART})*)"
    rf"(?::([A-Za-z0-9_][A-Za-z0-9_.-]{{0,127}}))?(?:@({DIGEST}))?"
)
# A registry, or a folder or an image in one.
_SCOPE = re.compile(rf"{_REGISTRY}(?:/{_PART})*")

ImageName = Annotated[
    str,
    shaped(
        REFERENCE,
        Message("an image's name"),
        Message("a name such as `python:3.13` or `registry.example.com/team/ci:2`"),
    ),
]
# The machine's own system, even where there is a dev container.
NO_IMAGE = "none"
RootImageName = Annotated[
    ImageName,
    BeforeValidator(lambda name: NO_IMAGE if str(name).lower() in (NO_IMAGE, "false", "no", "off") else name),
]


class Reference(NamedTuple):
    """Each part but the path may be empty."""

    registry: str
    path: str
    tag: str
    digest: str

    @classmethod
    def parse(cls, name: str) -> "Reference":
        """Raises ValueError."""
        if not (found := REFERENCE.fullmatch(name)):
            raise ValueError(name)
        registry, path, tag, digest = found.groups("")
        return cls(registry.lower(), path, tag, digest)

    @property
    def repository(self) -> str:
        return f"{self.registry}/{self.path}" if self.registry else self.path

    def is_within(self, scope: str) -> bool:
        return bool(self.registry) and f"{self.repository}/".startswith(f"{scope.lower()}/")


def devcontainer_not_used(path: str, why: str) -> str:
    return joined(
        Message("`{file}` is not used, so commands run on the machine's own system.", path),
        why,
        Message("To do without the dev container for good, put `image: none` in .github/flowkeeper.yml."),
    )


def image_scope(scope: str) -> str:
    """Raises ValueError."""
    if scope and not _SCOPE.fullmatch(scope := scope.rstrip("/")):
        raise ValueError("should be like registry.example.com or registry.example.com/team, with no scheme")
    return scope


def image_scopes(scopes: str) -> str:
    return ",".join(map(image_scope, scopes.replace(",", " ").split()))
