"""A stateful stand-in for GitHub over real bare repositories. Start at `hub.Playground`."""

from flowkeeper.playground.github.hub import Playground
from flowkeeper.playground.github.refusal import Refusal

__all__ = ["Playground", "Refusal"]
