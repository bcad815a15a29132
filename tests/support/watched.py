"""A world that makes moves in any order, and holds each of the engine's decisions to its promises."""

from datetime import timedelta

from flowkeeper.engine import events, jobs
from flowkeeper.engine.decide import decide
from flowkeeper.engine.progress import _BETWEEN_REPORTS
from flowkeeper.engine.protocol import JobError
from flowkeeper.engine.stages import budget
from tests.support.engine import World

MOVES = (
    ["settle"] * 6
    + ["finish"] * 6
    + ["approve", "review", "old review", "deliver"] * 3
    + ["post", "button", "late approve", "repeat", "revise", "note", "retry", "resume", "skip"]
    + ["cancel", "push", "bad push", "hear of push", "outage", "bad work", "retarget", "target back"]
    + ["slow ci", "red ci", "bad title", "hear of ci", "ask", "object", "time passes", "overspend"]
    + ["base moves", "base conflicts", "hear of base", "suspend", "unsuspend", "unsuspend"]
)


class Watched(World):
    """Keeps its own account of what people did and what tests ran, and holds every decision to it."""

    def __init__(self, **settings):
        super().__init__(**settings)
        self.history, self.in_transit, self.tested = [], [], set()
        self.pushed_base = "base"
        self.tried, self.seen = set(), set()
        self.heads, self.green, self.approved, self.posted = [], set(), [], {}

    def apply(self, happened):
        before = self.run
        untouched = before.model_dump_json()
        decision = decide(before, happened)
        assert before.model_dump_json() == untouched
        self.run = decision.run
        self.history.append(happened)
        if isinstance(getattr(happened, "outcome", None), jobs.Pushed) and happened.job in before.jobs:
            self.pushed_base = before.trees.base.tree
        self.check_approvals(before)
        for job in decision.jobs:
            if isinstance(job.work, jobs.PushWork):
                self.check_push(job.work)
        self.check_base(before)
        self.check_attempts(before, happened, decision.jobs)
        assert self.run.ending or self.run.jobs or self.run.waits or self.run.access_loss, "the run is stuck"
        assert not (
            self.run.access_loss and any(isinstance(job.work, jobs.StageWork) for job in decision.jobs)
        )
        assert len(self.run.waits) <= 1
        self.check_lanes()

    def check_base(self, before):
        news = self.run.trees.base.tree.removeprefix(before.trees.base.tree)
        if news:
            assert "clash" in news or self.run.spec.rules.up_to_date
            assert self.run.spec.subject.kind == "issue"
            assert not before.ending
            assert not (before.round and (before.round.approved or before.round.undecided))

    def check_attempts(self, before, happened, started):
        """Unless a person or the base branch gives cause, no attempt and no waived question comes twice."""
        run = self.run
        if (
            isinstance(happened, events.Command | events.Tick | events.RoundPosted)
            or run.trees.base != before.trees.base
        ):
            self.tried.clear()
        for job in started:
            state = run.stages.get(job.stage)
            if (
                job.work.kind == "agent"
                and state.feedback
                and not state.missed
                and job.attempt not in self.seen
            ):
                self.seen.add(job.attempt)
                latest_answer = state.artifact.rpartition(_BETWEEN_REPORTS)[2]
                attempt = job.stage, job.work.on.tree, state.feedback.name, latest_answer
                assert attempt not in self.tried or state.feedback.name in ("collided", "interrupted")
                self.tried.add(attempt)
        if run.round and run.round.fault and run.round.number > before.rounds_made:
            asked = run.round.fault.name, run.round.tree
            assert asked not in {(each.waives, each.tree) for each in run.approvals}

    def check_lanes(self):
        run = self.run
        at_work = [job for job in run.jobs.values() if isinstance(job.work, jobs.StageWork) and job.stage]
        assert len({(job.stage, job.subtask) for job in at_work}) == len(at_work)
        assert all(run.stages[job.stage].status == "running" for job in at_work)
        assert not (run.round and at_work)
        assert all(each in run.plan.group(run.running[0]) for each in run.running)
        assert sum(job.dollars for job in self.agents()) <= max(budget.dollars_left(run), 0) + 0.5

    def outcome(self, job):
        outcome = super().outcome(job)
        if isinstance(job.work, jobs.SuiteWork) and outcome.exit_code == 0:
            self.green.add(job.work.on.tree)
        if isinstance(job.work, jobs.SuiteWork):
            self.tested.add(job.work.on.tree)
        if self.head and self.head not in self.heads:
            self.heads.append(self.head)
        return outcome

    def approval(self, **fields):
        """Notes which round, if any, a person was really answering."""
        self.now += timedelta(seconds=1)
        made = events.Approve(
            at=self.now,
            key=f"act-{next(self.ids)}",
            actor=f"writer{next(self.ids)}",
            where=self.run.thread,
            **fields,
        )
        current = self.run.round
        if current and current.posted:
            is_valid = {
                "command": True,
                "review": current.kind == "gate"
                and made.commit is not None
                and made.commit == current.commit,
                "button": current.kind not in ("hold", "disclose") and made.round == current.number,
            }[made.via]
            if is_valid:
                self.approved.append((made.actor, current.kind, current.stage, current.tree, current.number))
        return made

    def check_approvals(self, before):
        for approval in self.run.approvals[len(before.approvals) :]:
            if approval.kind == "human":
                continue
            if approval.at_hold:
                self.check_answer_at_hold(approval)
                continue
            answered = (approval.actor, approval.kind, approval.stage, approval.tree, before.round.number)
            assert answered in self.approved
        for stage in self.run.plan.stages:
            passes = self.run.stages[stage.id].status == "passed" != before.stages[stage.id].status
            if passes and self.run.plan.gate(stage) == "review":
                [approval] = self.run.approvals[len(before.approvals) :]
                assert (approval.kind, approval.stage, approval.tree) == (
                    "gate",
                    stage.id,
                    self.run.trees.work.tree,
                )

    def check_answer_at_hold(self, approval):
        run = self.run
        hold = next(each.round for each in reversed(run.notices) if each.kind == "hold")
        assert (approval.actor, "hold", approval.stage, run.trees.work.tree, hold.number) in self.approved
        assert hold.description == run.stages[approval.stage].artifact
        assert run.ci.commit == run.branch.head and run.ci.seen == jobs.CiSeen(passed=["build"])

    def check_push(self, push):
        run, tree = self.run, push.work.tree
        assert not self.markers(run.trees).in_work
        # GitHub must be told of each merge, once.
        is_merged = run.trees.base.tree != self.pushed_base and run.branch.head is not None
        assert push.merges == (run.trees.base.commit if is_merged else None)
        if run.spec.is_confidential:
            assert any(kind == "disclose" for _, kind, _, _, _ in self.approved)
        if run.spec.holds_code and tree != run.branch.tree:
            assert any((kind, held) == ("hold", tree) for _, kind, _, held, _ in self.approved)
        if push.hand_over:
            waived = any((kind, held) == ("unproven", tree) for _, kind, _, held, _ in self.approved)
            assert tree in self.green or (waived and tree in self.tested)
            assert run.trees.base.tree in self.tested and tree.startswith(run.trees.base.tree)
            assert all(note.read_by_writer for note in run.notes if note.open_request)
            assert push.documents == {} and not run.unmerged
            assert not run.breakdown or {each.status for each in run.breakdown.states.values()} == {"passed"}
            if run.plan.gate(run.plan.stages[0]) == "review":
                assert any(stage == run.plan.stages[0].id for _, _, stage, _, _ in self.approved)

    def move(self, name, pick):
        run, waiting = self.run, list(self.run.jobs.values())
        job = waiting[pick % len(waiting)] if waiting else None
        if name == "settle":
            self.settle()
        elif name == "finish" and job:
            self.finish(job)
        elif name == "outage" and job:
            self.finish(job, JobError(cause="github", message="Down."))
        elif name == "bad work" and job and isinstance(job.work, jobs.AgentWork):
            self.finish(job, self.answer(job, change=["break", "vacuous", None][pick % 3]))
        elif name == "object" and job and isinstance(job.work, jobs.AgentWork):
            said = ["DISPUTE: It is wrong.", "REMAINING: The code."][pick % 2]
            self.finish(job, self.answer(job, change=None, artifact=f"{said}\nVERDICT: FAIL"))
        elif name == "ask" and job and isinstance(job.work, jobs.AgentWork):
            self.finish(job, self.answer(job, artifact="QUESTION: Which?"))
        elif name == "overspend" and job and isinstance(job.work, jobs.AgentWork):
            self.finish(
                job, self.answer(job, cost=job.dollars, problem=JobError(cause="cost", message="Spent."))
            )
        elif name == "time passes" and run.wakes_at:
            self.now = max(self.now, run.wakes_at)
            self.send(events.Tick)
        elif name == "post" and run.round:
            self.send(events.RoundPosted, round=run.round.number)
        elif name == "approve":
            self.apply(self.approval())
        elif name == "late approve":
            self.in_transit.append(self.approval())
        elif name == "review":
            self.in_transit.append(self.approval(via="review", commit=self.head))
        elif name == "old review" and self.heads:
            self.apply(self.approval(via="review", commit=self.heads[pick % len(self.heads)]))
        elif name == "button" and any(notice.round for notice in run.notices):
            shown = run.rounds_made - (run.round is not None and not run.round.posted)
            self.apply(self.approval(via="button", round=shown - pick % 2))
        elif name == "deliver" and self.in_transit:
            self.apply(self.in_transit.pop(pick % len(self.in_transit)))
        elif name == "repeat" and self.history:
            self.apply(self.history[pick % len(self.history)])
        elif name in ("push", "bad push") and self.head:
            self.person_pushes("break" if name == "bad push" else "theirs")
        elif name in ("slow ci", "red ci"):
            self.ci = [jobs.CiSeen(pending=["build"]) if name == "slow ci" else jobs.CiSeen(failed=["build"])]
        elif name == "bad title":
            self.ci = [jobs.CiSeen(failed=["commitlint"], about_wording=["commitlint"])]
        elif name == "hear of ci" and self.head:
            self.send(events.CiChanged, commit=self.head)
        elif name in ("base moves", "base conflicts"):
            self.base_moves("moved" if name == "base moves" else ["clash", "clashnew"][pick % 2])
        elif name == "hear of base":
            self.send(events.BaseMoved)
        elif name in ("suspend", "unsuspend"):
            access_loss = "suspended" if name == "suspend" and pick % 2 else None
            self.send(
                events.AccessChanged, repository="example/shop", installation=1, access_loss=access_loss
            )
        elif name == "hear of push":
            self.send(events.BranchMoved, head=self.head)
        elif name in ("retarget", "target back"):
            self.send(events.Retargeted, target="release" if name == "retarget" else "main")
        elif name == "retry":
            self.send(events.Retry, text=["", *run.stages][pick % (len(run.stages) + 1)])
        elif kind := COMMANDS.get(name):
            self.send(kind, text=["More, please.", "Add a test.", "Reword the commit message."][pick % 3])


COMMANDS = {
    "revise": events.Revise,
    "note": events.AddNote,
    "resume": events.Resume,
    "skip": events.Skip,
    "cancel": events.Cancel,
}
