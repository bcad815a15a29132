"""The schema. A change here needs a migration in `migrations/versions`."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    # The act that started the run, so that a repeat of it starts nothing.
    Column("trigger", Text, nullable=False, unique=True),
    Column("repository_id", BigInteger, nullable=False),
    Column("number", Integer, nullable=False),
    Column("pull", Integer),
    # The commit whose CI the run follows.
    Column("ci_commit", Text),
    Column("active", Boolean, nullable=False),
    Column("created_at", Float, nullable=False),
    # Makes the links to the run's whole artifacts unguessable.
    Column("link_key", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("published_version", Integer, nullable=False),
    Column("state", Text, nullable=False),
    Index("runs_by_number", "repository_id", "number"),
    Index("runs_by_pull", "repository_id", "pull"),
    Index("runs_by_ci_commit", "ci_commit"),
)

claims = Table(
    "claims",
    metadata,
    Column("run_id", Text, ForeignKey("runs.id"), primary_key=True),
    Column("job", Text, primary_key=True),
    # Counts claims of the job. Only the latest may report.
    Column("fence", Integer, nullable=False),
    Column("installation", BigInteger, nullable=False),
    Column("updated_at", Float, nullable=False),
    Column("usage", Text, nullable=False),
    Column("cost", Float, nullable=False),
    Index("claims_by_day", "installation", "updated_at"),
)

dispatches = Table(
    "dispatches",
    metadata,
    Column("id", Text, primary_key=True),
    Column("run_id", Text, ForeignKey("runs.id"), nullable=False, unique=True),
    Column("workflow_run", BigInteger),
    Column("record", Text, nullable=False),
)

blobs = Table(
    "blobs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("run_id", Text, ForeignKey("runs.id"), nullable=False),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("content", LargeBinary, nullable=False),
    Index("blobs_by_name", "run_id", "kind", "name"),
)

inbox = Table(
    "inbox",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("guid", Text, nullable=False, unique=True),
    # Deliveries in one lane are handled in order.
    Column("lane", Text, nullable=False),
    Column("received_at", Float, nullable=False),
    # None once handled.
    Column("delivery", Text),
    Column("failures", Integer, nullable=False),
    Index("inbox_by_lane", "lane"),
)

writes = Table(
    "writes",
    metadata,
    Column("scope", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("record", Text, nullable=False),
)
