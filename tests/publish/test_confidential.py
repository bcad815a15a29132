"""The publisher and a confidential run, against the playground's API."""

from dataclasses import dataclass

import pytest

from flowkeeper.engine import events, jobs
from flowkeeper.engine.protocol import Problem
from flowkeeper.github.client import App, Unavailable
from flowkeeper.github.credentials import Credentials, permissions_to_ask_for
from flowkeeper.github.repo import Repo
from flowkeeper.publish.publisher import Publisher
from flowkeeper.publish.view import Links, View
from flowkeeper.settings import Settings
from flowkeeper.store.database import Database
from flowkeeper.store.writes import Writes
from tests.support.engine import World
from tests.support.exposure import public_text
from tests.support.playground_stage import Stage, staged

MARKER = "quicksilver"


@dataclass
class Scene:
    stage: Stage
    database: Database

    def publish(self, world):
        stage, hub = self.stage, self.stage.hub
        settings = Settings(github_url=hub.url, github_api_url=hub.api_url)
        app = App(settings, Credentials(stage.app.id, stage.app.pem, "unused"))
        repo = Repo(app, stage.installation.id, stage.repo.id, stage.repo.full_name)
        view = View(world.run, Links("https://bot.example/artifacts/key"), [])
        Publisher(repo, Writes(self.database, "run"), view, world.apply).publish()

    @property
    def comments(self):
        return [comment.body for comment in self.stage.repo.issue(1).comments]

    @property
    def leaks(self):
        return [word for word in (MARKER, "/artifacts/") if word in public_text(self.stage.repo)]


@pytest.fixture
def scene(tmp_path):
    with staged(tmp_path) as stage:
        stage.hub.webhooks.hold()
        stage.repo.open_issue("Look for flaws")
        yield Scene(stage, Database(f"sqlite:///{tmp_path / 'writes.db'}"))


def security(**settings):
    world = World(flow="security", **settings)
    world.answers = {name: [{"artifact": f"{MARKER} in {name}\nVERDICT: PASS"}] for name in world.run.stages}
    return world


def test_one_draft_survives_a_lost_reply_and_is_left_alone_once_it_is_published(scene):
    world = security()
    scene.stage.hub.fail("POST", ".*/security-advisories", after_applying=True)
    with pytest.raises(Unavailable):
        scene.publish(world)
    assert scene.comments == []

    world.run_until("agent", "hunt")
    scene.publish(world)
    [advisory] = scene.stage.repo.advisories
    assert f"{MARKER} in threats" in advisory.description and advisory.is_readable_by("maintainer")
    assert advisory.path in scene.comments[0] and not scene.leaks

    scene.stage.repo.roles["owner"] = "admin"
    advisory.publish(by="owner")
    world.settle()
    scene.publish(world)
    assert "in verify" not in public_text(scene.stage.repo)
    assert all("`flowkeeper status run`" in comment for comment in scene.comments)


def test_without_the_permission_a_stop_and_its_log_stay_with_the_operator(scene):
    del scene.stage.app.permissions["repository_advisories"]
    world = security()
    world.finish(world.run_until("agent"), Problem(cause="agent", message=MARKER, log=MARKER))
    world.send(events.Status)

    scene.publish(world)

    assert len(scene.comments) == 3 and not scene.leaks
    assert all("`flowkeeper status run`" in comment for comment in scene.comments)
    assert MARKER in View(world.run, Links(""), []).whole_story()


def test_a_long_story_is_cut_to_what_an_advisory_holds(scene):
    world = security()
    world.answers = {name: [{"artifact": "ثغرة\n" * 9000 + "VERDICT: PASS"}] for name in world.run.stages}
    world.settle()

    scene.publish(world)

    assert "`flowkeeper status run`" in scene.stage.repo.advisories[0].description[-200:]


def test_a_repository_that_is_made_public_midway_is_shown_nothing_more(scene):
    scene.stage.repo.private = True
    world = security(private=True)
    scene.publish(world)
    assert "Threat model" in scene.comments[0]

    scene.stage.repo.private = False
    world.settle()
    scene.publish(world)
    scene.publish(world)

    assert world.run.is_embargoed and not scene.leaks
    assert f"{MARKER} in verify" in scene.stage.repo.advisories[0].description


def test_a_push_that_finds_the_repository_public_asks_a_writer_first():
    world = World(flow="secfix", private=True)

    world.finish(world.run_until("push"), jobs.Blocked(made_public=True))

    assert world.settle().round.kind == "disclose" and world.run.branch.head is None


def test_work_in_actions_moves_to_the_host_when_its_log_becomes_public():
    world = security(private=True, config="runsOn: actions")
    assert world.run_until("agent").runs_on == "actions"

    world.send(events.MadePublic)

    assert [job.runs_on for job in world.agents()] == ["host"]


def test_only_an_app_on_a_github_that_has_advisories_asks_for_them():
    assert "repository_advisories" in permissions_to_ask_for(Settings())
    assert "repository_advisories" not in permissions_to_ask_for(Settings(github_url="https://git.example"))
