"""The first tables."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Float, ForeignKey, Index, Integer, LargeBinary, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "runs",
        Column("id", Text, primary_key=True),
        Column("trigger", Text, nullable=False, unique=True),
        Column("repository_id", BigInteger, nullable=False),
        Column("number", Integer, nullable=False),
        Column("pull", Integer),
        Column("ci_commit", Text),
        Column("active", Boolean, nullable=False),
        Column("created_at", Float, nullable=False),
        Column("link_key", Text, nullable=False),
        Column("version", Integer, nullable=False),
        Column("published_version", Integer, nullable=False),
        Column("state", Text, nullable=False),
        Index("runs_by_number", "repository_id", "number"),
        Index("runs_by_pull", "repository_id", "pull"),
        Index("runs_by_ci_commit", "ci_commit"),
    )

    op.create_table(
        "claims",
        Column("run_id", Text, ForeignKey("runs.id"), primary_key=True),
        Column("job", Text, primary_key=True),
        Column("fence", Integer, nullable=False),
        Column("installation", BigInteger, nullable=False),
        Column("updated_at", Float, nullable=False),
        Column("usage", Text, nullable=False),
        Column("cost", Float, nullable=False),
        Index("claims_by_day", "installation", "updated_at"),
    )

    op.create_table(
        "dispatches",
        Column("id", Text, primary_key=True),
        Column("run_id", Text, ForeignKey("runs.id"), nullable=False, unique=True),
        Column("workflow_run", BigInteger),
        Column("record", Text, nullable=False),
    )

    op.create_table(
        "blobs",
        Column("id", Integer, primary_key=True),
        Column("run_id", Text, ForeignKey("runs.id"), nullable=False),
        Column("kind", Text, nullable=False),
        Column("name", Text, nullable=False),
        Column("content", LargeBinary, nullable=False),
        Index("blobs_by_name", "run_id", "kind", "name"),
    )

    op.create_table(
        "inbox",
        Column("id", Integer, primary_key=True),
        Column("guid", Text, nullable=False, unique=True),
        Column("lane", Text, nullable=False),
        Column("received_at", Float, nullable=False),
        Column("delivery", Text),
        Column("failures", Integer, nullable=False),
        Index("inbox_by_lane", "lane"),
    )

    op.create_table(
        "writes",
        Column("scope", Text, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("record", Text, nullable=False),
    )
