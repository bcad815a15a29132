"""Who goes next."""

from dataclasses import replace
from datetime import timedelta
from unittest.mock import Mock

import pytest

from flowkeeper.engine import events
from flowkeeper.github.client import Throttled
from flowkeeper.scheduler import priority
from flowkeeper.scheduler.priority import StageJob
from flowkeeper.scheduler.queues import Queues
from flowkeeper.scheduler.run_tasks import RunTasks
from flowkeeper.store import audit
from flowkeeper.store.database import Database
from tests.support.databases import add_run, queued_runs, stage_queue_of


class Line:
    """DBOS's real table, with nothing running what it holds."""

    def __init__(self, url):
        self.runs = queued_runs(Database(url))
        self.queues = Queues(self.runs.database)

    def add(self, repository, count, **settings):
        for number in range(count):
            add_run(self.runs, f"{repository}{number}", ord(repository), **settings)

    @property
    def waiting(self):
        return [job.run_id for job in priority.in_order(self.queues.stage_jobs())]

    def take(self, count=99, overall=None, repository=None):
        before, at_work = self.waiting, sum(bool(job.process) for job in self.queues.stage_jobs())
        limits = {"concurrency": overall, "repository_concurrency": repository}
        stage_queue_of(self.runs, workers=at_work + count, **limits).choose()
        started = {job.run_id for job in self.queues.stage_jobs() if job.process}
        return [run_id for run_id in before if run_id in started]

    def cancel(self, run_id):
        self.runs.apply(run_id, events.Cancel(at=self.runs.get(run_id).run.now, key="k", actor="maintainer"))

    def stop(self, run_id, work=print):
        """As when its workflow ends."""
        [job] = (each for each in self.queues.stage_jobs() if each.run_id == run_id)
        try:
            stage_queue_of(self.runs).run(work, job.key)
        finally:
            self.queues.drop([job])


@pytest.fixture
def line(database_url):
    return Line(database_url)


def test_one_worker_serves_repositories_in_turn_and_each_in_order(line):
    line.add("a", 8)
    line.add("b", 2)
    line.add("c", 1)
    served = []
    for _ in range(7):
        served += line.take(overall=1)
        line.cancel(served[-1])
        line.stop(served[-1])

    assert served == ["a0", "b0", "c0", "a1", "b1", "a2", "a3"]


def test_a_free_worker_goes_to_the_repository_with_the_fewest(line):
    line.add("a", 6)
    assert line.take(3) == ["a0", "a1", "a2"]
    line.add("b", 4)

    assert line.take(5) == ["b0", "b1", "b2", "a3", "b3"]


def test_a_repository_lowers_the_operators_limit_and_cannot_raise_it(line):
    line.add("a", 3, config="concurrency: 1")
    line.add("b", 3, config="concurrency: 9")
    line.add("c", 3)

    assert line.take(overall=4, repository=2) == ["a0", "b0", "c0", "b1"]
    assert line.take(overall=4, repository=2) == []
    assert line.take(repository=2) == ["c1"]


def test_one_question_of_each_repository_goes_first_and_past_its_own_limit(line):
    line.add("a", 2, config="concurrency: 1")
    assert line.take() == ["a0"]
    line.add("b", 1)
    for name in ("why", "how"):
        add_run(line.runs, name, ord("a"), flow="ask", config="concurrency: 1")

    assert line.waiting == ["why", "b0", "how", "a1"]
    assert line.take(overall=1) == []
    assert line.take() == ["why", "b0"]
    line.cancel("why")
    line.stop("why")
    assert line.take() == ["how"]
    line.cancel("a0")
    line.stop("a0")
    assert line.take() == ["a1"]


def test_a_cancelled_job_leaves_the_queue_but_counts_until_it_has_stopped(line):
    line.add("a", 3)
    line.take(1)
    line.cancel("a0")
    line.cancel("a1")
    assert line.take(overall=1) == []

    line.stop("a0")
    assert line.take() == ["a2"]


def test_an_interrupted_job_keeps_its_place(line):
    line.add("a", 2)
    line.take(1)
    line.stop("a0")

    assert line.take() == ["a0", "a1"]


