"""Drives the pure engine, with a make-believe world in place of runners and GitHub."""

import itertools
from datetime import UTC, datetime, timedelta

from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.engine import events, jobs
from flowkeeper.engine.branch.upstream import CaughtUp, Markers
from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.decide import decide, start
from flowkeeper.engine.protocol import Case, CommandReport, SuiteReport, Usage
from flowkeeper.engine.questions import Question
from flowkeeper.engine.spec import BranchRules, Limits, Options, Passage, RunSpec, Subject
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.engine.trees import Accepted, Adoption, Comparison, Trees
from flowkeeper.jobs.spec import spec_for
from flowkeeper.publish.view import Links, View
from flowkeeper.settings import Settings

START = datetime(2030, 1, 1, tzinfo=UTC)
LIMITS = Limits(
    run_dollars=10,
    max_run_dollars=20,
    run_tokens=1000,
    stage_tokens=500,
    stage_calls=9,
    stage_seconds=60,
    ci_start_seconds=0,
    ci_seconds=3600,
)


def snapshot(tree):
    return Snapshot(commit=f"commit of {tree}", tree=tree)


def report(exit_code=None, unloadable=(), whole=True, **outcomes):
    """A case whose name starts with `new` is in the new test file."""
    cases = {
        name: Case(outcome=outcome, file="test_new.py" if name.startswith("new") else "test_old.py")
        for name, outcome in outcomes.items()
    }
    failed = int(bool(unloadable) or any(outcome in ("failed", "error") for outcome in outcomes.values()))
    return SuiteReport(
        exit_code=failed if exit_code is None else exit_code,
        cases=cases,
        whole=whole,
        unloadable=dict.fromkeys(unloadable, "no such module"),
    )


def spec(
    flow="bugfix",
    ci_start_seconds=0,
    files=None,
    kind="issue",
    trusted=True,
    test="run-tests {REPORT}",
    config=None,
    plan=None,
    tools=None,
    linters=(),
    private=False,
    rules=None,
    image=None,
    **options,
):
    files = (files or {}) | ({".github/flowkeeper.yml": config} if config else {})
    catalog = load_catalog({path: text.encode() for path, text in files.items()})
    given = [Passage(source="plan", author="maintainer", text=plan, trusted=True)] if plan else []
    judges = catalog.flow(flow).only_proves
    return RunSpec(
        pull_branch="topic" if kind == "pull" else None,
        subject=Subject(
            kind=kind,
            repository="example/shop",
            installation=int(kind != "checkout"),
            number=1,
            title="A bug",
            target="main",
            private=private,
        ),
        starter="maintainer",
        started_at=START,
        task=[Passage(source="issue", author="reporter", text="It is off by one.", trusted=trusted), *given],
        options=Options(**options),
        question=Question(is_closed=True) if catalog.flow(flow).answers else None,
        flow=catalog.flow(flow),
        roles=catalog.roles_for(catalog.flow(flow)),
        config=catalog.config,
        toolchain=Toolchain(
            image=image, test=test, checks=catalog.config.checks, tools=tools or {}, linters=linters
        ),
        limits=LIMITS.model_copy(update={"ci_start_seconds": ci_start_seconds}),
        rules=BranchRules(**rules or {}),
        origin=snapshot("base").commit,
        base=snapshot("base+test0+fix0" if judges else "base"),
        since=snapshot("base") if judges else None,
    )


def custom_flow(stages):
    return {
        "flow": "custom",
        "files": {".github/flowkeeper/flows/custom.yml": f"name: custom\nstages:\n{stages}"},
    }


