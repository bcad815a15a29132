"""The real `flowkeeper serve`, as a process of its own, pointed at a playground."""

import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import httpx

from flowkeeper.playground.github import Playground

# A developer's own App, settings and model keys must not leak into a playground run.
OWN_VARIABLES = re.compile(
    r"(FLOWKEEPER|ANTHROPIC|CLAUDE|OPENAI|OPENROUTER|OLLAMA|GEMINI|GOOGLE|CLOUDSDK|AWS|AZURE|IDENTITY)_"
)
_START_SECONDS = 120


class ServiceFailed(Exception):
    pass


class ServiceProcess:
    def __init__(
        self,
        hub: Playground,
        folder: Path,
        permissions: Mapping[str, str],
        events: Iterable[str],
        environment: Mapping[str, str],
    ) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url, self.data_dir, self.log = (
            f"http://127.0.0.1:{port}",
            folder / "data",
            folder / "service.log",
        )
        self.app = hub.register_app(f"{self.url}/webhook", permissions, events)
        public_url = environment.get("FLOWKEEPER_PUBLIC_URL", self.url)
        self.app.callback_urls = [f"{public_url}/sign-in/callback"]
        self.environment = {
            **{name: value for name, value in os.environ.items() if not OWN_VARIABLES.match(name)},
            "no_proxy": f"127.0.0.1,{os.environ.get('no_proxy', os.environ.get('NO_PROXY', ''))}",
            "FLOWKEEPER_APP_ID": str(self.app.id),
            "FLOWKEEPER_PRIVATE_KEY": self.app.pem,
            "FLOWKEEPER_WEBHOOK_SECRET": self.app.webhook_secret,
            "FLOWKEEPER_CLIENT_ID": self.app.client_id,
            "FLOWKEEPER_CLIENT_SECRET": self.app.client_secret,
            "FLOWKEEPER_ALLOWED_OWNERS": "*",
            "FLOWKEEPER_GITHUB_URL": hub.url,
            "FLOWKEEPER_GITHUB_API_URL": hub.api_url,
            "FLOWKEEPER_PORT": str(port),
            "FLOWKEEPER_DATA_DIR": str(self.data_dir),
            **environment,
        }
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def pid(self) -> int:
        assert self._process
        return self._process.pid

    def launch(self, *arguments: str, **variables: str) -> "subprocess.Popen[bytes]":
        """Any command of Flowkeeper's, with the service's settings and log."""
        with self.log.open("ab") as log:
            return subprocess.Popen(
                [sys.executable, "-u", "-m", "flowkeeper", *arguments],
                env=self.environment | variables,
                cwd=self.log.parent,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def start(self) -> None:
        self._process = self.launch("serve")
        deadline = time.monotonic() + _START_SECONDS
        while self.is_running and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if httpx.get(f"{self.url}/healthz", timeout=_START_SECONDS, trust_env=False).is_success:
                    return
                break
            time.sleep(0.05)
        self.kill()
        raise ServiceFailed(self.log.read_text())

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
