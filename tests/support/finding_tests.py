"""A review whose one finding has a test, with the reports that the test's runs give."""

from flowkeeper.engine import jobs
from flowkeeper.engine.decide import start
from flowkeeper.engine.protocol import Case, SuiteReport
from tests.support.engine import World, snapshot, spec

PATH = "tests/test_first.py"
FINDING = f"- **Important** `shop.py:2`: It drops a price.\n  ```test {PATH}\n  assert total([2]) == 2\n  ```"


def ran(outcome, file=PATH, **details):
    case = Case(outcome=outcome, file=file, message="0 != 2", **details)
    return SuiteReport(exit_code=int(outcome != "passed"), cases={"first": case})


FAILS, PASSES = ran("failed"), ran("passed")
UNLOADED = SuiteReport(exit_code=2, cases={}, unloadable={PATH: "no such module"})


def reviewed(head, base=(), answer=FINDING, **settings):
    """`head` and `base` are the outcomes of the jobs that run the test there, and each must be used."""
    given = spec("review", kind="pull", **settings).model_copy(update={"since": snapshot("older")})
    world, left = World(), {"base+first": list(head), "older+first": list(base)}
    world.run = start("run", given).run
    world.answers["audit"] = [{"artifact": f"{answer}\n\nVERDICT: PASS"}]
    while job := next(iter(world.run.jobs.values()), None):
        if isinstance(job.work, jobs.AddTestWork):
            world.finish(job, jobs.TestAdded(trees=[snapshot(f"{each.tree}+first") for each in job.work.on]))
        elif isinstance(job.work, jobs.SuiteWork) and job.work.on.tree in left:
            world.finish(job, left[job.work.on.tree].pop(0))
        else:
            world.finish(job)
    assert not any(left.values())
    return world
