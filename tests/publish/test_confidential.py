"""The publisher and a confidential run, against the playground's API."""

import pytest

from flowkeeper.engine import events, jobs
from flowkeeper.engine.protocol import JobError
from flowkeeper.git.repository import Repository
from flowkeeper.github.client import Unavailable
from flowkeeper.github.credentials import permissions_to_ask_for
from flowkeeper.publish.view import Links, View
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.settings import Settings
from tests.support.engine import World
from tests.support.exposure import public_text
from tests.support.publishing import publishing_scene

MARKER = "quicksilver"


@pytest.fixture
def scene(tmp_path):
    with publishing_scene(tmp_path) as scene:
        scene.stage.repo.open_issue("Look for flaws")
        yield scene


def leaks(scene):
    return [word for word in (MARKER, "/artifacts/") if word in public_text(scene.stage.repo)]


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
    assert advisory.path in scene.comments[0] and not leaks(scene)

    scene.stage.repo.roles["owner"] = "admin"
    advisory.publish(by="owner")
    world.settle()
    scene.publish(world)
    assert "in verify" not in public_text(scene.stage.repo)
    assert all("`flowkeeper status run`" in comment for comment in scene.comments)


def test_the_draft_is_not_shared_with_a_starter_who_cannot_write(scene):
    world = security()
    world.run.spec = world.run.spec.model_copy(update={"starter": "triager"})

    scene.publish(world)

    assert not scene.stage.repo.advisories[0].is_readable_by("triager")


def test_without_the_permission_a_stop_and_its_log_stay_with_the_operator(scene):
    del scene.stage.app.permissions["repository_advisories"]
    world = security()
    world.finish(world.run_until("agent"), JobError(cause="agent", message=MARKER, log=MARKER))
    world.send(events.Status)

    scene.publish(world)

    assert len(scene.comments) == 3 and not leaks(scene)
    assert all("`flowkeeper status run`" in comment for comment in scene.comments)
    assert MARKER in View(world.run, Links(""), []).whole_story()


def test_a_stopped_run_links_to_its_page_and_says_what_to_type():
    world = security()
    world.finish(world.run_until("agent"), JobError(cause="agent", message=MARKER))
    view = View(world.run, Links("", "https://bot.example/runs/run"), [])

    for text in (view.status_comment(), *view.comments(world.run.notices[-1])):
        assert "(https://bot.example/runs/run)" in text and "`/flow resume`" in text and MARKER not in text


def test_the_story_says_why_a_run_could_not_start_and_hides_nothing_in_the_diff_to_confirm():
    broken, waiting = World(flow="secfix"), World(flow="secfix")

    broken.finish(broken.run_until("suite"), JobError(cause="setup", message="Setup failed.", log=MARKER))
    waiting.finish(waiting.run_until("diff"), jobs.Diffed(patch="+allowed = '\u202eadmin'"))

    assert MARKER in View(broken.run, Links(""), []).whole_story() and MARKER not in broken.shown()
    assert "'<U+202E>admin'" in View(waiting.run, Links(""), []).whole_story()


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

    assert world.run.is_embargoed and not leaks(scene)
    assert f"{MARKER} in verify" in scene.stage.repo.advisories[0].description


def test_a_push_that_finds_the_repository_public_asks_a_writer_first(scene, tmp_path):
    world = World(flow="secfix", private=True)
    remote = GitHubRemote(
        Repository(tmp_path / "host.git"), scene.client, lambda run: View(run, Links(""), [])
    )
    push = world.run_until("push")

    world.finish(push, remote.push(world.run, push, push.work))

    assert world.settle().round.kind == "disclose" and world.run.branch.head is None


def test_work_in_actions_moves_to_the_host_when_its_log_becomes_public():
    world = security(private=True, config="runsOn: actions")
    assert world.run_until("agent").runs_on == "actions"

    world.send(events.MadePublic)

    assert [job.runs_on for job in world.agents()] == ["host"]


def test_only_an_app_on_a_github_that_has_advisories_asks_for_them():
    assert "repository_advisories" in permissions_to_ask_for(Settings())
    assert "repository_advisories" not in permissions_to_ask_for(Settings(github_url="https://git.example"))
