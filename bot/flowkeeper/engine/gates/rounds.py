"""Opens rounds and judges the approvals that answer them."""

from flowkeeper.definitions.flow import Stage
from flowkeeper.definitions.people import Approvers
from flowkeeper.engine.check_failures import LEAVES_PROOF, CheckFailure
from flowkeeper.engine.events import Approve, Command, ReviewsChanged, RoundPosted
from flowkeeper.engine.gates import changes, holds, notes
from flowkeeper.engine.jobs import SweepWork
from flowkeeper.engine.notices import NoticeKind
from flowkeeper.engine.progress import StageRun
from flowkeeper.engine.run import Approval, Run
from flowkeeper.engine.stages.routing import answer_requests, finish_step, fresh_loops
from flowkeeper.engine.waits import Round, RoundKind


def who_can_act(run: Run) -> list[str]:
    requesters = [note.author for note in run.notes if note.open_request]
    return list(dict.fromkeys([*run.spec.audience, *requesters]))


def open_round(run: Run, kind: RoundKind, text: str, source: str, fault: CheckFailure | None = None) -> None:
    run.rounds_made += 1
    approvers = Approvers() if kind == "question" else run.plan.approvers(run.stage)
    asks_about_tests = kind == "unproven" and run.step.action == "fails-before"
    opened = Round(
        kind=kind,
        number=run.rounds_made,
        stage=run.stage.id,
        tree=(run.trees.tests if asks_about_tests else run.trees.work).tree,
        commit=run.branch.head if kind == "gate" and run.branch.pull else None,
        invites_review=_invites_review(run),
        fault=fault,
        description=holds.description_to_show(run) if kind == "hold" else None,
        asked_again=holds.why_ask_again(run) if kind == "gate" else None,
        who=approvers.handles(run.spec.subject.repository) or who_can_act(run),
        approvers=approvers,
    )
    run.waits.append(opened)
    shown = opened.model_copy(deep=True)
    is_about_work = kind not in ("question", "human")
    run.say(
        kind,
        to=opened.who,
        stage=opened.stage,
        text=text,
        source=source,
        round=shown,
        changes=changes.record(run, is_unproven=kind == "unproven") if is_about_work else None,
        unread=notes.show_unread(run) if kind in ("gate", "hold") else [],
    )
    if kind == "gate":
        answer_requests(run)


def _invites_review(run: Run) -> bool:
    is_our_draft = run.branch.own and not run.branch.handed_over
    is_about_code = run.plan.hands_over(run.stage) or run.plan.writes(run.stage) != "none"
    return run.branch.pull is not None and (is_our_draft or is_about_code)


def close_round(run: Run) -> None:
    """Also ends a wait for CI, which is about the same commit."""
    if run.ci_wait:
        run.waits.remove(run.ci_wait)
    if closed := run.round:
        run.waits.remove(closed)
        for approval in closed.undecided:
            _turn_down(run, approval, "approved-earlier")


def _turn_down(run: Run, approval: Approve, why: NoticeKind) -> None:
    if approval.via == "note":
        run.add_note(approval.actor, approval.text)
        notes.acknowledge(run, approval)
    else:
        run.say(why, approval.where, thread=approval.thread, to=[approval.actor])


def point_to_thread(run: Run, command: Command) -> None:
    """Answers a command that is being carried out, if what follows from it is posted somewhere else."""
    if command.where and command.where != run.thread:
        run.say("elsewhere", command.where, thread=command.thread, to=[command.actor], text=str(run.thread))


def withdraw(run: Run, event: ReviewsChanged) -> None:
    if run.round and event.dismissed:
        run.round.approved = [each for each in run.round.approved if each.review != event.review]


def round_posted(run: Run, event: RoundPosted) -> None:
    if run.round and run.round.number == event.round and not run.round.posted:
        run.round.posted = event


def approve(run: Run, event: Approve) -> None:
    if run.round:
        run.round.undecided.append(event)
    elif event.via != "review" or not (run.ending or _approved_before(run, event)):
        run.say("has-ended" if run.ending else "no-gate", event.where, thread=event.thread, to=[event.actor])


def _approved_before(run: Run, event: Approve) -> bool:
    """A second reviewer of a round that has passed needs no reply."""
    return any(approval.commit == event.commit for approval in run.approvals)


def stage_accepted_by(run: Run, review: int, commit: str | None) -> tuple[Stage, bool] | None:
    """The stage before the last whose gate this review's commit answered, and whether the gate is passed."""
    current = run.round
    if current and any(each.review == review for each in current.approved):
        stage, has_passed = run.plan.stage(current.stage), False
    else:
        given = [each for each in run.current_approvals if each.kind == "gate" and each.commit == commit]
        if not (given and commit):
            return None
        stage, has_passed = run.plan.stage(given[-1].stage), True
    return None if run.plan.hands_over(stage) else (stage, has_passed)


