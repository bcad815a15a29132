from datetime import timedelta

from flowkeeper.engine.decide import Decision
from flowkeeper.handlers import resync
from flowkeeper.runs.apply import Runs
from tests.support.engine import World

PASS = 60


class Waiting:
    """Runs at a gate, each on a pull request of its own."""

    def __init__(self, site, count=1):
        self.site, self.found, repo = site, [], site.process()
        self.pulls = [site.stage.open_pull(f"fix-{number}") for number in range(count)]
        for pull in self.pulls:
            world = World()
            world.settle()
            run = world.run
            subject = run.spec.subject.model_copy(update={"number": 100 + pull.number})
            started_at = site.hub.now() - timedelta(hours=1)
            run.spec = run.spec.model_copy(update={"subject": subject, "started_at": started_at})
            run.id, run.branch.pull, run.branch.head = f"run-{pull.number}", pull.number, pull.head
            Runs(site.database).add(Decision(run, []), run.id)
        self._resync = resync.Resync(site.database, lambda _: repo, self.found.append, PASS, site.clock)

    def reread(self, after=11 * PASS):
        """What it found, and GitHub's answers about pull requests."""
        self.site.advance(after)
        self.site.hub.requests.clear()
        self.found.clear()
        self._resync.reread()
        self.calls = [call for call in self.site.hub.requests if "/pulls/" in call.path]
        return [(each.payload.action, each.payload.sender.login) for each in self.found]


def test_an_unchanged_pull_request_costs_no_quota_and_each_change_becomes_a_delivery(site, monkeypatch):
    monkeypatch.setattr(resync, "PAGE_SIZE", 2)
    waiting = Waiting(site)
    [pull] = waiting.pulls
    for _ in range(2):
        pull.review("commented", "/flow cancel", by="lead")
    assert waiting.reread() == []
    used = site.limits.used

    assert waiting.reread() == []
    assert ([call.status for call in waiting.calls], site.limits.used) == ([304] * 3, used)

    pull.review("approved", by="lead")
    site.stage.repo.commit("fix-0", {"NOTES": "More."})
    assert waiting.reread() == [("submitted", "lead"), ("synchronize", "ghost")]
    pull.merge()
    assert waiting.reread() == [("closed", "ghost")]


def test_a_pass_reads_only_so_many_runs_and_one_that_fails_holds_up_no_other(site_on_each, monkeypatch):
    monkeypatch.setattr(resync, "RUNS_AT_ONCE", 2)
    waiting = Waiting(site_on_each, 3)
    site_on_each.hub.fail("GET", "/pulls/1/reviews$", 404, times=9)

    passes = []
    for after in 11 * PASS, PASS, PASS:
        waiting.reread(after)
        passes.append({call.path.split("/")[5] for call in waiting.calls})

    assert passes == [{"1", "2"}, {"3"}, set()]
