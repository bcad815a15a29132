"""The files that `flowkeeper init` writes."""

import json
import re
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import yaml

from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.git.checkout import ask
from flowkeeper.toolchains.commands import as_typed

PLACEHOLDER = f"OWNER/REPOSITORY/action@{'0' * 40}"
_GITHUB = re.compile(r"(?:https|ssh)://(?:[^/@]+@)?github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?/?")

_DISPATCHED = """\
# Your Flowkeeper server starts this workflow to run a stage. It needs no secret.
name: Flowkeeper
run-name: Flowkeeper ${{{{ inputs.job }}}}

on:
  workflow_dispatch:
    inputs:
      job:
        description: The id that the server gave this job
        required: true
        type: string

permissions: {{}}

concurrency:
  group: flowkeeper-${{{{ inputs.job }}}}

jobs:
  stage:
    name: Stage
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    permissions:
      contents: read
      id-token: write # Proves to the server which job this is.
    # The sandbox can't reach this branch's caches. On github.com, this line also keeps every other
    # step from writing them. It is left off because actionlint 1.7 rejects the key.
    # cache-mode: read
{own}
      - uses: {action}
        with:
          server: {server}
          job: ${{{{ inputs.job }}}}
"""

_REVIEW = """\
# Reviews each pull request, with a model's key from this repository's secrets.
name: Flowkeeper

on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review]

permissions: {{}}

concurrency:
  group: flowkeeper-${{{{ github.event.pull_request.number }}}}
  cancel-in-progress: true

jobs:
  review:
    name: Review
    # Pull requests from forks and from Dependabot are not given the secret.
    if: >-
      !github.event.pull_request.draft
      && github.event.pull_request.head.repo.full_name == github.repository
      && github.event.pull_request.user.login != 'dependabot[bot]'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read # With `write`, the review also resolves its threads that are mended.
      pull-requests: write # Posts the review as a comment.
{own}
      - uses: {action}
        with:
          flow: review
        env:
          {key}: ${{{{ secrets.{key} }}}}
"""

_OWN = """\
    # Services that the tests need go here, under `services`. The sandbox reaches their ports.
    steps:
      # Steps that install your toolchain go here, and the sandbox sees what they add to PATH.
      # Flowkeeper fetches the code itself. If a step needs a checkout, set `persist-credentials: false`."""


def workflow(action: str, server: str | None = None, key: str = "ANTHROPIC_API_KEY") -> str:
    """With a server, the workflow that it dispatches. With none, a review of each pull request."""
    if server:
        return _DISPATCHED.format(own=_OWN, action=action, server=json.dumps(server))
    return _REVIEW.format(own=_OWN, action=action, key=key)


def config(toolchain: Toolchain, *, in_actions: bool) -> str:
    found = {"setup": list(map(as_typed, toolchain.setup)), "test": toolchain.test, "env": toolchain.env}
    values = {key: value for key, value in found.items() if value}
    values |= {"runsOn": "actions"} if in_actions else {}
    parts = [
        f"# Detected: {toolchain.detected}.\n" if toolchain.detected else "",
        yaml.safe_dump(values, sort_keys=False, width=10_000, allow_unicode=True) if values else "",
        "" if toolchain.test else "# No tests were found. Give their command:\n# test: make test\n",
        "# Commands that must pass too, and commands that tidy an agent's change:\n",
        "# checks: [make lint]\n# format: [make format]\n",
    ]
    return "".join(parts)


def installed_action() -> str | None:
    """The Action at the commit that this program was installed from, if that was on GitHub."""
    source = json.loads(distribution("flowkeeper").read_text("direct_url.json") or "{}")
    url, commit = source.get("url", ""), source.get("vcs_info", {}).get("commit_id")
    if url.startswith("file:") and source.get("dir_info", {}).get("editable"):
        url, commit = _clone_source(url2pathname(urlsplit(url).path))
    found = _GITHUB.fullmatch(url)
    return f"{found[1]}/action@{commit}" if found and commit else None


def _clone_source(folder: str) -> tuple[str, str]:
    """A clone's origin, and the last commit that the two share: GitHub lacks any later one."""
    git = partial(ask, Path(folder), "--git-dir=.git")
    url = re.sub(r"^git@github\.com:", "ssh://github.com/", git("config", "remote.origin.url"))
    return url, git("merge-base", "HEAD", "@{upstream}") or git("merge-base", "HEAD", "origin/HEAD")
