"""One delivery as something that somebody did: who, when, to which run, and how to answer them."""

from dataclasses import dataclass
from datetime import datetime

from flowkeeper.caching import cached_property
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.format import Language
from flowkeeper.engine.run import Run
from flowkeeper.github.client import GitHubError
from flowkeeper.github.repo import Repo
from flowkeeper.intake.deliveries import Delivery, Payload
from flowkeeper.publish.wording import body, render
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.runs.apply import Runs
from flowkeeper.runs.trigger import Trigger
from flowkeeper.scheduler.queues import Queue, Queues
from flowkeeper.schedules.timers import read_remote_config
from flowkeeper.settings import Settings
from flowkeeper.store import outbox, repositories
from flowkeeper.store.database import Database


def key_of(event: str, repository_id: int, made: int | str) -> str:
    return f"{event}-{repository_id}-{made}"


def known_config(database: Database, repo: Repo) -> RepoConfig:
    """As last learnt. It says cheaply whether an event can matter; a run reads the default branch."""
    with database.reading() as connection:
        installed = repositories.get(connection, repo.id)
    if installed and installed.record:
        return installed.record.config
    return read_remote_config(repo) or RepoConfig()


@dataclass(frozen=True)
class EventContext:
    settings: Settings
    runs: Runs
    queues: Queues
    remote: GitHubRemote
    delivery: Delivery
    secrets: list[str]

    @property
    def payload(self) -> Payload:
        return self.delivery.payload

    @property
    def repo(self) -> Repo:
        return self.remote.repo

    @cached_property
    def from_writer(self) -> bool:
        return self.repo.check_sender(self.payload.sender, self.payload.association)

    @cached_property
    def run(self) -> Run | None:
        payload = self.payload
        if not payload.run_id:
            return self.runs.about(payload.repository.id, payload.number) if payload.number else None
        stored = self.runs.get(payload.run_id)
        is_here = stored and stored.run.spec.subject.repository_id == payload.repository.id
        return stored.run if stored and is_here else None

    @property
    def busy_with(self) -> Run | None:
        """The run that keeps another from starting here, unless that one only judges."""
        run = self.run
        return run if run and not (run.ending or run.plan.judges_change) else None

    @cached_property
    def judgements(self) -> list[Run]:
        """The runs that only judge this pull request, newest first."""
        number = self.payload.number or (self.run.thread if self.run else 0)
        return self.runs.all_about(self.repo.id, number, judges=True) if number else []

    @property
    def judging(self) -> Run | None:
        return next((run for run in self.judgements if not run.ending), None)

    @property
    def review_thread(self) -> int | None:
        """For an inline comment. GitHub takes replies only to a thread's first."""
        comment = self.payload.comment
        return (comment.in_reply_to_id or comment.id) if comment and self.payload.pull_request else None

    @property
    def key(self) -> str:
        """Names the act rather than the delivery, where GitHub gives it an id."""
        made = self.payload.review or self.payload.comment
        return key_of(
            self.delivery.event, self.payload.repository.id, made.id if made else self.delivery.guid
        )

    @property
    def received(self) -> datetime:
        # GitHub's times are whole seconds, and a comment in a request's second must not seem the earlier.
        at = self.delivery.received_at
        return at.replace(microsecond=0) if self.payload.console_request else at

    @property
    def at(self) -> datetime:
        """GitHub's time for the act, where it gives one."""
        payload, received = self.payload, self.received
        if payload.review:
            return payload.review.submitted_at or received
        if payload.comment:
            return payload.comment.created_at
        if payload.subject and payload.subject.updated_at:
            return payload.subject.updated_at
        return max(received, self.run.now) if self.run else received

    @cached_property
    def trigger(self) -> Trigger:
        payload = self.payload
        comment = payload.comment.id if payload.comment and payload.issue else None
        where = self.remote, payload.repository, payload.installation.id
        inline = payload.comment if payload.pull_request else None
        return Trigger(*where, payload.sender.login, self.at, comment, inline=inline, pull=payload.number)

    @cached_property
    def known_config(self) -> RepoConfig:
        return known_config(self.runs.database, self.repo)

    @cached_property
    def language(self) -> Language:
        if self.run and not self.run.ending:
            return self.run.spec.config.language
        try:
            return self.known_config.language
        except GitHubError:
            return "en"

    def say(self, reply: str, *values: object) -> None:
        """With a macro of replies.md. Only for a writer is the language looked up."""
        if self.from_writer:
            self.reply(render("replies", reply, *values, language=self.language))

    def reply(self, text: str) -> None:
        """It goes into the outbox, so neither this command nor the next waits for GitHub to take it."""
        repo, number = self.repo, self.payload.number or (self.run.thread if self.run else 0)
        if number and self.from_writer:
            text = render("replies", "to", self.payload.sender.login, text)
            reply = outbox.Reply(
                key=self.key,
                installation=repo.installation,
                repository_id=repo.id,
                repository=repo.name,
                number=number,
                review_thread=self.review_thread,
                body=body(text, self.secrets, self.language),
            )
            with self.runs.database.writing() as connection:
                outbox.add(connection, reply)
                self.queues.put(connection, Queue.REPLIES, reply.thread)
