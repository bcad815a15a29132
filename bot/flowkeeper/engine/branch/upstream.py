"""How a run stands to a base branch that keeps moving."""

from typing import Literal

from pydantic import BaseModel

from flowkeeper.engine.data import Data, Snapshot
from flowkeeper.engine.trees import Trees


class Markers(Data):
    """The files of these trees that hold an unresolved conflict."""

    trees: Trees
    in_tests: list[str] = []
    in_work: list[str] = []


class CaughtUp(Data):
    tip: Snapshot
    # The run's trees with the tip merged in.
    merged: Markers
    # These include the files that can hold no markers: binary ones, and those that one side deleted.
    conflicts: list[str] = []


class LeftBehind(Data):
    """The base should be merged in, but only a person can do it."""

    reason: Literal["workflows", "protected", "linear"]
    paths: list[str] = []


class Upstream(BaseModel):
    # Whether the base has been looked at for this hand-over, and whether it has been pushed to since.
    seen: bool = False
    moved: bool = False
    # The tip that the trees have taken in, until that merge is pushed.
    unpushed: str | None = None
    # A person's push replaced part of such a merge, so it has to be made again.
    owed: bool = False
    # GitHub refused to create the branch for these workflow files, so the base is merged in at once.
    stale_workflows: list[str] = []
    conflicts: list[str] = []
    markers: Markers | None = None
    left_behind: LeftBehind | None = None
