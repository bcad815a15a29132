"""One firing of a schedule: an issue, and a run on it. A repeat finds what the first try made."""

from dataclasses import dataclass
from datetime import UTC, datetime

import structlog

from flowkeeper.definitions.automation import Schedule
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.engine.decide import start
from flowkeeper.github.client import Refused
from flowkeeper.github.models import Identified, Issue, Repository
from flowkeeper.github.repo import ignoring
from flowkeeper.publish.once import comment_once, create_once, digest, find_marked, marked
from flowkeeper.publish.wording import body, render
from flowkeeper.service.charters import CannotStart, new_run_id
from flowkeeper.service.github_home import GitHubHome
from flowkeeper.service.runs import AlreadyActive, Runs
from flowkeeper.service.staffing import check_model
from flowkeeper.service.starting import Starter, app_as_sender, audience, command_for, mentioning
from flowkeeper.settings import Settings
from flowkeeper.store import history
from flowkeeper.store.writes import Writes, Written

log = structlog.get_logger()


@dataclass(frozen=True)
class Firing:
    settings: Settings
    runs: Runs
    home: GitHubHome
    installation: int
    secrets: list[str]
    config: RepoConfig
    name: str
    due: datetime

    @property
    def schedule(self) -> Schedule:
        return self.config.schedules[self.name]

    def fire(self, stalled: int | None) -> int | None:
        """Takes and returns the issue on which a run could not start. It is used again while open."""
        if self.runs.was_triggered(self._trigger):
            return None
        if self.schedule.cron and self._is_last_run_active():
            log.info(
                "the schedule's last run is still active", repository=self.home.repo.name, name=self.name
            )
            return stalled
        try:
            issue = self._left_open(stalled) or self._open_issue()
            stalled = issue.number
            return None if issue.state != "open" or self._start(issue) else stalled
        except Refused as refused:
            # The repository may have its issues turned off.
            log.warning(
                "schedule refused", repository=self.home.repo.name, name=self.name, error=str(refused)
            )
            return stalled

    @property
    def _series(self) -> str:
        return f"schedule:{self.home.repo.id}:{self.name}:"

    @property
    def _trigger(self) -> str:
        return f"{self._series}{self.due.timestamp():.0f}"

    def _is_last_run_active(self) -> bool:
        with self.runs.database.reading() as connection:
            return history.has_active(connection, self.home.repo.id, self._series)

    def _left_open(self, number: int | None) -> Issue | None:
        if number:
            with ignoring(404, 410):
                issue = self.home.repo.issue(number)
                return issue if issue.state == "open" else None
        return None

    def _open_issue(self) -> Issue:
        repo, writes = self.home.repo, Writes(self.runs.database, self._trigger)
        if number := writes.get("issue").id:
            return repo.issue(number)
        text = self._body("scheduled_issue", self.name, self.schedule)
        issue, _ = create_once(
            repo,
            writes,
            "issue",
            lambda: repo.open_issue(self._title, marked(writes, "issue", text)),
            lambda: find_marked(repo, writes, "issue", repo.own_issues()),
        )
        writes.put("issue", Written(id=issue.number))
        return issue

    @property
    def _title(self) -> str:
        return " ".join(self.schedule.title.split()) or self.name

    def _start(self, issue: Issue) -> bool:
        repo = self.home.repo
        payload = app_as_sender(
            repo, Repository.model_validate(repo.send("GET", "")), Identified(id=self.installation)
        )
        starter = Starter(self.settings, self.home, payload, datetime.now(UTC).replace(microsecond=0))
        # The task is the configuration's, whatever an issue that is used again has come to say.
        bare = issue.model_copy(update={"title": self._title, "body": None})
        try:
            charter, _ = starter.prepare(bare, command_for(self.schedule, self.schedule.base), None)
            check_model(self.settings, charter)
            self.runs.add(start(new_run_id(), mentioning(charter, self.schedule)), self._trigger)
            return True
        except CannotStart as refusal:
            self._explain(issue, refusal.reply, *refusal.values)
        except DefinitionError as error:
            self._explain(issue, "broken_definition", str(error))
        except AlreadyActive as clash:
            self._explain(issue, "already_active", clash.other.charter.flow.name)
        return False

    def _explain(self, issue: Issue, reply: str, *values: object) -> None:
        """Each reason is given once on an issue."""
        repo, writes = self.home.repo, Writes(self.runs.database, f"{self._series}#{issue.number}")
        whom = audience(self.config, repo.name, self.schedule)
        reason = render("replies", reply, *values, language=self.config.language)
        text = self._body("stalled", whom, reason, bool(self.schedule.cron))
        comment_once(repo, writes, digest(reason), issue.number, text)

    def _body(self, macro: str, *values: object) -> str:
        language = self.config.language
        return body(render("automation", macro, *values, language=language), self.secrets, language)
