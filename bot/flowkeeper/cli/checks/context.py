"""What every check is given, and what it gives back."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from flowkeeper.caching import cached_property
from flowkeeper.executors.routes import UnusableModel
from flowkeeper.executors.vendors.presets import Preset, load
from flowkeeper.sandbox.probe import SandboxStatus, probe
from flowkeeper.settings import Settings

Verdict = Literal["ok", "note", "FAIL"]


class Diagnosis(NamedTuple):
    """The text of a failure names its remedy."""

    verdict: Verdict
    subject: str
    text: str


@dataclass
class Context:
    settings: Settings
    has_git: bool
    is_live: bool = False

    @cached_property
    def presets(self) -> dict[str, Preset] | UnusableModel:
        try:
            return load(self.settings)
        except UnusableModel as error:
            return error

    @cached_property
    def sandbox(self) -> SandboxStatus:
        presets = self.presets.values() if isinstance(self.presets, dict) else ()
        return probe(self.settings, [preset.program for preset in presets])
