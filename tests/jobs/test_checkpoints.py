"""The built-in agent in the real sandbox, with its claims and their database."""

import pytest

from flowkeeper.engine import events
from flowkeeper.engine.protocol import MAX_CHECKPOINT_BYTES, Checkpoint, Progress
from flowkeeper.executors.agent_config import agent_config_for
from flowkeeper.jobs.claims import JobClaims
from flowkeeper.playground.model import Reply, ScriptedModel, call, in_turn
from flowkeeper.playground.server import serve_in_thread
from flowkeeper.settings import Settings
from flowkeeper.store import blobs
from flowkeeper.store.database import Database
from tests.support import databases
from tests.support.engine import report
from tests.support.runner_project import Project

CHANGES = (
    "rm old; mkdir old; echo in > old/file; ln -s kept link; chmod +x kept; printf '\\0\\r\\n' > 'bïn';"
    "touch till.log; git add -f till.log"
)
TURNS = [
    Reply(calls=[call("run", command=CHANGES)]),
    Reply(calls=[call("read", path="kept")]),
    Reply(calls=[call("run", command="git status --short")]),
    "Done.",
]
CHANGED = {"old": "D", "old/file": "A", "link": "A", "kept": "M", "bïn": "A", "till.log": "A"}


class Job:
    def __init__(self, database):
        self.runs = databases.queued_runs(database)
        self.run = databases.add_run(self.runs, "run")
        self.job_claims, [self.key] = JobClaims(self.runs), self.run.jobs

    def claim(self):
        return self.job_claims.claim("run", self.key)

    @property
    def checkpoint(self):
        with self.runs.database.reading() as connection:
            return blobs.get_checkpoint(connection, "run", self.key)

    def note(self, text):
        self.runs.apply("run", events.AddNote(at=self.run.now, key=text, actor="maintainer", text=text))


class AgentJob(Job):
    def __init__(self, folder, model, agent_config, sandbox):
        super().__init__(Database(f"sqlite:///{folder / 'jobs.db'}"))
        self.model, self.agent_config, self.project = model, agent_config, Project(folder, sandbox)
        self.project.commit("echo old > old; echo kept > kept; echo '*.log' > .gitignore")

    def work(self, *turns, damage=None, **limits):
        """One claim, which never reports."""
        self.model.requests.clear()
        self.model.script, claim, self.sent = in_turn(*turns), self.claim(), []
        given = {"agent_config": self.agent_config, "tools": ["read", "run"], "max_tokens": 10**6, **limits}
        spec = self.job_claims.resuming(claim, self.project.agent_spec("").model_copy(update=given))
        if damage:
            spec = spec.model_copy(update={"checkpoint": spec.checkpoint.model_copy(update=damage)})

        def heartbeat(progress):
            self.sent += [progress.checkpoint] if progress.checkpoint else []
            return self.job_claims.heartbeat(claim, progress)

        return self.project.runner().run(spec, self.project.bare, heartbeat)

    @property
    def turns_asked(self):
        return [request.turn for request in self.model.requests]


@pytest.fixture
def job(request, tmp_path, monkeypatch):
    provider, sandbox = getattr(request, "param", ("anthropic", "bubblewrap"))
    model = ScriptedModel(None)
    with serve_in_thread(model.app) as url:
        for variable, value in model.environment(url, provider).items():
            monkeypatch.setenv(variable, value)
        yield AgentJob(
            tmp_path, model, agent_config_for(Settings(model=f"{provider}:any"), "balanced"), sandbox
        )


@pytest.mark.parametrize("job", [("anthropic", "bubblewrap"), ("openai-responses", "none")], indirect=True)
def test_a_later_claim_has_the_conversation_the_files_and_each_note_once(job):
    job.work(*TURNS, max_calls=1)
    job.note("Mind the rounding.")
    job.work(*TURNS, max_calls=2)
    assert (job.turns_asked, [each.bundle for each in job.sent]) == ([1], [None])
    job.note("Keep it short.")

    result = job.work(*TURNS)

    last = job.model.requests[-1]
    assert (job.turns_asked, result.artifact, result.usage.calls) == ([2, 3], "Done.", 2)
    assert [" ".join(last.messages).count(words) for words in ("rounding", "Keep it short")] == [1, 1]
    assert " M kept" in last.results[-1].text
    assert [each.bundle for each in job.sent] == [None, None]
    assert job.project.changes(result) == CHANGED
    assert job.project.sh("git cat-file blob refs/result:bïn") == "\0\r\n"


def test_an_answer_that_was_never_reported_is_not_paid_for_again_unless_a_note_has_come(job):
    job.work(*TURNS)

    result = job.work(*TURNS)
    assert (job.turns_asked, result.artifact, job.project.changes(result)) == ([], "Done.", CHANGED)
    assert result.model == "anthropic:any"

    job.note("Keep it short.")
    assert job.work(*TURNS, "Short.").artifact == "Short."


def test_a_damaged_checkpoint_means_starting_again_with_what_is_left_of_the_limits(job):
    job.work(*TURNS, max_calls=1)
    whole = job.checkpoint
    for damage in {"conversation": whole.conversation[:-9]}, {"bundle": whole.bundle[:-9]}:
        result = job.work("Nothing to do.", damage=damage)

        assert (job.turns_asked, result.artifact, result.bundle) == ([0], "Nothing to do.", None)

    result = job.work(*TURNS, max_calls=3, damage=dict(whole))

    assert (job.turns_asked, result.problem.cause) == ([], "calls")
    assert job.project.changes(result) == CHANGED


def test_changes_that_are_too_large_to_keep_leave_the_last_checkpoint_standing(job):
    large = Reply(calls=[call("run", command=f"head -c {MAX_CHECKPOINT_BYTES} /dev/urandom > large")])
    job.work(TURNS[0], large, TURNS[1], max_calls=3)

    result = job.work(*TURNS)

    assert (job.turns_asked, job.project.changes(result)) == ([1, 2, 3], CHANGED)


def test_only_the_latest_claim_stores_a_checkpoint_and_its_report_deletes_it(database_url):
    job = Job(Database(database_url))
    late, latest = job.claim(), job.claim()

    def save(claim, **fields):
        return job.job_claims.heartbeat(claim, Progress(checkpoint=Checkpoint(**fields)))

    save(latest, conversation=b"first", bundle=b"\0\xff")
    save(latest, conversation=b"second")
    assert save(late, conversation=b"late", bundle=b"").cancel
    job.job_claims.report(late, report(old="passed"), [])
    assert job.checkpoint == Checkpoint(conversation=b"second", bundle=b"\0\xff")

    job.job_claims.report(latest, report(old="passed"), [])
    assert job.checkpoint is None
    job.runs.database.engine.dispose()
