"""Deliveries and firings against the playground, with no worker behind them."""

import json
from datetime import UTC, datetime
from functools import partial
from unittest.mock import Mock

import pytest

from flowkeeper.engine.jobs import Blocked
from flowkeeper.git.repository import Repository
from flowkeeper.github.app import App
from flowkeeper.github.client import Throttled
from flowkeeper.github.credentials import Credentials
from flowkeeper.github.rate_limits import CREATIONS, RateUsage
from flowkeeper.github.repo import Repo
from flowkeeper.github.throttle import Throttle
from flowkeeper.handlers import router
from flowkeeper.handlers.context import EventContext
from flowkeeper.handlers.validation import validate_pull
from flowkeeper.intake.deliveries import Delivery, read_payload
from flowkeeper.publish.replies import post_replies
from flowkeeper.publish.view import Links, View
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.remotes.job_token import JobRemote
from flowkeeper.runs.apply import Runs
from flowkeeper.schedules.fire import ScheduledStart
from flowkeeper.schedules.timers import read_remote_config
from flowkeeper.settings import Settings
from flowkeeper.store import rate_limits
from flowkeeper.store.database import Database
from tests.support.engine import World
from tests.support.playground_stage import FIX, staged

CONFIG = ".github/flowkeeper.yml"


class Office:
    def __init__(self, stage, folder):
        self.stage, self.hub, self.repo = stage, stage.hub, stage.repo
        self.runs = Runs(Database(f"sqlite:///{folder / 'office.db'}"))
        self.settings = Settings(
            github_url=self.hub.url,
            github_api_url=self.hub.api_url,
            allowed_owners="acme",
            agent_command="agent",
        )
        app = App(
            self.settings, Credentials(stage.app.id, stage.app.pem, ""), Throttle(self.runs.database, True)
        )
        self.client = Repo(app, stage.installation.id, self.repo.id, self.repo.full_name)
        self.remote = GitHubRemote(
            Repository(folder / "host.git"), self.client, lambda run: View(run, Links(""), [])
        )
        self._tasks = {
            "replies": partial(post_replies, self.runs.database, app),
            "validations": partial(validate_pull, self.runs.database, app, lambda _: self.remote, []),
        }

    def handle(self):
        held = self.hub.webhooks.held
        while held:
            sent = held.pop(0)
            if payload := read_payload(sent.event, json.dumps(sent.payload).encode(), self.stage.app.login):
                delivery = Delivery(
                    guid=sent.guid, event=sent.event, received_at=sent.sent_at, payload=payload
                )
                queues = Mock()
                router.handle(EventContext(self.settings, self.runs, queues, self.remote, delivery, []))
                for (_, queue, key), _ in queues.put.call_args_list:
                    self._tasks[queue](key)

    def run_on(self, pull):
        self.handle()
        return self.runs.about(self.repo.id, pull.number)

    def fire(self, stalled=None):
        given = self.settings, self.runs, self.remote, self.stage.installation.id, []
        return ScheduledStart(*given, read_remote_config(self.client), "nightly", datetime.now(UTC)).fire(
            stalled
        )


@pytest.fixture
def office(tmp_path):
    with staged(tmp_path) as stage:
        stage.hub.webhooks.hold()
        yield Office(stage, tmp_path)


def test_peoples_reviews_of_each_other_are_no_commands_to_a_run_that_only_reads(office):
    office.repo.commit("main", {CONFIG: "onPullRequest: review\n"})
    pull = office.stage.open_pull(by="maintainer")
    before = office.run_on(pull)

    pull.review("changes_requested", "Rename it.", by="lead")
    pull.review("approved", by="lead")
    run = office.run_on(pull)
    assert (run.notes, run.notices) == ([], before.notices)

    pull.review("changes_requested", "/flow note Look at the name.", by="lead")
    assert len(office.run_on(pull).notes) == 1


def test_a_stranger_cannot_have_an_agents_branch_trusted_by_choosing_it_as_the_base(office):
    trusted = office.repo.commit("main", {CONFIG: "onPullRequest: review\n"})
    office.repo.commit("flow/1-a-bug", {"AGENTS.md": "An agent wrote this."})
    fork = office.repo.fork(by="stranger")
    fork.commit("flow/1-a-bug", FIX, by="stranger")

    pull = office.repo.open_pull("flow/1-a-bug", base="flow/1-a-bug", fork=fork, by="stranger")

    spec = office.run_on(pull).spec
    assert (spec.origin, spec.conventions) == (trusted, "")
    assert office.remote.repository.diff(spec.since.commit, spec.base.commit).count("diff --git") == 1


def test_checks_of_a_forks_definitions_leave_room_for_gates_and_replies(office):
    used = RateUsage()
    used.spend({CREATIONS[1]: 400}, datetime.now(UTC).timestamp())
    with office.runs.database.writing() as connection:
        rate_limits.put(connection, office.stage.installation.id, used.model_dump_json())
    office.repo.commit("ours", {CONFIG: "language: ar\n"})
    ours = office.repo.open_pull("ours")
    office.handle()
    fork = office.repo.fork(by="stranger")
    fork.commit("theirs", {CONFIG: "language: en\n"}, by="stranger")
    theirs = office.repo.open_pull("theirs", fork=fork, by="stranger")

    with pytest.raises(Throttled):
        office.handle()

    assert (len(ours.checks), len(theirs.checks)) == (1, 0)


def test_a_reply_finds_its_language_without_a_fetch(office):
    head = office.repo.commit("main", {CONFIG: "language: ar\n"})
    issue = office.repo.open_issue("A bug")

    issue.comment("/flow bugfix --gate=auto")
    office.handle()

    assert "لا يوجد خيار باسم" in issue.comments[-1].body and not office.remote.repository.has(head)


def test_a_schedule_that_cannot_start_keeps_to_one_issue_and_tells_the_approvers(office):
    nightly = "nightly: {cron: '@daily', flow: check, base: gone}"
    office.repo.commit("main", {CONFIG: f"approvers: [lead]\nschedules:\n  {nightly}\n"})
    office.hub.fail("GET", "/repos/acme/shop$", status=403)

    stalled = office.fire()
    assert stalled == office.fire(stalled) == 1

    [issue] = office.repo.issues
    assert "@lead" in issue.comments[0].body


def test_a_step_keeps_no_confidential_work_in_a_repository_that_has_been_made_public(office):
    world = World(flow="secfix", private=True)
    job = world.run_until("push")
    remote = JobRemote(office.remote.repository, office.client, office.remote.view_of)
    unfinished = job.work.model_copy(update={"hand_over": False})

    assert remote.push(world.run, job, unfinished) == Blocked(made_public=True)
