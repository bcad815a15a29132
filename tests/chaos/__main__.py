"""`make chaos`. Prints the faults that happened and what they broke, and exits 1 if they broke anything."""

import argparse
import random
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from tests.chaos.run import ChaosRun
from tests.chaos.verdict import FAIR_STOPS, lost_answers
from tests.support.databases import KINDS

parser = argparse.ArgumentParser(prog="make chaos ARGS=")
parser.add_argument("--databases", nargs="+", choices=KINDS, default=KINDS)
parser.add_argument("--kills", type=int, default=100, help="on each database; at least 3")
parser.add_argument("--at-once", type=int, default=6, help="runs")
parser.add_argument("--minutes", type=float, default=120, help="after which a database gets no more kills")
parser.add_argument("--seed", type=int, default=random.randrange(10**6))
options = parser.parse_args()
if options.kills < 3 or options.at_once < 1:
    parser.error("it takes at least three kills, one of each kind, and one run at once")

# So that the processes and the database are stopped too.
signal.signal(signal.SIGTERM, signal.default_int_handler)
failed = False
for database in options.databases:
    folder, began = Path(tempfile.mkdtemp(prefix="flowkeeper-chaos-")), time.monotonic()
    print(f"{database}: seed {options.seed}, logging to {folder / 'service.log'}", flush=True)
    chaos = ChaosRun(folder, database, options.seed)
    problems = chaos.run(options.kills, options.at_once, options.minutes)
    stories = chaos.stories.values()
    figures = {
        **{fault: chaos.weather.happened.count(fault) for fault in chaos.due},
        "runs": len(stories),
        "commands in comments": sum(len(story.commands) for story in stories),
        "comments by the bot": sum(len(story.comments) for story in stories),
        "check runs": sum(len(story.repo.check_runs) for story in stories),
        "model calls paid for": sum(len(story.bills) for story in stories),
        "last answers lost to a fault, and asked for again": sum(map(lost_answers, stories)),
        **{
            f"stops that a person resumed: {reason}": sum(story.stops(reason) for story in stories)
            for reason in FAIR_STOPS
        },
        "seconds": round(time.monotonic() - began),
        "problems": len(problems),
    }
    print(*(f"{count:7,}  {name}" for name, count in figures.items()), *problems, sep="\n", flush=True)
    failed |= bool(problems)
    if not problems:
        shutil.rmtree(folder)
sys.exit(failed)
