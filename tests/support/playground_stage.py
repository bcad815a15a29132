"""A running playground with one repository and one App, for the playground's own tests."""

import hmac
import json
import subprocess
import time
from contextlib import contextmanager

import httpx
import jwt
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from flowkeeper.playground.github import Playground
from flowkeeper.playground.github.bare import git_environment
from flowkeeper.playground.server import serve_in_thread
from tests.support.openapi import OpenApiChecker

PERMISSIONS = dict.fromkeys(("contents", "issues", "pull_requests", "checks", "actions"), "write") | {
    "statuses": "read",
    "repository_advisories": "write",
}
EVENTS = [
    "issues",
    "issue_comment",
    "pull_request",
    "pull_request_review",
    "pull_request_review_comment",
    "workflow_run",
    "status",
]
FILES = {"README.md": "# Shop\n", "cart.py": "def total(prices):\n    return sum(prices[1:])\n"}
FIX = {"cart.py": "def total(prices):\n    return sum(prices)\n"}
WORKFLOW = """\
name: Stage
run-name: Stage ${{ inputs.id }}
on:
  workflow_dispatch:
    inputs:
      id: {required: true}
      speed: {default: slow}
  pull_request:
permissions: {contents: read}
jobs:
  work:
    permissions: {contents: write, pull-requests: write, id-token: write}
  plain: {}
"""
WORKFLOWS = {".github/workflows/stage.yml": WORKFLOW}
SHOP = "/repos/acme/shop"


class Stage:
    def __init__(self, hub, client, receiver_url, received):
        self.hub, self.client, self.receiver_url, self.received = hub, client, receiver_url, received
        self.checker = OpenApiChecker.attach(hub)
        self.repo = hub.create_repo("acme/shop", FILES, roles={"triager": "triage", "lead": "maintain"})
        self.app = hub.register_app(f"{receiver_url}/webhook", PERMISSIONS, EVENTS)
        self.installation = hub.install(self.app, self.repo)
        self.token = self.installation.mint().text
        self._read = 0

    def jwt(self, key=None, **claims):
        now = int(time.time())
        usual = {"iss": str(self.app.id), "iat": now - 60, "exp": now + 540}
        return jwt.encode(usual | claims, key or self.app.key, "RS256")

    def call(self, method, path, body=None, *, status=None, token=None):
        """The reply, which must have `status`, or else any status of success."""
        headers = {"Authorization": f"Bearer {token or self.token}"}
        reply = self.client.request(method, self.hub.api_url + path, json=body, headers=headers)
        assert reply.status_code == status if status else reply.is_success, reply.text
        return reply.json() if reply.content else None

    def open_pull(self, branch="fix", **options):
        self.repo.commit(branch, FIX)
        return self.repo.open_pull(branch, **{"by": self.app.login, **options})

    def events(self):
        """The (name, payload) of each webhook received since the last call, its signature checked."""
        self.hub.webhooks.wait()
        fresh, self._read = self.received[self._read :], len(self.received)
        events = []
        for headers, body in fresh:
            digest = hmac.new(self.app.webhook_secret.encode(), body, "sha256").hexdigest()
            assert headers["x-hub-signature-256"] == f"sha256={digest}"
            payload = json.loads(body)
            events.append(
                (".".join(filter(None, [headers["x-github-event"], payload.get("action")])), payload)
            )
        return events

    def event_names(self):
        return [name for name, _ in self.events()]

    def remote(self, token=None, repo=None):
        return (repo or self.repo).clone_url.replace("://", f"://x-access-token:{token or self.token}@")


def git(folder, *arguments, check=True):
    identity = ["-c", "user.name=bot", "-c", "user.email=bot@example.invalid"]
    environment = git_environment(GIT_TERMINAL_PROMPT="0")
    command = ["git", *identity, *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=check)


@contextmanager
def staged(folder, **options):
    received = []

    async def receive(request):
        received.append((request.headers, await request.body()))
        return Response(status_code=202)

    async def landing(request):
        return Response("Landed")

    receiver = Starlette(routes=[Route("/webhook", receive, methods=["POST"]), Route("/{page}", landing)])
    with (
        serve_in_thread(receiver) as receiver_url,
        Playground(folder / "hub", **options).running() as hub,
        httpx.Client(trust_env=False) as client,
    ):
        stage = Stage(hub, client, receiver_url, received)
        assert stage.event_names() == ["ping", "installation.created"]
        yield stage
        assert not stage.checker.violations, "\n".join(stage.checker.violations)
