"""What people did, and what an agent had done, while the service was away."""

import threading

import pytest

from flowkeeper.playground.model import Reply, call
from tests.support import shop
from tests.support.conversation import running_bench, until


@pytest.mark.each_database
def test_a_killed_stage_goes_on_and_what_was_said_meanwhile_is_acted_on_once(tmp_path):
    with running_bench(tmp_path, recovery_seconds=1) as bench:
        repo, webhooks, killed = bench.repo(), bench.hub.webhooks, threading.Event()
        agents, fix_turns = bench.model.script, []

        def fix_in_three_turns(request):
            if request.stage != "fix":
                return agents(request)
            fix_turns.append(request)
            if request.turn == 2:
                killed.wait()
                return "Fixed."
            path, text = [("shop.py", shop.FIXED), ("NOTES", "Before the kill.")][request.turn]
            return Reply(calls=[call("write", path=path, content=text)])

        def has_checkpoint():
            return any(
                b"Before the kill" in row[0] for row in bench.query("SELECT conversation FROM checkpoints")
            )

        bench.model.script = fix_in_three_turns
        webhooks.hold()
        issue = repo.report_bug().target
        issue.label("flow:bugfix", by="maintainer")
        webhooks.fail()
        until(repo.unread)
        bench.settle()
        repo.expect("is the plan right?")

        # This one is in no log of GitHub's, so only the pull request itself shows it.
        pull = repo.pull.target
        webhooks.hold()
        pull.review("approved", by="reviewer")
        late = list(webhooks.held)
        webhooks.drop()
        until(lambda: len(fix_turns) == 3 and has_checkpoint())
        bench.service.kill()
        pull.comment("/flow note Mind the rounding.")
        webhooks.hold()
        pull.comment("/flow help")
        webhooks.swallow()
        pull.comment("/flow cancel", by="triager")
        webhooks.wait()
        for cache in "workspaces", "repositories":
            (bench.service.data_dir / cache).rename(tmp_path / cache)
        bench.service.start()
        until(repo.unread)
        for delivery in [*late, *(each for each in webhooks.log if each.error)]:
            webhooks.redeliver(delivery)
        killed.set()
        bench.settle()

        repo.expect("These are the commands", "Receipt: proven")
        assert [request.turn for request in fix_turns][:4] == [0, 1, 2, 2]
        assert all(request.turn >= 2 for request in fix_turns[2:])
        assert " ".join(fix_turns[-1].messages).count("Mind the rounding.") == 1
        assert repo.read(pull.branch, "NOTES") == "Before the kill."
        assert (len(repo.status_comments), bench.query("SELECT job FROM checkpoints")) == (1, [])

        assert all(
            "X-Flowkeeper-Received" in each.answer_headers for each in webhooks.log if each.status == 202
        )

        webhooks.hold()
        pull.merge()
        webhooks.fail()
        until(lambda: not bench.query("SELECT id FROM runs WHERE active"))
        repo.finish_test()
