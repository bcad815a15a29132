"""A dev container's image in which one run could not begin is not tried by the next."""

import time

import pytest

from flowkeeper.engine.events import JobDone
from flowkeeper.engine.protocol import JobError
from flowkeeper.engine.toolchain import Image
from flowkeeper.runs.apply import Runs
from flowkeeper.store.database import Database
from tests.support.engine import START, report, spec

IMAGE = Image(name="dev:1", digest=f"sha256:{'0' * 64}", devcontainer=".devcontainer.json")
FAILS, PASSES = JobError(cause="setup", message="Setup failed."), report(old="passed")


@pytest.fixture
def run(tmp_path):
    """Starts one, and ends its first jobs in these ways."""
    runs, numbers = Runs(Database(f"sqlite:///{tmp_path / 'runs.db'}")), iter(range(1, 10))

    def start(*outcomes, origin="one", **given):
        wanted = spec(**{"image": IMAGE} | given)
        subject = wanted.subject.model_copy(update={"number": next(numbers)})
        started = runs.start(wanted.model_copy(update={"subject": subject, "origin": origin}))
        for outcome in outcomes:
            job = next(iter(runs.about(0, subject.number).jobs))
            runs.apply(started.id, JobDone(at=START, job=job, outcome=outcome))
        return started

    return start


def test_the_next_run_does_without_it_and_says_why(run):
    run(FAILS, PASSES)

    later = run()

    assert later.spec.toolchain.image is None
    assert "Setup failed." in later.warnings[0] and "--retry-setup" in later.warnings[0]


def test_it_is_tried_again_when_anything_differs_or_after_a_day(run, monkeypatch):
    run(FAILS, PASSES)
    moved = IMAGE.model_copy(update={"digest": f"sha256:{'1' * 64}"})

    later = [run(image=moved), run(config="env: {A: b}"), run(origin="two")]
    tomorrow = time.time() + 24 * 3600
    monkeypatch.setattr(time, "time", lambda: tomorrow)

    assert all(each.spec.toolchain.image for each in [*later, run()])


def test_asking_to_retry_forgets_the_failure(run):
    run(FAILS, PASSES)

    assert [each.spec.toolchain.image for each in (run(retry_setup=True), run())] == [IMAGE, IMAGE]


@pytest.mark.parametrize(("second", "kind"), [(FAILS, "issue"), (PASSES, "fork")])
def test_a_failure_that_may_not_be_the_images_is_not_kept(run, second, kind):
    run(FAILS, second, kind=kind)

    assert run().spec.toolchain.image == IMAGE
