"""Tells a writer's question from other words, and gives its run what the thread's own run has done."""

import threading
from contextlib import suppress
from dataclasses import replace

from flowkeeper.definitions.flow import ASK
from flowkeeper.engine.questions import OtherRun
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import RunSpec
from flowkeeper.executors import models
from flowkeeper.git.program import GitError
from flowkeeper.github.models import Issue, ReviewComment
from flowkeeper.handlers import commands, permissions
from flowkeeper.handlers.context import EventContext
from flowkeeper.intake.commands import Start
from flowkeeper.intake.deliveries import may_command
from flowkeeper.intake.questions import expects_answer, holds_question, mentioned_question
from flowkeeper.jobs.results import refs_of, restore_commits
from flowkeeper.publish.view import Links
from flowkeeper.publish.wording import render
from flowkeeper.runs.refusals import REFUSALS, CannotStart
from flowkeeper.runs.start import prepare_run

MAX_DOCUMENT_CHARACTERS = 100_000
RUN_PATCH = "run.patch"


def may_be_for_us(context: EventContext, comment: ReviewComment) -> bool:
    """Every reply in a review thread is delivered. Where no run has been, GitHub is not asked about it."""
    if not comment.in_reply_to_id or context.runs.has_any_about(context.repo.id, context.payload.number):
        return True
    return may_command(comment.body, context.repo.app.login)


def asked_in(context: EventContext, text: str | None) -> Start | None:
    """For a writer's words that hold no command. Raises one of REFUSALS."""
    said = mentioned_question(text, context.repo.app.login)
    is_reply = said is None and expects_answer(text) and context.trigger.follows_own_comment
    if (said is None and not is_reply) or _is_feedback(context):
        return None
    if said is not None:
        _check_can_ask(context)
        return Start(ASK, said)
    # Whoever did not name us may have meant nothing by it, and gets no refusal.
    with suppress(*REFUSALS):
        _check_can_ask(context)
        permissions.check_starter(context, ASK)
        return Start(ASK, text or "")
    return None


def _check_can_ask(context: EventContext) -> None:
    """A repository's own `ask` may be any flow, and prose must not start one that changes something."""
    if not (context.settings.runs_flow(ASK) and context.trigger.catalog.flow(ASK).answers):
        raise CannotStart("no_answers")


def _is_feedback(context: EventContext) -> bool:
    """A review's inline comments are delivered apart from it, and go where it goes."""
    payload, run = context.payload, context.run
    if not (run and payload.pull_request):
        return False
    review = payload.review
    if payload.comment and payload.comment.pull_request_review_id:
        review = context.repo.review(payload.number, payload.comment.pull_request_review_id)
    return review is not None and commands.is_feedback(run, review, payload.pull_request)


def prepare(context: EventContext, issue: Issue, command: Start, label: str | None) -> RunSpec:
    """Raises one of REFUSALS."""
    if said := context.payload.comment or context.payload.review:
        if not holds_question(said.body or "", command.task):
            raise CannotStart("no_question")
        # What stands above the question, such as a quotation or a log, is part of it.
        command = replace(command, task=said.body or "")
    if context.settings.workers:
        # A process's first answer would otherwise wait for GitHub, and then for the model's libraries.
        threading.Thread(target=models.warm_up, args=[context.settings], daemon=True).start()
    request, other = context.trigger.on_issue(issue, command), context.run
    spec = prepare_run(context.settings, context.remote, replace(request, label=label, beside=other))
    assert spec.question
    # The repository may have been made public since that run began.
    if other is None or (other.spec.flow.disclosure != "public" and not spec.subject.private):
        return spec
    seen = OtherRun(
        flow=other.spec.flow.name,
        state=render("questions", "state_of_run", language="en", run=other, links=Links("")),
        documents=_documents(context, other, spec),
    )
    # If the repository is made public before the answer is posted, the answer is confidential too.
    flow = spec.flow.model_copy(update={"disclosure": other.spec.flow.disclosure})
    return spec.model_copy(update={"question": spec.question.model_copy(update={"run": seen}), "flow": flow})


def _documents(context: EventContext, run: Run, spec: RunSpec) -> dict[str, str]:
    written = ((run.plan.artifact(stage), run.stages[stage.id].artifact) for stage in run.plan.stages)
    texts = {f"run-{name}": text for name, text in written if text}
    if run.spec.subject.number != spec.subject.number:
        # The thread of the run's pull request doesn't say what was asked for.
        texts["run-task.md"] = "\n\n".join(passage.text for passage in run.spec.task)
    base, work = run.trees.base, run.trees.work
    if run.plan.changes_code and work.tree not in (base.tree, spec.base.tree):
        # An old run's commits may be gone, and the question may not be about them.
        with suppress(GitError):
            restore_commits(
                context.runs.database, context.remote, run, {base.commit, work.commit}, refs_of(run)
            )
            texts[RUN_PATCH] = context.remote.repository.diff(base.commit, work.commit)
    return {name: _shortened(text) for name, text in texts.items()}


def _shortened(text: str) -> str:
    is_long = len(text) > MAX_DOCUMENT_CHARACTERS
    return f"{text[:MAX_DOCUMENT_CHARACTERS]}\n[The rest is left out.]\n" if is_long else text