def test_the_jobs_of_a_dead_process_wait_again_in_their_places(line):
    line.add("a", 3)
    line.take(2)
    stage_queue_of(line.runs).hand_back("another")
    assert line.waiting == ["a2"]

    stage_queue_of(line.runs).hand_back("local")
    assert line.waiting == ["a0", "a1", "a2"]


def test_a_process_that_was_taken_for_dead_does_not_queue_again_what_another_is_doing(line):
    line.add("a", 1)
    [job] = line.queues.stage_jobs()
    line.queues.move([job], "another")

    stage_queue_of(line.runs).run(print, job.key)

    assert [each.process for each in line.queues.stage_jobs()] == ["another"]


def test_a_job_that_meets_a_rate_limit_gives_up_its_worker_until_the_limit_lifts(line):
    line.add("a", 2)
    line.take(1)
    with pytest.raises(Throttled):
        line.stop("a0", Mock(side_effect=Throttled(600)))

    assert line.take(overall=1) == ["a1"]
    assert [each.attributes["run_id"] for each in line.queues._unfinished(status="DELAYED")] == ["a0"]
    assert line.queues.backlogs()["stages"].waiting == 2


def test_a_job_is_never_started_twice_at_once(line, monkeypatch):
    line.add("a", 2)
    with line.runs.database.writing() as connection:
        for job in line.queues.stage_jobs():
            line.queues.put_stage_job(connection, job)
    # As when this process was taken for dead while it did the job.
    monkeypatch.setattr(
        Queues, "stage_jobs_under_way", [job.key for job in line.queues.stage_jobs() if job.run_id == "a0"]
    )

    for _ in range(2):
        line.take()

    assert [job.run_id for job in line.queues.stage_jobs() if job.process] == ["a1"]


def test_a_run_is_told_its_place_only_after_a_while_and_again_only_when_it_has_halved():
    queue = [StageJob(f"run{n}", "job", 1, None, 0) for n in range(50)]
    assert not priority.is_news(queue[0], 1, 1)

    told = []
    for now in range(60, 51 * 60, 60):
        news = {
            job: place for job, place in priority.places(queue).items() if priority.is_news(job, place, now)
        }
        told += [place for job, place in news.items() if job.run_id == "run49"]
        queue = [replace(job, place=news[job], told_at=now) if job in news else job for job in queue[1:]]

    assert told == [50, 25, 12, 6, 3, 1]


def test_a_run_with_a_job_at_work_is_not_said_to_wait():
    jobs = [("a", "process"), ("a", None), ("b", None), ("b", None)]
    queue = [StageJob(run, f"job.{n}", 1, None, n, process=by) for n, (run, by) in enumerate(jobs)]

    assert priority.places(queue) == {queue[2]: 2}


def test_a_hurried_run_goes_first_within_the_limits_and_the_places_follow(line, monkeypatch):
    line.add("a", 3, config="concurrency: 1")
    line.add("b", 2)
    assert line.take(1) == ["a0"]
    monkeypatch.setattr(priority, "FIRST_AFTER_SECONDS", 0)
    assert line.take(0) == []

    hurry = stage_queue_of(line.runs).hurry
    assert [hurry(run_id, "lead") for run_id in ("b1", "a2", "a0")] == [True, True, False]
    with line.runs.database.reading() as connection:
        assert [each.run_id for each in audit.read(connection, actor="lead", action="hurried")] == [
            "b1",
            "a2",
        ]

    assert line.waiting == ["a2", "b1", "b0", "a1"]
    assert [line.runs.get(run_id).run.queued.place for run_id in ("a2", "b1", "b0")] == [1, 2, 3]
    assert line.take() == ["b1", "b0"]
    line.stop("b1")
    assert line.runs.get("b1").run.queued is None


def test_queues_that_are_filled_again_have_the_same_order(line, monkeypatch):
    line.add("a", 3)
    later = line.runs.get("a2").run.now + timedelta(seconds=1)
    monkeypatch.setattr("flowkeeper.scheduler.stage_queue.datetime", Mock(now=lambda _: later))
    stage_queue_of(line.runs).hurry("a2", "lead")
    line.queues.drop(line.queues.stage_jobs())

    for _ in range(2):
        RunTasks(line.queues).refill()

    assert line.waiting == ["a2", "a0", "a1"]
