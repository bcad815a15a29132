"""What the console needs: people and their passes, the ledger, and the board's view of each run."""

import json

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Float, ForeignKey, Text, false, text

revision = "7"
down_revision = "6"


def upgrade() -> None:
    op.add_column("app", Column("client_id", Text))
    op.add_column("app", Column("client_secret", Text))
    op.add_column("claims", Column("stint", Text))
    op.add_column("turns", Column("hurried_at", Float))
    _add_people()
    _add_ledger()
    _add_board()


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
    counts = "calls input_tokens cached_tokens output_tokens unpriced runs proven merged"
    amounts = "cost agent_seconds check_seconds waited_seconds"
    op.create_table(
        "ledger",
        Column("month", Text, primary_key=True),
        Column("repository_id", BigInteger, primary_key=True),
        Column("dimension", Text, primary_key=True),
        Column("name", Text, primary_key=True),
        *(Column(name, BigInteger, nullable=False) for name in counts.split()),
        *(Column(name, Float, nullable=False) for name in amounts.split()),
    )


def _add_board() -> None:
    op.add_column("runs", Column("flow", Text, nullable=False, server_default=""))
    op.add_column("runs", Column("phase", Text, nullable=False, server_default="finished"))
    op.add_column("runs", Column("proven", Boolean, nullable=False, server_default=false()))
    op.add_column("runs", Column("merged", Boolean, nullable=False, server_default=false()))
    op.create_table(
        "awaited",
        Column("who", Text, primary_key=True),
        Column("run_id", Text, ForeignKey("runs.id"), primary_key=True),
    )
    op.create_index("awaited_by_run", "awaited", ["run_id"])
    connection = op.get_bind()
    for run_id in connection.scalars(text("SELECT id FROM runs")).all():
        this = {"id": run_id}
        run = json.loads(connection.execute(text("SELECT state FROM runs WHERE id = :id"), this).scalar_one())
        waits = [wait for wait in run["waits"] if "who" in wait and not run["ending"]]
        phase = "finished" if run["ending"] else "waiting" if waits else "running"
        connection.execute(
            text("UPDATE runs SET flow = :flow, phase = :phase WHERE id = :id"),
            this | {"flow": run["charter"]["flow"]["name"], "phase": phase},
        )
        for who in {name.lower() for wait in waits for name in wait["who"]}:
            connection.execute(text("INSERT INTO awaited VALUES (:who, :id)"), this | {"who": who})
    op.create_index("runs_by_phase", "runs", ["repository_id", "phase", "created_at"])
    op.create_index("runs_by_flow", "runs", ["repository_id", "flow", "phase", "created_at"])
