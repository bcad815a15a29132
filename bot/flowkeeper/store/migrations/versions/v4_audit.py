"""The audit trail, and each run's status and cost where they can be counted quickly."""

from alembic import op
from sqlalchemy import BigInteger, Column, Float, Integer, Text, text

from flowkeeper.engine.run import Run

revision = "4"
down_revision = "3"

_REFUSAL = "'The audit trail can only be added to.'"


def upgrade() -> None:
    op.create_table(
        "audit",
        Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("at", Float, nullable=False),
        Column("run_id", Text, nullable=False),
        Column("repository", Text, nullable=False),
        Column("number", Integer, nullable=False),
        Column("actor", Text),
        Column("action", Text, nullable=False),
        Column("detail", Text),
        Column("stage", Text),
        Column("tree", Text, nullable=False),
        Column("commit", Text),
    )
    _allow_only_inserts()
    _describe_runs()


def _allow_only_inserts() -> None:
    if op.get_bind().dialect.name == "sqlite":
        for change in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER audit_no_{change} BEFORE {change} ON audit"
                f" BEGIN SELECT RAISE(ABORT, {_REFUSAL}); END"
            )
        return
    op.execute(
        "CREATE OR REPLACE FUNCTION flowkeeper_keep_audit() RETURNS trigger LANGUAGE plpgsql"
        f" AS $$ BEGIN RAISE EXCEPTION {_REFUSAL}; END $$"
    )
    op.execute(
        "CREATE TRIGGER audit_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON audit"
        " EXECUTE FUNCTION flowkeeper_keep_audit()"
    )


def _describe_runs() -> None:
    op.add_column("runs", Column("status", Text, nullable=False, server_default="running"))
    op.add_column("runs", Column("cost", Float, nullable=False, server_default="0"))
    connection = op.get_bind()
    for run_id in connection.scalars(text("SELECT id FROM runs")).all():
        stored = connection.execute(text("SELECT state FROM runs WHERE id = :id"), {"id": run_id})
        run = Run.model_validate_json(stored.scalar_one())
        connection.execute(
            text("UPDATE runs SET status = :status, cost = :cost WHERE id = :id"),
            {"id": run_id, "status": run.status, "cost": run.usage.cost},
        )
    op.create_index("runs_by_status", "runs", ["status", "cost"])