def settle_approvals(run: Run) -> None:
    """Judges waiting approvals once no push is in doubt. One that names no round needs the round's time."""
    current = run.round
    if current is None or run.branch.suspect or _adopting(run):
        return
    for approval in [each for each in current.undecided if current.posted or each.round is not None]:
        current.undecided.remove(approval)
        if objection := _objection(run, current, approval) or _unread_words(run, current, approval):
            _turn_down(run, approval, objection)
            continue
        _count(run, current, approval)
        if len(current.approved) >= current.approvers.count:
            point_to_thread(run, approval)
            _pass_round(run, current)
            return
        run.say("approval-counted", approval.where, thread=approval.thread, to=[approval.actor])


def _adopting(run: Run) -> bool:
    return any(job.work.kind == "adopt" for job in run.jobs.values())


def _objection(run: Run, current: Round, approval: Approve) -> NoticeKind | None:
    if not current.approvers.includes(approval.actor, approval.teams):
        return "not-an-approver"
    if approval.via == "button":
        if approval.round != current.number:
            return "approved-earlier"
        return "needs-command" if current.kind in ("hold", "disclose") else None
    if approval.via == "review":
        if current.kind != "gate":
            return "needs-command"
        if approval.where != run.branch.pull or approval.commit is None or approval.commit != current.commit:
            return "approved-earlier"
        if approval.dismissed:
            return "approved-dismissed"
    if (posted := current.posted) is None:
        return None if approval.round == current.number else "approved-earlier"
    # GitHub's times are whole seconds. Within one, comment ids still give the order.
    overtaken = approval.comment and posted.comment and approval.comment < posted.comment
    return "approved-earlier" if approval.at < posted.at or overtaken else None


def _unread_words(run: Run, current: Round, approval: Approve) -> NoticeKind | None:
    """With no server, approving again would cost a whole command or job, so the ending tells of them."""
    is_about_work = current.kind not in ("question", "human")
    is_due = run.spec.has_server and is_about_work and notes.would_go_unread(run, approval)
    return "approved-with-note" if is_due else None


def _count(run: Run, current: Round, approval: Approve) -> None:
    others = [each for each in current.approved if each.actor.lower() != approval.actor.lower()]
    current.approved = [*others, approval]
    if approval.review and current.kind == "gate" and not current.invites_review:
        # It approved a document, so it stands for no commit.
        run.reviews[approval.review] = None
        run.add_job(SweepWork())
    if current.kind == "question":
        run.add_note(approval.actor, approval.text, questions=open_questions(run))
    elif approval.text:
        is_aside = bool(approval.review) or current.kind == "human" or notes.is_praise(approval.text)
        run.add_note(approval.actor, approval.text, is_aside=is_aside)


def _pass_round(run: Run, passed: Round) -> None:
    run.waits.remove(passed)
    for each in passed.undecided:
        if each.via == "note":
            run.add_note(each.actor, each.text)
    if passed.kind == "question":
        _take_answers(run)
        return
    run.approvals += [
        Approval(
            kind=passed.kind,
            stage=passed.stage,
            actor=approval.actor,
            tree=passed.tree,
            commit=passed.commit,
            waives=passed.fault and passed.fault.name,
            also_waives=passed.fault.all_names[1:] if passed.fault else [],
            attempt=run.stages[passed.stage].attempts,
            round=passed.number,
        )
        for approval in passed.approved
    ]
    if passed.kind == "human":
        said = "\n\n".join(each.text for each in passed.approved if each.text)
        finish_by_hand(run, said or f"Done by {passed.approved[-1].actor}.")
    elif passed.kind == "gate":
        finish_step(run)
    elif passed.fault and passed.fault.name in LEAVES_PROOF:
        fresh_loops(run)
    elif passed.fault:
        run.no_more_attempts = run.ends_attempts(passed.stage, passed.fault.name)


def finish_by_hand(run: Run, artifact: str) -> None:
    run.state.artifact = artifact
    if run.stage in run.plan.writers():
        for note in run.notes:
            note.read_by_writer = True
    finish_step(run)


def _askers(run: Run) -> list[StageRun]:
    parts = run.breakdown.states.values() if run.breakdown and run.stage.subtasks else ()
    return [state for state in (run.state, *parts) if state.questions]


def open_questions(run: Run) -> list[str]:
    return [question for state in _askers(run) for question in state.questions]


def _take_answers(run: Run) -> None:
    run.state.attempts += bool(run.state.questions)
    for state in _askers(run):
        state.questions, state.asked = [], state.asked + 1
