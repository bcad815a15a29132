"""Runs that the pure engine has brought to some state, stored one at a time or by the hundred thousand."""

import itertools
import json
import random
import time
from collections import Counter, defaultdict
from datetime import UTC, datetime
from functools import cache

from sqlalchemy import insert

from flowkeeper.engine import events
from flowkeeper.engine.protocol import JobError, Usage
from flowkeeper.scheduler.priority import StageJob
from flowkeeper.store import ledger, runs, tables
from tests.support import databases
from tests.support.engine import World

FLOWS = ("bugfix", "feature", "task", "fast", "deps")
RARE_FLOW = "cheap"
# The oldest runs. Each kind fills a page, and a scan from the newest would find it last.
FEW = 30
RUNNING, QUEUED = 30, 30
YEAR = 365 * 86_400
_numbers = itertools.count(1000)


def world_in(state, flow="bugfix", **settings):
    world = World(flow=flow, **settings)
    if state in ("waiting", "done"):
        world.settle()
    elif state != "new":
        job = world.run_until("agent")
    if state == "done":
        while world.run.round:
            world.command(events.Approve)
    elif state == "stopped":
        world.finish(job, JobError(cause="model", message="The model refused the key."))
    elif state == "cancelled":
        world.command(events.Cancel)
    return world


def placed(run, run_id, repository_id, **subject):
    about = run.spec.subject.model_copy(
        update={"repository_id": repository_id, "number": next(_numbers)} | subject
    )
    return run.model_copy(update={"id": run_id, "spec": run.spec.model_copy(update={"subject": about})})


def store(database, run):
    """As if it had been published, so that a service leaves it alone."""
    with database.writing() as connection:
        runs.add(connection, run, run.id)
        runs.mark_published(connection, run.id, 1)


@cache
def _pattern(state, flow, asked):
    """Without the prompts and the notices, which the board doesn't show and which would fill gigabytes."""
    run = world_in(state, flow).run
    if run.round:
        run.round.who = [asked]
    stored = placed(run, "@id", 111_111, number=222_222, title="Totals are wrong in order 222222")
    slim = stored.model_dump(mode="json", exclude={"notices", "evidence", "seen"})
    slim |= stored.model_dump(mode="json", include={"spec"}, exclude_defaults=True)
    for role in slim["charter"]["roles"].values():
        role.update(instructions="", description="")
    for stage in slim["charter"]["flow"]["stages"]:
        stage.update(prompt="", done=[])
    columns = {
        "flow": flow,
        "active": not run.ending,
        "ending": run.ending,
        "status": run.status,
        "failed": run.status == "failed",
        "phase": runs.phase_of(run),
        "proven": run.proven,
        "cost": run.usage.cost,
    }
    return run, columns, json.dumps(slim, separators=(",", ":"))


def _lots(count, repositories, small):
    """Each run's state, flow and repository, oldest first. One in seven waits, however many there are."""
    chance = random.Random(1)
    yield from [("done", "bugfix", small)] * FEW
    yield from (("done", RARE_FLOW, chance.choice(repositories)) for _ in range(FEW))
    for _ in range(count - 2 * FEW - RUNNING - QUEUED):
        [state] = chance.choices(["done", "cancelled", "waiting", "stopped"], [80, 6, 10, 4])
        yield state, chance.choice(FLOWS), chance.choice(repositories)
    for state in ["running"] * RUNNING + ["queued"] * QUEUED:
        yield state, chance.choice(FLOWS), chance.choice(repositories)


def fill(database, count, repositories, small, team="example/reviewers"):
    """A year of runs, with ids from `run0`. `small` is a repository with only a few."""
    now, rows, totals = time.time(), defaultdict(list), defaultdict(Counter)
    spent = Usage(calls=9, input_tokens=90_000, output_tokens=4000, cost=0.4)
    queues, running = databases.queues_in(database), set()
    with database.writing() as connection:
        for index, (state, flow, repository) in enumerate(_lots(count, repositories, small)):
            run, columns, text = _pattern(state, flow, ("maintainer", "reviewer", team)[index % 3])
            run_id, at = f"run{index}", now - YEAR * (1 - (index + 1) / count)
            text = text.replace("@id", run_id).replace("111111", str(repository))
            own = {"repository_id": repository, "flow": flow, "created_at": at}
            rows["runs"].append(
                columns
                | own
                | {"id": run_id, "trigger": run_id, "number": index + 1, "link_key": "", "updated_at": at}
                | {"version": 1, "published_version": 1, "state": text.replace("222222", str(index + 1))}
            )
            for who, kind in runs.awaited_by(run).items():
                rows["awaited"].append(own | {"who": who, "kind": kind, "run_id": run_id})
            job = next(iter(run.jobs), "analyze.1.2")
            claim = {"run_id": run_id, "job": job, "fence": 1, "installation": 1, "updated_at": at}
            work = {"stage": "analyze", "subtask": None, "attempt": 1, "kind": "agent", "is_runners": True}
            claim["assignment"] = json.dumps(own | work | {"started_at": at})
            rows["claims"].append(claim | {"usage": spent.model_dump_json(), "cost": spent.cost})
            if state in ("running", "queued"):
                # Dated ahead, so that a service doesn't tell the run its place.
                queues.put_stage_job(connection, StageJob(run_id, job, repository, None, now + YEAR + index))
                if state == "running":
                    running.add(run_id)
            totals[datetime.fromtimestamp(at, UTC).date(), repository, flow].update(
                runs=1, proven=int(run.proven)
            )
            if len(rows["runs"]) == 2000 or index + 1 == count:
                for table in filter(rows.get, ("runs", "awaited", "claims")):
                    connection.execute(insert(tables.metadata.tables[table]), rows.pop(table))
        connection.execute(insert(tables.ledger), _ledger(totals, spent))
    queues.move([job for job in queues.stage_jobs() if job.run_id in running], "elsewhere")


def _ledger(totals, each_run):
    rows = defaultdict(Counter)
    for (day, repository, flow), counts in totals.items():
        figures = each_run.model_dump() | {"agent_seconds": 300}
        spent = {name: amount * counts["runs"] for name, amount in figures.items()}
        names = {"day": day.isoformat(), "flow": flow, "model": "a-model", "executor": "builtin"}
        for dimension, name in names.items():
            key = f"{day:%Y-%m}", repository, dimension, name
            rows[key].update(spent | (counts if dimension in ("day", "flow") else {}))
    keys = [column.name for column in tables.ledger.primary_key]
    return [
        dict(zip(keys, key, strict=True)) | {name: figures[name] for name in ledger.FIGURES}
        for key, figures in rows.items()
    ]
