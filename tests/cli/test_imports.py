import subprocess
import sys

SLOW = {"alembic", "anthropic", "boto3", "dbos", "fastapi", "github", "jwt", "openai", "pydantic_ai"}


def test_a_local_run_starts_without_the_slow_libraries():
    script = "import sys, flowkeeper.cli.main, flowkeeper.cli.local_proof; print(*sys.modules)"

    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())

    assert "flowkeeper.jobs.worker" in loaded and not loaded & SLOW
