"""One of our measurements beside its baseline, and how the two are taken and printed."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    words: str
    # Of our median and the baseline's.
    holds: Callable


def at_least(times):
    return Target(f"at least {times:g} times", lambda ours, base: ours >= times * base)


def at_most(times):
    return Target(f"at most {times:g} times", lambda ours, base: ours <= times * base)


def at_most_more(amount):
    return Target(f"at most {amount:g} more", lambda ours, base: ours <= base + amount)


def up_to(amount):
    return Target(f"at most {amount:g}", lambda ours, _: ours <= amount)


@dataclass(frozen=True)
class Figure:
    what: str
    unit: str
    ours: list
    baseline: str
    theirs: list
    target: Target | None = None
    # Where the target is out of reach: what was reached, with room for noise.
    held: Target | None = None

    def meets(self, target):
        return target.holds(statistics.median(self.ours), statistics.median(self.theirs))

    @property
    def has_regressed(self):
        least = self.held or self.target
        return bool(least) and not self.meets(least)

    def __str__(self):
        ours, theirs = statistics.median(self.ours), statistics.median(self.theirs)
        bounds = (("target", self.target), ("held", self.held))
        verdict = "".join(
            f"; {name} {each.words}: {'met' if self.meets(each) else 'missed'}"
            for name, each in bounds
            if each
        )
        return (
            f"{self.what} ({self.unit})\n  Flowkeeper: {_spread(self.ours)}\n"
            f"  {self.baseline}: {_spread(self.theirs)}\n"
            f"  ratio {ours / theirs:.3g}, difference {_number(ours - theirs)}{verdict}"
            f"{'; REGRESSED' if self.has_regressed else ''}"
        )


def _number(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _spread(values):
    median = _number(statistics.median(values))
    return (
        f"{median} ({_number(min(values))} to {_number(max(values))}, n={len(values)})"
        if values[1:]
        else median
    )


def alternate(repeats, *sides):
    """Each side's results. They take turns, so that a slow spell of the machine falls on all of them."""
    rounds = [[side() for side in sides] for _ in range(repeats)]
    return [list(results) for results in zip(*rounds, strict=True)]


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began
