"""Who is looking, and what they may see."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Place:
    """A repository that the App is installed on."""

    id: int
    name: str
    installation: int


@dataclass(frozen=True)
class Viewer:
    id: int
    login: str
    # Where they have write access, by id. Nothing of any other repository may reach them.
    places: Mapping[int, Place]
    # A personal token may be in an agent's hands, so it answers no gate.
    via: Literal["session", "token"]
