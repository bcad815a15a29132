"""The queue of stages, several processes, and several dispatches for a run."""

import json
import time

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Float, ForeignKey, Index, Integer, Text, false, text

revision = "2"
down_revision = "1"


def upgrade() -> None:
    _add_tables()
    _describe_runs()
    _allow_several_dispatches()
    if op.get_bind().dialect.name == "postgresql":
        for table in ("blobs", "inbox"):
            op.alter_column(table, "id", type_=BigInteger)
            op.execute(f"ALTER SEQUENCE {table}_id_seq AS bigint")


def _add_tables() -> None:
    op.create_table(
        "turns",
        Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("run_id", Text, ForeignKey("runs.id"), nullable=False),
        Column("job", Text, nullable=False),
        Column("repository_id", BigInteger, nullable=False),
        Column("repository_limit", BigInteger),
        Column("rotation", BigInteger, nullable=False),
        Column("process", Text),
        Column("place", Integer),
        Column("changed_at", Float, nullable=False),
        Index("turns_by_job", "run_id", "job", unique=True),
    )
    op.create_table(
        "leases",
        Column("task", Text, primary_key=True),
        Column("process", Text, nullable=False),
        Column("token", Text, nullable=False),
        Column("again", Boolean, nullable=False),
    )
    op.create_table(
        "processes", Column("id", Text, primary_key=True), Column("beat", BigInteger, nullable=False)
    )
    op.create_table(
        "app",
        Column("app_id", BigInteger, primary_key=True, autoincrement=False),
        Column("private_key", Text, nullable=False),
        Column("webhook_secret", Text, nullable=False),
        Column("public_url", Text, nullable=False),
    )


def _describe_runs() -> None:
    op.add_column("runs", Column("ending", Text))
    op.add_column("runs", Column("due", Boolean, nullable=False, server_default=false()))
    op.add_column("runs", Column("updated_at", Float, nullable=False, server_default="0"))
    op.add_column("runs", Column("publish_failures", Integer, nullable=False, server_default="0"))
    connection = op.get_bind()
    for run_id in connection.scalars(text("SELECT id FROM runs")).all():
        stored = connection.execute(text("SELECT state FROM runs WHERE id = :id"), {"id": run_id})
        state = json.loads(stored.scalar_one())
        due = bool(not state["ending"] or state["jobs"] or state.get("sweep_at"))
        connection.execute(
            text("UPDATE runs SET ending = :ending, due = :due, updated_at = :now WHERE id = :id"),
            {"id": run_id, "ending": state["ending"], "due": due, "now": time.time()},
        )


def _allow_several_dispatches() -> None:
    """SQLite can't drop a constraint, so the table is made again."""
    op.execute("CREATE TABLE old_dispatches AS SELECT * FROM dispatches")
    op.drop_table("dispatches")
    op.create_table(
        "dispatches",
        Column("id", Text, primary_key=True),
        Column("run_id", Text, ForeignKey("runs.id"), nullable=False),
        Column("workflow_run", BigInteger),
        Column("record", Text, nullable=False),
    )
    op.execute("INSERT INTO dispatches SELECT id, run_id, workflow_run, record FROM old_dispatches")
    op.drop_table("old_dispatches")
