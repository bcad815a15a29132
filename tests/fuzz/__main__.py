"""`make fuzz`. Prints each failing input, and exits 1 if there is one."""

import argparse
import random
import sys

from tests.fuzz.search import search
from tests.fuzz.targets import TARGETS

parser = argparse.ArgumentParser(prog="make fuzz ARGS=")
parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(TARGETS)}; all by default")
parser.add_argument("--seconds", type=float, default=120, help="of processor time for each target")
parser.add_argument("--seed", type=int, default=random.randrange(10**6))
options = parser.parse_args()
if unknown := set(options.targets) - set(TARGETS):
    parser.error(f"there is no target {unknown.pop()}")

failed = False
for name in options.targets or TARGETS:
    result = search(TARGETS[name], options.seed, options.seconds)
    counts = f"{result.cases:,} cases, {result.shapes:,} timed shapes, {len(result.failures)} failures"
    print(f"{name}: seed {options.seed}, {result.seconds:.0f} s, {counts}", flush=True)
    for text in sorted(result.failures, key=len):
        print(f"  {text!r}\n      {result.failures[text]}", flush=True)
    failed |= bool(result.failures)
sys.exit(failed)
