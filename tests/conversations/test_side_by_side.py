"""Several jobs at once, and the queue in which the rest wait."""

import threading

import pytest

from flowkeeper.scheduler.queues import Queues
from tests.support import subtasks
from tests.support.conversation import STAGE_WORK, running_bench, until

NAMES = list("abcdefgh")
FINISHED_TASKS = "SELECT count(*) FROM workflow_status WHERE status = 'SUCCESS'"


@pytest.mark.each_database
def test_subtasks_overlap_others_queue_and_finished_ones_survive_a_kill(tmp_path):
    together, restarted, begun = threading.Barrier(4), threading.Event(), []

    def meanwhile(name):
        begun.append(name)
        if name in NAMES[:4]:
            together.wait(60)
        else:
            restarted.wait(120)

    with running_bench(tmp_path) as bench:
        repo, other = bench.repo(subtasks.FILES), bench.repo()
        subtasks.plan_subtasks(repo, NAMES, meanwhile)
        issue, waiting = repo.report_bug().target, other.report_bug().target
        issue.comment("/flow spread")
        until(lambda: len(begun) == 8 and repo.status.count("[x]") == 4)

        waiting.comment("/flow bugfix")
        until(lambda: other.status_comments and "number 1 in the queue" in other.status)
        waiting.comment("/flow cancel")
        until(lambda: "Cancelled" in other.status)
        until(lambda: bench.query(STAGE_WORK) == [(4,)])

        bench.service.kill()
        restarted.set()
        assert bench.query(FINISHED_TASKS) != [(0,)]
        Queues(bench.database).forget_finished(0)
        assert bench.query(FINISHED_TASKS) == [(0,)]
        bench.service.start()
        bench.settle()

        assert not together.broken and other.agents.requests == []
        assert [begun.count(name) for name in NAMES] == [1] * 4 + [2] * 4
        assert [repo.read(repo.pull.branch, f"{name}.txt") for name in NAMES] == [f"{n}\n" for n in NAMES]
        repo.expect("Done")
        repo.finish_test()
