"""What the console needs: people and their passes, the ledger, and the board's view of each run."""

import json
from collections import Counter, defaultdict
from datetime import UTC, datetime
from typing import Any

from alembic import op
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Float,
    ForeignKey,
    MetaData,
    Text,
    column,
    false,
    insert,
    select,
    true,
    update,
)

revision = "7"
down_revision = "6"

COUNTS = ["calls", "input_tokens", "cached_tokens", "output_tokens", "unpriced", "runs", "proven", "merged"]
AMOUNTS = ["cost", "agent_seconds", "check_seconds", "waited_seconds"]
Json = dict[str, Any]
Totals = dict[tuple[str, int, str, str], Counter[str]]


def upgrade() -> None:
    op.add_column("app", Column("client_id", Text))
    op.add_column("app", Column("client_secret", Text))
    op.add_column("claims", Column("stint", Text))
    op.add_column("turns", Column("hurried_at", Float))
    _add_people()
    _add_ledger()
    _add_board()
    _fill()
    _add_indexes()


def _add_people() -> None:
    op.create_table(
        "people",
        Column("id", BigInteger, primary_key=True, autoincrement=False),
        Column("record", Text, nullable=False),
    )
    op.create_table(
        "passes",
        Column("id", Text, primary_key=True),
        Column("digest", Text, nullable=False, unique=True),
        Column("person", BigInteger, ForeignKey("people.id"), nullable=False),
        Column("kind", Text, nullable=False),
        Column("name", Text, nullable=False),
        Column("created_at", Float, nullable=False),
        Column("expires_at", Float, nullable=False),
        Column("used_at", Float),
    )


def _add_ledger() -> None:
    op.create_table(
        "ledger",
        Column("month", Text, primary_key=True),
        Column("repository_id", BigInteger, primary_key=True),
        Column("dimension", Text, primary_key=True),
        Column("name", Text, primary_key=True),
        *(Column(name, BigInteger, nullable=False) for name in COUNTS),
        *(Column(name, Float, nullable=False) for name in AMOUNTS),
    )


def _add_board() -> None:
    op.add_column("runs", Column("flow", Text, nullable=False, server_default=""))
    op.add_column("runs", Column("phase", Text, nullable=False, server_default="finished"))
    for name in ("failed", "proven", "merged"):
        op.add_column("runs", Column(name, Boolean, nullable=False, server_default=false()))
    op.create_table(
        "awaited",
        Column("who", Text, primary_key=True),
        Column("run_id", Text, ForeignKey("runs.id"), primary_key=True),
        Column("kind", Text, nullable=False),
        Column("repository_id", BigInteger, nullable=False),
        Column("flow", Text, nullable=False),
        Column("created_at", Float, nullable=False),
    )


def _add_indexes() -> None:
    op.create_index("ledger_by_name", "ledger", ["dimension", "repository_id", "name"])
    op.create_index("audit_by_run", "audit", ["run_id"])
    op.create_index("awaited_by_run", "awaited", ["run_id"])
    op.create_index("awaited_by_kind", "awaited", ["kind", "who"])
    op.create_index("awaited_by_age", "awaited", ["who", "repository_id", "created_at", "run_id", "flow"])
    op.create_index("runs_by_phase", "runs", ["repository_id", "phase", "created_at", "id"])
    op.create_index("runs_by_flow", "runs", ["repository_id", "flow", "phase", "created_at", "id"])
    op.create_index("runs_by_failure", "runs", ["repository_id", "failed", "created_at", "id"])
    op.create_index(
        "runs_by_flow_and_failure", "runs", ["repository_id", "flow", "failed", "created_at", "id"]
    )
    op.create_index("runs_by_age", "runs", ["active", "created_at"])
    for name, columns, condition in [
        ("runs_due", ["created_at"], column("due", Boolean) == true()),
        ("runs_unpublished", ["id"], column("version") != column("published_version")),
    ]:
        op.create_index(name, "runs", columns, sqlite_where=condition, postgresql_where=condition)


def _fill() -> None:
    """The time that earlier jobs took, and their executors, were not kept."""
    connection, tables = op.get_bind(), MetaData()
    tables.reflect(connection, only=["runs", "claims", "awaited", "ledger"])
    runs, claims, awaited, ledger = (tables.tables[name] for name in ("runs", "claims", "awaited", "ledger"))
    totals: Totals = defaultdict(Counter)
    for run_id in connection.scalars(select(runs.c.id)).all():
        row = connection.execute(select(runs).where(runs.c.id == run_id)).one()
        run = json.loads(row.state)
        facts = _facts(run)
        connection.execute(
            update(runs).where(runs.c.id == run_id).values(**facts, failed=row.status == "failed")
        )
        place = {"repository_id": row.repository_id, "flow": facts["flow"]}
        for who, kind in _awaited(run).items():
            asked = {"who": who, "kind": kind, "run_id": run_id, "created_at": row.created_at}
            connection.execute(insert(awaited).values(asked | place))
        _book(
            totals,
            row.created_at,
            place,
            "",
            {"runs": 1, "proven": facts["proven"], "merged": facts["merged"]},
        )
        for claim in connection.execute(select(claims).where(claims.c.run_id == run_id)).all():
            model = run["spend"].get(claim.job, {}).get("model", "").rpartition(" with ")[2]
            _book(totals, claim.updated_at, place, model, json.loads(claim.usage))
            if job := run["jobs"].get(claim.job):
                this = update(claims).where(claims.c.run_id == run_id, claims.c.job == claim.job)
                connection.execute(this.values(stint=json.dumps(place | _stint(job, claim.updated_at))))
    for key, figures in totals.items():
        row_key = dict(zip(("month", "repository_id", "dimension", "name"), key, strict=True))
        connection.execute(
            insert(ledger).values(row_key | {name: figures[name] for name in COUNTS + AMOUNTS})
        )


def _facts(run: Json) -> Json:
    is_waiting, proof = any("who" in wait for wait in run["waits"]), run["proof"]
    return {
        "flow": run["charter"]["flow"]["name"],
        "phase": "finished" if run["ending"] else "waiting" if is_waiting else "running",
        "proven": bool(proof and proof["trees"] == run["trees"] and not proof["fault"]),
        "merged": bool(run["ending"] == "merged" and run["branch"]["handed_over"]),
    }


def _awaited(run: Json) -> dict[str, str]:
    waits = [wait for wait in run["waits"] if not (run["ending"] or wait.get("until"))]
    asked = {name.lower(): "team" if "/" in name else "person" for wait in waits for name in wait["who"]}
    return asked | {each["actor"].lower(): "approved" for wait in waits for each in wait.get("approved", [])}


def _stint(job: Json, at: float) -> Json:
    """For a job under way, so that the ledger hears of what it goes on to spend."""
    kind = job["work"]["kind"]
    return {
        "stage": job["stage"],
        "subtask": job.get("subtask"),
        "attempt": int(job["key"].split(".")[-2]),
        "kind": kind,
        "purpose": job["work"].get("purpose", ""),
        "is_runners": kind in ("agent", "suite", "command"),
        "started_at": at,
    }


def _book(totals: Totals, at: float, place: Json, model: str, figures: Json) -> None:
    day = datetime.fromtimestamp(at, UTC).date().isoformat()
    for dimension, name in (("day", day), ("flow", place["flow"]), ("model", model)):
        if name and any(figures.values()):
            key = day[:7], place["repository_id"], dimension, name
            totals[key].update({figure: +amount for figure, amount in figures.items()})
