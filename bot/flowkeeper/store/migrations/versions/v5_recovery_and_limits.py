"""Missed webhooks, GitHub's limits, and agents' checkpoints."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Float, ForeignKey, Integer, LargeBinary, Text

revision = "5"
down_revision = "4"


def upgrade() -> None:
    op.create_table(
        "budgets",
        Column("installation", BigInteger, primary_key=True, autoincrement=False),
        Column("record", Text, nullable=False),
    )
    op.create_table(
        "bookmarks",
        Column("name", Text, primary_key=True),
        Column("at", Float, nullable=False),
        Column("record", Text, nullable=False),
    )
    op.create_table(
        "missed",
        Column("guid", Text, primary_key=True),
        Column("attempt", BigInteger, nullable=False),
        Column("at", Float, nullable=False),
        Column("pending", Boolean, nullable=False),
    )
    op.create_table(
        "checkpoints",
        Column("run_id", Text, ForeignKey("runs.id"), primary_key=True),
        Column("job", Text, primary_key=True),
        Column("notes_heard", Integer, nullable=False),
        Column("conversation", LargeBinary, nullable=False),
        Column("bundle", LargeBinary, nullable=False),
    )
