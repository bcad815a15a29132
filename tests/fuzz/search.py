"""The search: random cases until the time is up, each failure cut down to the pieces that matter."""

import random
import resource
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

# Of the time, this share goes to looking for work that grows faster than its input.
GROWTH_SHARE = 0.25
SIZES = (2_000, 8_000, 32_000)
# Four times the input takes four times as long if the work is linear, and sixteen if it is quadratic.
WORST_RATIO = 9
NOTICEABLE_SECONDS = 0.1


@dataclass(frozen=True)
class Target:
    # Gives the pieces of one input.
    generate: Callable[[random.Random], list[str]]
    # Raises when the product gets the input wrong.
    check: Callable[[str], object]
    # The product's part of `check`, to be timed.
    run: Callable[[str], object]


@dataclass
class Result:
    cases: int = 0
    shapes: int = 0
    seconds: float = 0
    # What went wrong, by input.
    failures: dict[str, str] = field(default_factory=dict)


def failure(target, pieces):
    try:
        target.check("".join(pieces))
    except Exception as error:
        return traceback.format_exception_only(error)[-1].strip().partition("\n")[0][:200]
    return None


def shrink(target, pieces):
    for index in reversed(range(len(pieces))):
        if failure(target, shorter := pieces[:index] + pieces[index + 1 :]):
            return shrink(target, shorter)
    return pieces


def try_case(target, chance, result):
    result.cases += 1
    pieces = target.generate(chance)
    if failure(target, pieces):
        pieces = shrink(target, pieces)
        result.failures["".join(pieces)] = failure(target, pieces)


def processor_time():
    """With that of our children, living and dead, since GitHub's parser is one."""
    living = Path("/proc/thread-self/children").read_text().split()
    nanoseconds = sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in living)
    dead = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + nanoseconds / 1e9 + dead.ru_utime + dead.ru_stime


def outgrows(run, before, unit, after, clock=processor_time):
    """Whether repeating `unit` costs more than in proportion."""

    def seconds(size):
        text = before + unit * (size // len(unit)) + after
        start = clock()
        run(text)
        return clock() - start

    small, middle, large = SIZES
    if seconds(middle) < WORST_RATIO * seconds(small):
        return False
    # The best of two, since a pause to collect garbage looks like growth.
    longest = min(seconds(large), seconds(large))
    return longest > max(NOTICEABLE_SECONDS, WORST_RATIO * seconds(middle))


def try_shape(target, chance, result):
    result.shapes += 1
    pieces = target.generate(chance)
    start = chance.randrange(len(pieces))
    end = start + chance.randint(1, 3)
    before, unit, after = map("".join, (pieces[:start], pieces[start:end], pieces[end:]))
    if failure(target, pieces):
        return
    if unit and outgrows(target.run, before, unit, after):
        result.failures[f"{before}«{unit}»{after}"] = "Time grows faster than the part in «» does."


def search(target, seed, seconds):
    # Two streams, so that a seed gives the same cases on a machine of any speed.
    chance, timed, result = random.Random(seed), random.Random(f"shapes {seed}"), Result()
    began, timing = processor_time(), 0
    # Ctrl-C ends this search, and keeps what it has found.
    with suppress(KeyboardInterrupt):
        while result.seconds < seconds:
            is_timing = timing < GROWTH_SHARE * result.seconds
            (try_shape if is_timing else try_case)(target, timed if is_timing else chance, result)
            step = processor_time() - began - result.seconds
            result.seconds += step
            timing += step * is_timing
    return result