class World:
    """A tree's name lists its changes, such as `base+test1+fix2`, and its tests behave as the name says."""

    def __init__(self, **settings):
        self.run = start("run", spec(**settings)).run
        self.now = START
        self.ids = itertools.count(1)
        self.head, self.head_tree = self.run.branch.head, "base"
        self.done = []
        # The base branch's tree. A change to it named `clash` conflicts with the run's work.
        self.tip = "base"
        # What the repository's CI says next, before it passes.
        self.ci = []
        # By stage, or by stage and purpose: the agent's next answers, in place of good ones.
        self.answers = {}
        # Gives the fields of a command's report.
        self.command_result = lambda command, tree: {"exit_code": int(command == "false")}

    def send(self, kind, **fields):
        self.now += timedelta(seconds=1)
        if issubclass(kind, events.Command):
            fields = {
                "key": f"act-{next(self.ids)}",
                "actor": "maintainer",
                "where": self.run.thread,
                **fields,
            }
        event = kind(**{"at": self.now, **fields})
        self.apply(event)
        return event

    def apply(self, event):
        self.run = decide(self.run, event).run

    def shown(self):
        """Everything that is posted for the run as it stands."""
        view = View(self.run, Links("https://bot.example"), [])
        notices = (each for each in self.run.notices if each.kind != "review-request")
        return "\n".join([view.status_comment(), *(body for each in notices for body in view.comments(each))])

    def prompt(self, job):
        return spec_for(Settings(agent_command="agent"), self.run.seen_by(job), job, job.work).prompt

    def agents(self):
        return [job for job in self.run.jobs.values() if job.work.kind == "agent"]

    def finish(self, job, outcome=None):
        self.done.append(job)
        return self.send(events.JobDone, job=job.key, outcome=outcome or self.outcome(job))

    def settle(self):
        while self.run.jobs:
            self.finish(next(iter(self.run.jobs.values())))
        if self.run.round and not self.run.round.posted:
            self.send(events.RoundPosted, round=self.run.round.number, comment=next(self.ids))
        return self.run

    def run_until(self, kind, stage=None):
        """Finishes jobs up to the next one of this kind, and returns that."""
        while True:
            job = next(iter(self.run.jobs.values()))
            if job.work.kind == kind and stage in (None, job.stage):
                return job
            self.finish(job)

    def command(self, kind, **fields):
        self.send(kind, **fields)
        return self.settle()

    def person_pushes(self, change):
        self.head, self.head_tree = f"head{next(self.ids)}", f"{self.head_tree}+{change}"

    def outcome(self, job):
        work = job.work
        match work:
            case jobs.AgentWork():
                planned = self.answers.get(
                    (job.subtask or job.stage) if work.purpose == "stage" else (job.stage, work.purpose)
                )
                return self.answer(job, **(planned.pop(0) if planned else {}))
            case jobs.SuiteWork():
                return self.suite(work.on.tree)
            case jobs.CommandWork():
                return jobs.Ran(
                    reports=[
                        CommandReport(command=each, **self.command_result(each, work.on.tree))
                        for each in work.commands
                    ]
                )
            case jobs.CompareWork():
                return Comparison(
                    new_tests=["test_new.py"], edited_tests=["test_new.py"] * ("edit" in work.trees.work.tree)
                )
            case jobs.SplitWork():
                return self.split(work)
            case jobs.RevertWork():
                return jobs.Reverted(parts={})
            case jobs.MergeWork():
                change = work.theirs.tree.removeprefix(work.base.tree)
                clashes = "clash" in change and "clash" in work.on.tree
                return jobs.Merged(snapshot=snapshot(work.on.tree + change), conflicts=["shop.py"] * clashes)
            case jobs.MutateWork():
                return jobs.Mutated(
                    mutants=[snapshot(f"{work.on.tree}+{each.replace}") for each in work.mutations]
                )
            case jobs.LocateWork():
                return jobs.Located(ranges={"shop.py": [(1, 5)]})
            case jobs.DifferenceWork():
                files = ["shop.py"] * (work.since.tree != work.to.tree)
                return jobs.Differed(
                    files=files, patch=f"-{work.since.tree}\n+{work.to.tree}", source=job.key
                )
            case jobs.DiffWork():
                return jobs.Diffed(patch=f"the diff of {work.to.tree}")
            case jobs.PushWork():
                return self.push(work)
            case jobs.CiWork():
                return self.ci.pop(0) if self.ci else jobs.CiSeen(passed=["build"])
            case jobs.AdoptWork():
                return self.adopt()
            case jobs.BaseWork():
                return self.catch_up(work)
            case jobs.MarkersWork():
                return self.markers(work.trees)
        return jobs.Swept()

    def answer(self, job, change="", cost=0.01, files=(), deleted=(), **fields):
        run, fields = self.run, {"artifact": "Done.\nVERDICT: PASS\nVERDICT: APPROVE", **fields}
        fields.setdefault("usage", Usage(calls=1, input_tokens=10, cost=cost))
        writes = run.plan.writes(run.plan.stage(job.stage)) if job.work.purpose == "stage" else "none"
        if writes != "none" and change is not None:
            name = change or f"{'test' if writes == 'tests' else 'fix'}{next(self.ids)}"
            fields["change"] = Accepted(
                snapshot=snapshot(f"{job.work.on.tree}+{name}"),
                changed=[*files, *deleted] or [name],
                added=files,
                deleted=deleted,
            )
            if run.plan.reproduces(run.plan.stage(job.stage)) and job.work.on != run.trees.work:
                fields["merged"] = snapshot(f"{run.trees.work.tree}+{name}")
        return jobs.Answered(model="a-model", **fields)

    @staticmethod
    def split(work):
        def without(*words):
            parts = work.trees.work.tree.split("+")
            return snapshot("+".join(part for part in parts if not part.startswith(words)))

        change = without("doubt") if work.doubts else work.trees.work
        before = without("fix0") if work.trees.work.tree.endswith("fix0") else work.trees.tests
        return jobs.Split(
            change=change,
            before=before,
            with_manifests=before,
            old=without("test", "vacuous", "doubt"),
            old_with_manifests=without("test", "vacuous", "doubt"),
            as_written=work.trees.work,
            tests=["test_new.py"],
            sources=["shop.py"],
        )

    @staticmethod
    def suite(tree):
        outcomes = {"old": "failed" if tree.rfind("break") > tree.rfind("fix") else "passed"}
        if "test" in tree or "vacuous" in tree:
            outcomes["new"] = "passed" if "fix" in tree or "test" not in tree else "failed"
        if "pin" in tree:
            outcomes["new_pin"] = "failed" if tree.rfind("bug") > tree.rfind("fix") else "passed"
        return report(**outcomes)

    def push(self, work):
        if work.expected != self.head:
            return jobs.Moved()
        if work.replaces or (work.work.tree, work.documents) != (
            self.run.branch.tree,
            self.run.branch.documents,
        ):
            self.head, self.head_tree = f"head{next(self.ids)}", work.work.tree
        return jobs.Pushed(branch="flow/1-a-bug", head=self.head, pull=self.run.branch.pull or 2)

    def adopt(self):
        run = self.run
        if self.head == run.branch.head:
            return jobs.Unmoved()
        theirs = self.head_tree.removeprefix(run.branch.tree)
        trees = Trees(base=run.trees.base, tests=run.trees.tests, work=snapshot(run.trees.work.tree + theirs))
        return Adoption(head=self.head, pushed_tree=self.head_tree, trees=trees)

    def base_moves(self, change="moved"):
        self.tip += f"+{change}{next(self.ids)}"

    def catch_up(self, work):
        trees, old = work.trees, work.trees.base.tree
        news = self.tip.removeprefix(old)
        if not news or not (work.always or "clash" in news):
            return jobs.Unmoved()

        def merged(side, conflicts):
            return snapshot(self.tip + side.tree.removeprefix(old) + "+markers" * conflicts)

        in_tests = "clashnew" in news and trees.tests != trees.base
        trees = Trees(
            base=snapshot(self.tip),
            tests=merged(trees.tests, in_tests),
            work=merged(trees.work, "clash" in news),
        )
        return CaughtUp(tip=trees.base, merged=self.markers(trees), conflicts=["shop.py"] * ("clash" in news))

    @staticmethod
    def markers(trees):
        in_tests = trees.tests.tree.rfind("markers") > trees.tests.tree.rfind("test")
        in_work = trees.work.tree.rfind("markers") > trees.work.tree.rfind("fix")
        return Markers(trees=trees, in_tests=["test_new.py"] * in_tests, in_work=["shop.py"] * in_work)

    def said(self):
        return [notice.kind for notice in self.run.notices]

    def attempts(self):
        return {stage: state.attempts for stage, state in self.run.stages.items()}
