"""The repositories that the App is installed on, and the outsiders' pull requests that got a run."""

from alembic import op
from sqlalchemy import BigInteger, Column, Float, Index, Integer, Text

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.create_table(
        "repositories",
        Column("id", BigInteger, primary_key=True, autoincrement=False),
        Column("installation", BigInteger, nullable=False),
        Column("name", Text, nullable=False),
        Column("due", Float),
        Column("record", Text),
        Index("repositories_by_due", "due"),
    )

    op.create_table(
        "outside_pulls",
        Column("repository_id", BigInteger, primary_key=True, autoincrement=False),
        Column("number", Integer, primary_key=True, autoincrement=False),
        Column("author", Text, nullable=False),
        Column("admitted_at", Float, nullable=False),
    )
