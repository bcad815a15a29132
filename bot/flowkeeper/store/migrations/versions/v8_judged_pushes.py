"""Runs that judge a pull request beside its other run, and a ration that counts each push."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Float, Integer, Text, false

revision = "8"
down_revision = "7"


def upgrade() -> None:
    op.add_column("runs", Column("judges", Boolean, nullable=False, server_default=false()))

    op.create_table(
        "outside_runs",
        Column("repository_id", BigInteger, primary_key=True, autoincrement=False),
        Column("trigger", Text, primary_key=True),
        Column("author", Text, nullable=False),
        Column("admitted_at", Float, nullable=False),
    )
    op.execute(
        'INSERT INTO outside_runs (repository_id, "trigger", author, admitted_at) '
        "SELECT repository_id, 'opened-' || repository_id || '-' || number, author, admitted_at "
        "FROM outside_pulls"
    )
    op.drop_table("outside_pulls")

    op.create_table(
        "outbox",
        Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("thread", Text, nullable=False),
        Column("reply", Text, nullable=False),
    )

    op.alter_column("claims", "stint", new_column_name="assignment")
