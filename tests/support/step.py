"""A playground repository whose workflow has the Action's step, and a scripted model for it."""

import json
import os
import re
from contextlib import contextmanager
from dataclasses import dataclass

import yaml

from flowkeeper.action.workflows import PLACEHOLDER
from flowkeeper.playground.github import Playground
from flowkeeper.playground.model import ScriptedModel
from flowkeeper.playground.server import serve_in_thread
from tests.support import shop
from tests.support.conversation import PRICED_MODEL, ROLES, Agents
from tests.support.forking import Forked

WRITE = {"contents": "write", "issues": "write", "pull-requests": "write"}
EVENTS = [
    "push",
    "issues",
    "issue_comment",
    "pull_request",
    "pull_request_review_comment",
    "workflow_dispatch",
]
PASS = "Nothing blocks this.\n\nVERDICT: PASS"
FAIL = "- **Blocking**, `shop.py:2`: an empty cart divides by zero.\n\nVERDICT: FAIL"
HOSTILE = (
    "::error::forged\n \t::set-output name=status::forged\nx\r::add-mask::forged\n"
    "\u200b::warning::forged\ntext ##[error]forged\n##[set-output name=branch;]forged\n"
    "::stop-commands::forged"
)


@dataclass
class Ended:
    code: int
    log: str
    summary: str
    outputs: dict[str, str]


class Shop:
    def __init__(self, folder, hub, model, url):
        self.folder, self.hub, self.model, self.agents = folder, hub, model, Agents()
        self.env = model.environment(url) | {"FLOWKEEPER_MODEL": PRICED_MODEL}
        model.script = self.agents

    def create(self, files=None, permissions=WRITE, project=shop.FILES, **inputs):
        env = self.env | {"ANTHROPIC_API_KEY": "${{ secrets.KEY }}"}
        steps = [{"id": "flow", "uses": PLACEHOLDER, "with": inputs, "env": env}]
        job = {"runs-on": "ubuntu-24.04", "permissions": permissions, "steps": steps}
        workflow = yaml.safe_dump({"on": EVENTS, "jobs": {"flow": job}})
        files = project | {".github/workflows/step.yml": workflow} | (files or {})
        self.repo = self.hub.create_repo("team/shop", files, roles=ROLES)
        return self.repo

    def reviews(self, text, **work):
        """The auditor agrees with the reviewer."""
        self.agents.plan("review", say=text)
        self.agents.plan("audit", say=text, **work)

    def propose(self, files, **options):
        self.repo.commit("change", files)
        return self.repo.open_pull("change", title="Count the first price", **options)

    def job(self, event, payload, *, by="maintainer", **inputs):
        """A new job's folder, and the variables that action.yml gives the step there."""
        run = self.repo.trigger("step.yml", event, payload or {}, by=by)
        folder = self.folder / str(run.id)
        folder.mkdir()
        files = {name: folder / name for name in ("EVENT_PATH", "OUTPUT", "STEP_SUMMARY")}
        for name, path in files.items():
            path.write_text(json.dumps(run.cause.payload) if name == "EVENT_PATH" else "")
        runner = run.environment() | {f"GITHUB_{name}": str(path) for name, path in files.items()}
        inputs = {"token": runner.pop("GITHUB_TOKEN"), "services": "null", **inputs}
        runner |= {f"FLOWKEEPER_ACTION_{name.upper()}": value for name, value in inputs.items()}
        runner |= {"PATH": os.environ["PATH"], "HOME": str(folder), "RUNNER_TEMP": str(folder)}
        return folder, runner

    def step(self, event="push", payload=None, *, env=None, **inputs):
        """Runs `flowkeeper action` as action.yml does."""
        folder, runner = self.job(event, payload, **inputs)
        streams = dict.fromkeys(("stdout", "stderr"), folder / "log")
        code = Forked(["action"], runner | self.env | (env or {}), folder, **streams).wait(240)
        log = (folder / "log").read_bytes().decode()
        assert not re.search(r'File ".*/flowkeeper/', log), log
        outputs = dict(line.split("=", 1) for line in (folder / "OUTPUT").read_text().splitlines())
        return Ended(code, log, (folder / "STEP_SUMMARY").read_text(), outputs)


@contextmanager
def open_shop(folder):
    model = ScriptedModel(None)
    with Playground(folder / "github").running() as hub, serve_in_thread(model.app) as url:
        yield Shop(folder, hub, model, url)
