"""Words a past fix as a task: the issue that it closed, or else its commit's message."""

import os
import re
from pathlib import Path

from flowkeeper.cli.revisions import CommittedChange
from flowkeeper.cli.trial.record import Task
from flowkeeper.engine.spec import Passage
from flowkeeper.git.source import Source, web_url
from flowkeeper.github.client import Client, GitHubError, Refused
from flowkeeper.github.models import Issue
from flowkeeper.settings import Settings
from flowkeeper.text.fix_claims import closed_issues
from flowkeeper.text.visible import visible_text

# GitHub ends the title of a squashed pull request with its number.
_SQUASHED = re.compile(r"\(#(\d{1,10})\)$")
_NAME = re.compile(r"\w[\w.-]*/(?!\.\.?$)[\w.-]+")


class NotOnGitHub(GitHubError):
    pass


class LinkedIssues:
    def __init__(self, settings: Settings, root: Path) -> None:
        self._site, self._client = settings.github_url, Client(settings)
        self._origin = web_url(Source.of_checkout(settings, root).url, self._site) or ""

    def task(self, change: CommittedChange, message: str, proof: str) -> Task:
        """An issue's comments are left out, since they often hold the fix."""
        passage = Passage(source="command", author="git", text=message or change.commit, trusted=True)
        task = Task(change=change, proof=proof, title=change.title, passage=passage)
        links = closed_issues(message) or [("", int(number)) for number in _SQUASHED.findall(change.title)]
        try:
            found = self._first_issue(links, self._origin)
        except GitHubError as error:
            remedy = " For a private repository, set GH_TOKEN." * isinstance(error, Refused)
            return task.model_copy(update={"issue_problem": f"{str(error).rstrip('.')}.{remedy}"})
        if not found:
            return task
        address, issue = found
        title = visible_text(issue.title)
        text = f"# {title}\n\n{visible_text(issue.body or '')}".strip()
        passage = Passage(source="issue", author=issue.author, text=text, trusted=False)
        return Task(change=change, proof=proof, title=title, passage=passage, issue=address)

    def _first_issue(
        self, links: list[tuple[str, int]], here: str, *, follows: bool = True
    ) -> tuple[str, Issue] | None:
        for place, number in links:
            name = self._name_of(place or here)
            token = os.environ.get("GH_TOKEN", "").strip() or os.environ.get("GITHUB_TOKEN", "").strip()
            issue = Issue.model_validate(self._client.send("GET", f"/repos/{name}/issues/{number}", token))
            if not issue.pull_request:
                return f"{self._site}/{name}/issues/{number}", issue
            # A pull request describes the fix, so only the issue that it closes will do.
            closed = closed_issues(issue.body or "") if follows else []
            if found := self._first_issue(closed, name, follows=False):
                return found
        return None

    def _name_of(self, place: str) -> str:
        name = place.removeprefix(f"{self._site}/").removesuffix(".git")
        if not (self._origin.startswith(f"{self._site}/") and _NAME.fullmatch(name)):
            raise NotOnGitHub(f"Its repository, or this checkout's remote, is not on {self._site}.")
        return name
