"""Runs that only judge or answer, replies that wait, and DBOS in place of our own stage queue."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Float, Integer, Text, false, text

revision = "8"
down_revision = "7"


def upgrade() -> None:
    op.add_column("runs", Column("answers", Boolean, nullable=False, server_default=false()))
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

    op.create_table(
        "setups",
        Column("repository", Text, primary_key=True),
        Column("manifests", Text, primary_key=True),
        Column("at", Float, nullable=False),
        Column("record", Text, nullable=False),
    )

    op.alter_column("claims", "stint", new_column_name="assignment")
    op.drop_index("inbox_by_lane")
    op.alter_column("inbox", "lane", new_column_name="ordering_key")
    unhandled = text("delivery IS NOT NULL")
    op.create_index(
        "inbox_waiting", "inbox", ["ordering_key", "id"], sqlite_where=unhandled, postgresql_where=unhandled
    )

    # The first start queues the stage jobs again from the runs, in their order.
    op.drop_table("turns")
    op.drop_table("leases")
    op.execute("DELETE FROM bookmarks WHERE name = 'unsorted'")
    op.drop_column("runs", "publish_failures")
    op.create_table(
        "failing_tasks",
        Column("queue", Text, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("repository_id", BigInteger),
        Column("number", BigInteger),
        Column("run_id", Text),
        Column("since", Float, nullable=False),
        Column("last_at", Float, nullable=False),
        Column("failures", Integer, nullable=False),
        Column("cause", Text, nullable=False),
    )
