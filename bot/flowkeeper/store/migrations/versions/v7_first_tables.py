"""The schema of the first release, which numbered it 7."""

from alembic import op
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Text,
    column,
    false,
    true,
)

revision = "7"
down_revision = None

RowId = BigInteger().with_variant(Integer, "sqlite")
COUNTS = ["calls", "input_tokens", "cached_tokens", "output_tokens", "unpriced", "runs", "proven", "merged"]
AMOUNTS = ["cost", "agent_seconds", "check_seconds", "waited_seconds"]
REFUSAL = "'The audit trail can only be added to.'"


def upgrade() -> None:
    _add_runs()
    _add_what_runs_hold()
    _add_queues()
    _add_github()
    _add_console()
    _add_audit()


def _add_runs() -> None:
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
        Column("ending", Text),
        Column("due", Boolean, nullable=False, server_default=false()),
        Column("updated_at", Float, nullable=False, server_default="0"),
        Column("publish_failures", Integer, nullable=False, server_default="0"),
        Column("status", Text, nullable=False, server_default="running"),
        Column("cost", Float, nullable=False, server_default="0"),
        Column("installation", BigInteger),
        Column("follows", Text),
        Column("flow", Text, nullable=False, server_default=""),
        Column("phase", Text, nullable=False, server_default="finished"),
        Column("failed", Boolean, nullable=False, server_default=false()),
        Column("proven", Boolean, nullable=False, server_default=false()),
        Column("merged", Boolean, nullable=False, server_default=false()),
        Index("runs_by_number", "repository_id", "number"),
        Index("runs_by_pull", "repository_id", "pull"),
        Index("runs_by_ci_commit", "ci_commit"),
    )
    # One by one, since between two equal indexes SQLite chooses by their order.
    op.create_index("runs_by_status", "runs", ["status", "cost"])
    op.create_index("runs_by_follows", "runs", ["follows"])
    op.create_index("runs_by_phase", "runs", ["repository_id", "phase", "created_at", "id"])
    op.create_index("runs_by_flow", "runs", ["repository_id", "flow", "phase", "created_at", "id"])
    op.create_index("runs_by_failure", "runs", ["repository_id", "failed", "created_at", "id"])
    op.create_index(
        "runs_by_flow_and_failure", "runs", ["repository_id", "flow", "failed", "created_at", "id"]
    )
    op.create_index("runs_by_age", "runs", ["active", "created_at"])
    for name, columns, condition in [
        ("runs_due", ["created_at"], column("due", Boolean) == true()),
        ("runs_unpublished", ["id"], column("version") != column("published_version")),
    ]:
        op.create_index(name, "runs", columns, sqlite_where=condition, postgresql_where=condition)


def _add_what_runs_hold() -> None:
    op.create_table(
        "claims",
        Column("run_id", Text, ForeignKey("runs.id"), primary_key=True),
        Column("job", Text, primary_key=True),
        Column("fence", Integer, nullable=False),
        Column("installation", BigInteger, nullable=False),
        Column("updated_at", Float, nullable=False),
        Column("usage", Text, nullable=False),
        Column("cost", Float, nullable=False),
        Column("stint", Text),
        Index("claims_by_day", "installation", "updated_at"),
    )
    op.create_table(
        "dispatches",
        Column("id", Text, primary_key=True),
        Column("run_id", Text, ForeignKey("runs.id"), nullable=False),
        Column("workflow_run", BigInteger),
        Column("record", Text, nullable=False),
    )
    op.create_table(
        "blobs",
        Column("id", RowId, primary_key=True),
        Column("run_id", Text, ForeignKey("runs.id"), nullable=False),
        Column("kind", Text, nullable=False),
        Column("name", Text, nullable=False),
        Column("content", LargeBinary, nullable=False),
        Index("blobs_by_name", "run_id", "kind", "name"),
    )
    op.create_table(
        "checkpoints",
        Column("run_id", Text, ForeignKey("runs.id"), primary_key=True),
        Column("job", Text, primary_key=True),
        Column("notes_heard", Integer, nullable=False),
        Column("conversation", LargeBinary, nullable=False),
        Column("bundle", LargeBinary, nullable=False),
    )


def _add_queues() -> None:
    op.create_table(
        "inbox",
        Column("id", RowId, primary_key=True),
        Column("guid", Text, nullable=False, unique=True),
        Column("lane", Text, nullable=False),
        Column("received_at", Float, nullable=False),
        Column("delivery", Text),
        Column("failures", Integer, nullable=False),
        Index("inbox_by_lane", "lane"),
    )
    op.create_table(
        "turns",
        Column("id", RowId, primary_key=True),
        Column("run_id", Text, ForeignKey("runs.id"), nullable=False),
        Column("job", Text, nullable=False),
        Column("repository_id", BigInteger, nullable=False),
        Column("repository_limit", BigInteger),
        Column("rotation", BigInteger, nullable=False),
        Column("process", Text),
        Column("place", Integer),
        Column("changed_at", Float, nullable=False),
        Column("hurried_at", Float),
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


def _add_github() -> None:
    op.create_table(
        "app",
        Column("app_id", BigInteger, primary_key=True, autoincrement=False),
        Column("private_key", Text, nullable=False),
        Column("webhook_secret", Text, nullable=False),
        Column("public_url", Text, nullable=False),
        Column("client_id", Text),
        Column("client_secret", Text),
    )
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
    op.create_table(
        "writes",
        Column("scope", Text, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("record", Text, nullable=False),
    )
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


def _add_console() -> None:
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
    op.create_table(
        "ledger",
        Column("month", Text, primary_key=True),
        Column("repository_id", BigInteger, primary_key=True),
        Column("dimension", Text, primary_key=True),
        Column("name", Text, primary_key=True),
        *(Column(name, BigInteger, nullable=False) for name in COUNTS),
        *(Column(name, Float, nullable=False) for name in AMOUNTS),
        Index("ledger_by_name", "dimension", "repository_id", "name"),
    )
    op.create_table(
        "awaited",
        Column("who", Text, primary_key=True),
        Column("run_id", Text, ForeignKey("runs.id"), primary_key=True),
        Column("kind", Text, nullable=False),
        Column("repository_id", BigInteger, nullable=False),
        Column("flow", Text, nullable=False),
        Column("created_at", Float, nullable=False),
        Index("awaited_by_run", "run_id"),
        Index("awaited_by_kind", "kind", "who"),
        Index("awaited_by_age", "who", "repository_id", "created_at", "run_id", "flow"),
    )


def _add_audit() -> None:
    op.create_table(
        "audit",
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
    if op.get_bind().dialect.name == "sqlite":
        for change in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER audit_no_{change} BEFORE {change} ON audit"
                f" BEGIN SELECT RAISE(ABORT, {REFUSAL}); END"
            )
        return
    op.execute(
        "CREATE OR REPLACE FUNCTION flowkeeper_keep_audit() RETURNS trigger LANGUAGE plpgsql"
        f" AS $$ BEGIN RAISE EXCEPTION {REFUSAL}; END $$"
    )
    op.execute(
        "CREATE TRIGGER audit_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON audit"
        " EXECUTE FUNCTION flowkeeper_keep_audit()"
    )
