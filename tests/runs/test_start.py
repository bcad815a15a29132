"""What `prepare_run` makes of the same request with a server, in an Actions job and in a checkout."""

import pytest

from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.engine.decide import start
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import Subject
from flowkeeper.git.repository import Repository
from flowkeeper.remotes.remote import CheckoutRemote
from flowkeeper.runs.refusals import CannotStart
from flowkeeper.runs.start import RunRequest, asked_by, prepare_run
from flowkeeper.settings import Settings
from tests.support.checkout import Checkout

MODES = "server", "action", "local"


@pytest.fixture
def prepare(tmp_path):
    checkout = Checkout.create(tmp_path / "shop")
    commit = checkout.commit({"shop.py": ""})

    def prepare(mode, flow="bugfix", task="Totals are wrong", agent="true", **more):
        settings = Settings(agent_command=agent, ci_start_seconds=60)
        remote = CheckoutRemote(Repository(checkout.path / ".git"), str(checkout.path), [], settings)
        subject = Subject(kind="checkout" if mode == "local" else "issue", repository="shop", title="Totals")
        asked = asked_by("maintainer", task)
        request = RunRequest(
            mode, load_catalog({}), flow, subject, "maintainer", commit, commit, asked, **more
        )
        return prepare_run(settings, remote, request)

    return prepare


def refusal(prepare, *args, **options):
    try:
        prepare(*args, **options)
    except CannotStart as refused:
        return refused.reply
    return None


def test_only_a_run_with_a_server_waits_for_ci_to_start(prepare):
    specs = [prepare(mode) for mode in MODES]

    assert [(spec.has_server, spec.limits.ci_start_seconds) for spec in specs] == [
        (True, 60),
        (False, 0),
        (False, 0),
    ]


@pytest.mark.parametrize(("flow", "reply"), [("security", "public_job"), ("fix-ci", "ci_without_server")])
def test_an_actions_job_alone_refuses_what_it_would_leak_or_wait_for(prepare, flow, reply):
    assert [refusal(prepare, mode, flow) for mode in MODES] == [None, reply, None]


@pytest.mark.parametrize("mode", MODES)
def test_a_missing_task_is_named_before_a_missing_model_and_a_dry_run_needs_no_model(prepare, mode):
    assert refusal(prepare, mode, task="", agent=None) == "no_task"
    assert refusal(prepare, mode, agent=None) == "no_model"
    assert refusal(prepare, mode, agent=None, dry_run=True) is None


@pytest.mark.parametrize("mode", ["server", "local"])
def test_a_run_that_was_stored_without_its_mode_has_the_right_one(prepare, mode):
    stored = start("run", prepare(mode)).run.model_dump_json(exclude={"spec": {"mode"}})

    assert '"mode"' not in stored and Run.model_validate_json(stored).spec.mode == mode
