"""The schema. A change here needs a migration in `migrations/versions`."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    column,
    false,
    true,
)

metadata = MetaData()
# SQLite numbers rows only in a column of its own integer type, which has 64 bits.
RowId = BigInteger().with_variant(Integer, "sqlite")


def _partial_index(name: str, condition: ColumnElement[bool], *columns: str) -> Index:
    return Index(name, *columns, sqlite_where=condition, postgresql_where=condition)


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
    Column("ending", Text),
    # Whether it has a job or a timer.
    Column("due", Boolean, nullable=False, server_default=false()),
    Column("updated_at", Float, nullable=False, server_default="0"),
    Column("status", Text, nullable=False, server_default="running"),
    Column("cost", Float, nullable=False, server_default="0"),
    Column("installation", BigInteger),
    # The base branch, while the run has to hear of the next push to it.
    Column("follows", Text),
    Column("flow", Text, nullable=False, server_default=""),
    # Never "queued", which only the queue knows.
    Column("phase", Text, nullable=False, server_default="finished"),
    # As `status` says. Asked for a status in many repositories, SQLite would read all of `runs_by_status`.
    Column("failed", Boolean, nullable=False, server_default=false()),
    Column("proven", Boolean, nullable=False, server_default=false()),
    # Its pull request may be merged long after it has ended.
    Column("merged", Boolean, nullable=False, server_default=false()),
    # It only proves a change, and so may run beside another.
    Column("judges", Boolean, nullable=False, server_default=false()),
    # It answers a question, and is never taken for the run of its issue or pull request.
    Column("answers", Boolean, nullable=False, server_default=false()),
    Index("runs_by_phase", "repository_id", "phase", "created_at", "id"),
    Index("runs_by_flow", "repository_id", "flow", "phase", "created_at", "id"),
    Index("runs_by_age", "active", "created_at"),
    Index("runs_by_failure", "repository_id", "failed", "created_at", "id"),
    Index("runs_by_flow_and_failure", "repository_id", "flow", "failed", "created_at", "id"),
    _partial_index("runs_due", column("due", Boolean) == true(), "created_at"),
    _partial_index("runs_unpublished", column("version") != column("published_version"), "id"),
    Index("runs_by_follows", "follows"),
    Index("runs_by_status", "status", "cost"),
    Index("runs_by_number", "repository_id", "number"),
    Index("runs_by_pull", "repository_id", "pull"),
    Index("runs_by_ci_commit", "ci_commit"),
)

# The logins and teams, in lower case, that each run's waits name, and those who have approved already.
awaited = Table(
    "awaited",
    metadata,
    Column("who", Text, primary_key=True),
    Column("run_id", Text, ForeignKey("runs.id"), primary_key=True),
    Column("kind", Text, nullable=False),
    # The run's, so that one index gives someone's runs in order.
    Column("repository_id", BigInteger, nullable=False),
    Column("flow", Text, nullable=False),
    Column("created_at", Float, nullable=False),
    Index("awaited_by_run", "run_id"),
    Index("awaited_by_kind", "kind", "who"),
    Index("awaited_by_age", "who", "repository_id", "created_at", "run_id", "flow"),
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
    Column("assignment", Text),
    Index("claims_by_day", "installation", "updated_at"),
)

ledger = Table(
    "ledger",
    metadata,
    Column("month", Text, primary_key=True),
    Column("repository_id", BigInteger, primary_key=True),
    Column("dimension", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("calls", BigInteger, nullable=False),
    Column("input_tokens", BigInteger, nullable=False),
    Column("cached_tokens", BigInteger, nullable=False),
    Column("output_tokens", BigInteger, nullable=False),
    # Jobs with tokens whose price is unknown, which `cost` leaves out.
    Column("unpriced", BigInteger, nullable=False),
    # These three count on the day that the run started.
    Column("runs", BigInteger, nullable=False),
    Column("proven", BigInteger, nullable=False),
    Column("merged", BigInteger, nullable=False),
    Column("cost", Float, nullable=False),
    Column("agent_seconds", Float, nullable=False),
    Column("check_seconds", Float, nullable=False),
    # For people. It counts on the day of the run's next event.
    Column("waited_seconds", Float, nullable=False),
    Index("ledger_by_name", "dimension", "repository_id", "name"),
)

dispatches = Table(
    "dispatches",
    metadata,
    Column("id", Text, primary_key=True),
    Column("run_id", Text, ForeignKey("runs.id"), nullable=False),
    Column("workflow_run", BigInteger),
    Column("record", Text, nullable=False),
)

blobs = Table(
    "blobs",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("run_id", Text, ForeignKey("runs.id"), nullable=False),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("content", LargeBinary, nullable=False),
    Index("blobs_by_name", "run_id", "kind", "name"),
)

inbox = Table(
    "inbox",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("guid", Text, nullable=False, unique=True),
    # Deliveries with one key are handled in order.
    Column("ordering_key", Text, nullable=False),
    Column("received_at", Float, nullable=False),
    # None once handled.
    Column("delivery", Text),
    Column("failures", Integer, nullable=False),
    _partial_index("inbox_waiting", column("delivery").is_not(None), "ordering_key", "id"),
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", RowId, primary_key=True),
    # The issue or pull request. Its replies are posted in order.
    Column("thread", Text, nullable=False),
    Column("reply", Text, nullable=False),
)

# Triggers refuse any change to a row.
audit = Table(
    "audit",
    metadata,
    Column("id", RowId, primary_key=True),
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
    Index("audit_by_run", "run_id"),
)

writes = Table(
    "writes",
    metadata,
    Column("scope", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("record", Text, nullable=False),
)

setups = Table(
    "setups",
    metadata,
    Column("repository", Text, primary_key=True),
    Column("manifests", Text, primary_key=True),
    Column("at", Float, nullable=False),
    Column("record", Text, nullable=False),
)

failing_tasks = Table(
    "failing_tasks",
    metadata,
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

processes = Table(
    "processes", metadata, Column("id", Text, primary_key=True), Column("beat", BigInteger, nullable=False)
)

# What the setup page registered, where several machines share the database. At most one row, whose
# secrets are encrypted.
app = Table(
    "app",
    metadata,
    Column("app_id", BigInteger, primary_key=True, autoincrement=False),
    Column("private_key", Text, nullable=False),
    Column("webhook_secret", Text, nullable=False),
    Column("public_url", Text, nullable=False),
    Column("client_id", Text),
    Column("client_secret", Text),
)

# Those who have signed in to the console, by GitHub's id.
people = Table(
    "people",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("record", Text, nullable=False),
)

# Browsers' sessions and personal tokens. Only a digest of each is kept.
passes = Table(
    "passes",
    metadata,
    Column("id", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("person", BigInteger, ForeignKey("people.id"), nullable=False),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("created_at", Float, nullable=False),
    Column("expires_at", Float, nullable=False),
    Column("used_at", Float),
)

repositories = Table(
    "repositories",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("installation", BigInteger, nullable=False),
    Column("name", Text, nullable=False),
    # When a schedule next fires.
    Column("due", Float),
    # None until its configuration has been read.
    Column("record", Text),
    Index("repositories_by_due", "due"),
)

outside_runs = Table(
    "outside_runs",
    metadata,
    Column("repository_id", BigInteger, primary_key=True, autoincrement=False),
    Column("trigger", Text, primary_key=True),
    Column("author", Text, nullable=False),
    Column("admitted_at", Float, nullable=False),
)

# What each installation has used of GitHub's limits. 0 is the App itself.
budgets = Table(
    "budgets",
    metadata,
    Column("installation", BigInteger, primary_key=True, autoincrement=False),
    Column("record", Text, nullable=False),
)

# How far the App's deliveries, or a waiting run's pull request, have been read. The latter has the run's id.
# Also when a repository was last said to have become private.
bookmarks = Table(
    "bookmarks",
    metadata,
    Column("name", Text, primary_key=True),
    Column("at", Float, nullable=False),
    Column("record", Text, nullable=False),
)

# Deliveries that GitHub lists as failed.
missed = Table(
    "missed",
    metadata,
    Column("guid", Text, primary_key=True),
    Column("attempt", BigInteger, nullable=False),
    Column("at", Float, nullable=False),
    Column("pending", Boolean, nullable=False),
)

checkpoints = Table(
    "checkpoints",
    metadata,
    Column("run_id", Text, ForeignKey("runs.id"), primary_key=True),
    Column("job", Text, primary_key=True),
    # Of all the run's notes.
    Column("notes_heard", Integer, nullable=False),
    Column("conversation", LargeBinary, nullable=False),
    Column("bundle", LargeBinary, nullable=False),
)
