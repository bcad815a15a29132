"""One firing of a schedule: an issue, and a run on it. A repeat finds what the first try made."""

from dataclasses import dataclass
from datetime import UTC, datetime

import structlog

from flowkeeper.definitions.automation import Schedule
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.github.client import Refused
from flowkeeper.github.models import Issue, User
from flowkeeper.github.repo import ignoring
from flowkeeper.publish.idempotent import comment_once, digest, issue_once
from flowkeeper.publish.wording import body, render
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.runs.apply import Runs
from flowkeeper.runs.refusals import REFUSALS, CannotStart, reply_to
from flowkeeper.runs.start import prepare_run
from flowkeeper.runs.trigger import Trigger, audience, command_for, mentioning
from flowkeeper.settings import Settings
from flowkeeper.store import history, repositories, runs
from flowkeeper.store.writes import Writes

log = structlog.get_logger()


@dataclass(frozen=True)
class ScheduledStart:
    settings: Settings
    runs: Runs
    remote: GitHubRemote
    installation: int
    secrets: list[str]
    config: RepoConfig
    name: str
    due: datetime
    # Whoever asked for it in the console. They are the run's starter.
    asker: User | None = None
    by_token: bool = False

    @property
    def schedule(self) -> Schedule:
        return self.config.schedules[self.name]

    def fire_and_record(self, stalled: int | None) -> int | None:
        stalled = self.fire(stalled)
        with self.runs.database.reading() as connection:
            run_id = runs.started_by(connection, self.trigger)
        with repositories.changing(self.runs.database, self.remote.repo.id) as record:
            if timer := record.timers.get(self.name):
                timer.stalled, timer.last_run = stalled, run_id or timer.last_run
        return stalled

    def fire(self, stalled: int | None) -> int | None:
        """Takes and returns the issue on which a run could not start. It is used again while open."""
        if self.runs.was_triggered(self.trigger):
            return None
        if self.schedule.cron and self.is_last_run_active():
            log.info(
                "the schedule's last run is still active", repository=self.remote.repo.name, name=self.name
            )
            return stalled
        try:
            issue = self._left_open(stalled) or self._open_issue()
            stalled = issue.number
            return None if issue.state != "open" or self._start(issue) else stalled
        except Refused as refused:
            # The repository may have its issues turned off.
            log.warning(
                "schedule refused", repository=self.remote.repo.name, name=self.name, error=str(refused)
            )
            return stalled

    @property
    def _series(self) -> str:
        return f"schedule:{self.remote.repo.id}:{self.name}:"

    @property
    def trigger(self) -> str:
        return f"{self._series}{self.due.timestamp():.0f}"

    def is_last_run_active(self) -> bool:
        with self.runs.database.reading() as connection:
            return history.has_active(connection, self.remote.repo.id, self._series)

    def _left_open(self, number: int | None) -> Issue | None:
        if number:
            with ignoring(404, 410):
                issue = self.remote.repo.issue(number)
                return issue if issue.state == "open" else None
        return None

    def _open_issue(self) -> Issue:
        language = self.config.language
        text = render("automation", "scheduled_issue", self.name, self.schedule, language=language)
        if self.asker:
            text += "\n\n" + render("replies", "fired_by", self.asker.login, self.by_token, language=language)
        writes = Writes(self.runs.database, self.trigger)
        return issue_once(self.remote.repo, writes, "issue", self._title, body(text, self.secrets, language))

    @property
    def _title(self) -> str:
        return " ".join(self.schedule.title.split()) or self.name

    def _start(self, issue: Issue) -> bool:
        repo = self.remote.repo
        repository, now = repo.info(), datetime.now(UTC)
        sender = self.asker.login if self.asker else repo.app.login
        trigger = Trigger(self.remote, repository, self.installation, sender, now.replace(microsecond=0))
        # The task is the configuration's, whatever an issue that is used again has come to say.
        bare = issue.model_copy(update={"title": self._title, "body": None})
        try:
            request = trigger.on_issue(bare, command_for(self.schedule, self.schedule.base))
            spec = prepare_run(self.settings, self.remote, request)
            # It may have been asked for in the console while this firing fetched, or the other way round.
            if (self.schedule.cron or self.asker) and self.is_last_run_active():
                raise CannotStart("schedule_active", self.name)
            spec = mentioning(spec, self.schedule, [self.asker.login] if self.asker else [])
            self.runs.start(spec, self.trigger)
            return True
        except REFUSALS as refusal:
            self._explain(issue, *reply_to(refusal))
        return False

    def _explain(self, issue: Issue, reply: str, *values: object) -> None:
        """Each reason is given once on an issue."""
        repo, writes = self.remote.repo, Writes(self.runs.database, f"{self._series}#{issue.number}")
        whom = audience(self.config, repo.name, self.schedule)
        language = self.config.language
        reason = render("replies", reply, *values, language=language)
        text = render("automation", "stalled", whom, reason, bool(self.schedule.cron), language=language)
        comment_once(repo, writes, digest(reason), issue.number, body(text, self.secrets, language))
