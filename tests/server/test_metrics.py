import os
import socket
import subprocess
import sys
from contextlib import suppress

import httpx
import pytest
from prometheus_client import REGISTRY
from starlette.responses import JSONResponse

from flowkeeper.github.client import Client, GitHubError
from flowkeeper.playground.server import serve_in_thread
from flowkeeper.settings import Settings
from tests.support import databases


@pytest.mark.parametrize(("status", "remaining"), [(200, 4999), (403, 0)])
def test_the_quota_is_read_from_every_answer(status, remaining):
    headers = {"X-RateLimit-Remaining": str(remaining), "X-RateLimit-Resource": "graphql"}
    with serve_in_thread(JSONResponse({}, status, headers)) as url, suppress(GitHubError):
        Client(Settings(github_api_url=url)).request("GET", "/rate_limit", None, installation=status)

    labels = {"installation": str(status), "resource": "graphql"}
    assert REGISTRY.get_sample_value("flowkeeper_github_quota_remaining", labels) == remaining


def test_a_worker_answers_on_its_own_port(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with databases.fresh(tmp_path, "postgresql") as url:
        settings = {"DATABASE_URL": url, "DATA_DIR": tmp_path, "WORKER_PORT": port, "WORKERS": 0}
        settings["ENCRYPTION_KEY"] = "0123456789abcdef" * 2
        environment = os.environ | {f"FLOWKEEPER_{name}": str(value) for name, value in settings.items()}
        command = [sys.executable, "-u", "-m", "flowkeeper", "worker"]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as worker:
            try:
                assert b"no GitHub App yet" in worker.stdout.readline()
                with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client:
                    alive, ready, metrics = map(client.get, ("/healthz", "/readyz", "/metrics"))
            finally:
                worker.kill()

    assert (alive.status_code, ready.status_code) == (200, 503)
    assert "flowkeeper_database_up 1.0" in metrics.text
