"""The engine's two doors: `start` makes a run, and `decide` applies one event to it."""

from dataclasses import dataclass
from datetime import datetime

from flowkeeper.engine import events, results
from flowkeeper.engine.branch import access, ci, pushes
from flowkeeper.engine.gates import commands, external_stages, rounds
from flowkeeper.engine.jobs import Job, SweepWork
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.progress import StageRun
from flowkeeper.engine.run import Branch, Run
from flowkeeper.engine.spec import RunSpec
from flowkeeper.engine.stages.failures import stop
from flowkeeper.engine.stages.routing import end
from flowkeeper.engine.stages.steps import advance
from flowkeeper.engine.trees import Trees


@dataclass(frozen=True)
class Decision:
    run: Run
    jobs: list[Job]
    # When to send a Tick, unless an earlier decision has asked for that one.
    timer: datetime | None = None


def start(run_id: str, spec: RunSpec) -> Decision:
    base, subject = spec.base, spec.subject
    branch = Branch(name="", parent=base.commit, tree=base.tree, own=subject.kind in ("issue", "fork"))
    if spec.pull_branch:
        branch.name, branch.head, branch.pull = spec.pull_branch, base.commit, subject.number
    run = Run(
        id=run_id,
        spec=spec,
        now=spec.started_at,
        stages={stage.id: StageRun() for stage in Plan(spec).stages},
        trees=Trees(base=spec.since or base, tests=spec.since or base, work=base),
        branch=branch,
    )
    advance(run)
    return Decision(run, list(run.jobs.values()))


def decide(before: Run, event: events.Event) -> Decision:
    run = before.model_copy(deep=True)
    run.now = max(run.now, event.at)
    if isinstance(event, events.Command):
        _obey(run, event)
    else:
        _observe(run, event)
    advance(run)
    is_set = run.wakes_at == before.wakes_at and not isinstance(event, events.Tick)
    new_jobs = [job for key, job in run.jobs.items() if key not in before.jobs]
    return Decision(run, new_jobs, None if is_set else run.wakes_at)


def _obey(run: Run, command: events.Command) -> None:
    # A command from before the trigger was meant for an earlier run.
    if command.key in run.seen or command.at < run.spec.started_at:
        return
    run.seen.append(command.key)
    run.retrying = None
    match command:
        # A cancel may have been handled ahead of it, and must stand.
        case events.Resume() | events.Retry() if (
            run.ending and run.cancelled_at and command.at < run.cancelled_at
        ):
            commands.reply(run, command, "has-ended")
        case events.Approve():
            rounds.approve(run, command)
        case _ if command.round not in (None, run.rounds_made):
            commands.reply(run, command, "old-button")
        case events.Revise():
            commands.revise(run, command)
        case events.AddNote():
            commands.note(run, command)
        case events.Status():
            commands.reply(run, command, "status")
        case events.Resume():
            commands.resume(run, command)
        case events.Retry():
            commands.retry(run, command)
        case events.Skip():
            commands.skip(run, command)
        case events.Cancel():
            commands.cancel(run, command)


def _observe(run: Run, event: events.Event) -> None:
    match event:
        case events.JobDone():
            results.job_done(run, event)
        case events.VersionsChosen():
            results.note_versions(run, event.versions)
        case events.Attached():
            latest = {each.key: each for each in (*run.attachments, *event.attachments)}
            run.attachments = list(latest.values())
            if any(not (each.trusted or each.problem) for each in event.attachments):
                run.spec = run.spec.model_copy(update={"has_outside_file": True})
        case events.ImagesRefused():
            run.attachments = [
                each.model_copy(update={"refused_by": event.models.get(each.name, each.refused_by)})
                for each in run.attachments
            ]
        case events.RoundPosted():
            rounds.round_posted(run, event)
        case events.Echo():
            run.say("echo", event.where, echo=event)
        case events.ReviewsChanged():
            run.reviews.setdefault(event.review, event.commit)
            rounds.withdraw(run, event)
            pushes.sweep(run)
        case events.BranchMoved():
            run.branch.suspect |= run.branch.head not in (None, event.head)
        case events.Retargeted():
            _retargeted(run, event.target)
        case events.MadePublic():
            access.made_public(run)
        case events.Closed():
            if not run.ending and event.number in (run.spec.subject.number, run.branch.pull):
                end(run, "merged" if event.merged else "closed")
        case events.BaseMoved():
            run.upstream.moved = True
        case events.AccessChanged():
            access.changed(run, event)
        case events.CiChanged():
            ci.changed(run, event.commit)
        case events.JobProgress():
            run.progress = event
            if event.stage:
                run.stages[event.stage].url = event.url
        case events.Claimed():
            external_stages.claimed(run, event)
        case events.Queued():
            run.queued = event if event.place else None
        case events.Tick():
            _tick(run, event.at)


def _tick(run: Run, now: datetime) -> None:
    if run.expires_at and run.expires_at <= now:
        end(run, "expired")
    elif run.reminds_at and run.reminds_at <= now:
        if current := run.round:
            current.reminded = True
            run.say("reminder", to=current.who, stage=current.stage)
        else:
            external_stages.remind(run)
    if run.sweep_at and run.sweep_at <= now:
        run.sweep_at = None
        run.add_job(SweepWork())
    if run.ci_wait and run.ci_wait.until <= now:
        ci.look_again(run)
    if run.stop and run.stop.problem and run.stop.until and run.stop.until <= now:
        cause = run.stop.problem.cause
        run.retrying, run.retries = cause, run.retries + 1 if cause == run.retrying else 1
        commands.go_on(run)


def _retargeted(run: Run, target: str) -> None:
    run.branch.retargeted = target if target != run.spec.subject.target else None
    if run.branch.retargeted and run.round:
        stop(run, target)
    elif not run.branch.retargeted and run.stop and run.stop.target:
        run.waits = []
