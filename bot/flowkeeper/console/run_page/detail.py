"""A run, as its page and the API give it."""

from datetime import datetime
from typing import Literal
from urllib.parse import quote

from pydantic import BaseModel, Field

from flowkeeper.console.context import RequestContext
from flowkeeper.console.run_page.jobs import JobDetail, jobs_of, total
from flowkeeper.console.run_page.proof import ProofDetail, proof_of
from flowkeeper.console.run_page.stages import StageDetail, stages_of
from flowkeeper.console.run_page.words import Words, without_secrets
from flowkeeper.engine.notices import Notice
from flowkeeper.engine.protocol import Usage
from flowkeeper.engine.run import Ending, Note, Run, RunStatus
from flowkeeper.engine.spec import Passage
from flowkeeper.engine.stages import budget
from flowkeeper.engine.waits import RoundKind
from flowkeeper.store.runs import is_merged, phase_of
from flowkeeper.text.markdown import code_span


class Waiting(BaseModel):
    kind: RoundKind | Literal["stop", "ci", "external"]
    stage: str | None
    who: list[str] = Field([], description="The people and teams who were asked.")
    question: str = ""
    artifact: str | None = Field(None, description="What they are asked about.")
    until: datetime | None = Field(None, description="When the run goes on, or looks again, by itself.")


class NoteDetail(BaseModel):
    author: str
    text: str
    heard: bool = Field(description="Whether an agent has been given it.")


class RunDetail(BaseModel):
    id: str
    repository: str
    number: int
    title: str
    flow: str
    status: RunStatus | Literal["queued"]
    ending: Ending | None
    merged: bool = Field(description="Whether its change has been merged, even after it ended.")
    summary: str = Field(description="What it is doing or waits for, and who can act.")
    place: int | None = Field(description="In the queue, while it is queued.")
    waiting: Waiting | None
    current_stage: str | None
    started_by: str
    started_at: datetime
    url: str
    issue_url: str | None
    pull: int | None
    pull_url: str | None
    branch: str | None
    branch_url: str | None
    usage: Usage
    budget: float = Field(description="In dollars.")
    stages: list[StageDetail]
    jobs: list[JobDetail]
    proof: ProofDetail
    task: list[Passage]
    notes: list[NoteDetail]


def words_for(context: RequestContext, run: Run) -> Words:
    return Words(run, context.language, context.bot.known_secrets)


def standing(context: RequestContext, run: Run) -> tuple[RunStatus | Literal["queued"], int | None, bool]:
    """Its status, its place in the queue, and whether it was merged. The run itself may know neither."""
    place = context.bot.stage_queue.places().get(run.id) if run.jobs else None
    with context.bot.database.reading() as connection:
        merged = is_merged(connection, run.id)
    return ("queued", place, merged) if phase_of(run, place) == "queued" else (run.status, None, merged)


def detail_of(context: RequestContext, run: Run) -> RunDetail:
    subject, branch, settings = run.spec.subject, run.branch, context.bot.settings
    words, jobs = words_for(context, run), jobs_of(context, run)
    repository = context.repo_of(run).name
    home = f"{settings.github_url}/{repository}"
    status, place, merged = standing(context, run)
    pull = branch.pull or (subject.number if subject.kind != "issue" else None)
    is_pushed = bool(branch.name and branch.head)
    detail = RunDetail(
        id=run.id,
        repository=repository,
        number=subject.number,
        title=subject.title,
        flow=run.spec.flow.name,
        status=status,
        ending=run.ending,
        merged=merged,
        summary=words.text("status", "headline"),
        place=place,
        waiting=None if run.ending else _waiting(run, words),
        current_stage=run.current,
        started_by=run.spec.starter,
        started_at=run.spec.started_at,
        url=f"{settings.base_url}/runs/{run.id}",
        issue_url=f"{home}/issues/{subject.number}" if subject.number and subject.number != pull else None,
        pull=pull,
        pull_url=f"{home}/pull/{pull}" if pull else None,
        branch=branch.name if is_pushed else None,
        branch_url=f"{home}/tree/{quote(branch.name)}" if is_pushed else None,
        usage=total(jobs),
        budget=budget.dollars_granted(run),
        stages=stages_of(run, jobs, words, is_queued=status == "queued"),
        jobs=jobs,
        proof=proof_of(run, words),
        task=run.spec.task,
        notes=[NoteDetail(author=note.author, text=_whole(note), heard=note.read) for note in run.notes],
    )
    detail.summary = own_headline(context, run, detail) or detail.summary
    return without_secrets(detail, words.secrets)


def own_headline(context: RequestContext, run: Run, detail: RunDetail) -> str:
    """For what the status comment doesn't know, or can't be told."""
    if detail.merged and run.ending != "merged":
        return context.t("The change was merged after the run had ended.")
    if run.access_loss and not run.ending:
        return context.t(
            "Paused, because the App can't work on this repository. It goes on once the App has access again."
        )
    if detail.place and not (run.queued and run.queued.is_disk_full):
        return context.t("Waiting for a worker. This run is number {place} in the queue.", place=detail.place)
    return ""


def asked(run: Run) -> Notice | None:
    """The open round's notice, which holds the very text that it is about. A diff has its own page."""
    if run.ending or not (current := run.round) or current.kind in ("hold", "disclose"):
        return None
    return next((each for each in run.notices if each.round and each.round.number == current.number), None)


def _whole(note: Note) -> str:
    inline = (f"{code_span(thread.path)}: {thread.text}" for thread in note.threads)
    return "\n\n".join(filter(None, [note.text, *inline]))


def _waiting(run: Run, words: Words) -> Waiting | None:
    if current := run.round:
        notice = asked(run)
        return Waiting(
            kind=current.kind,
            stage=current.stage,
            who=current.who,
            question=words.worded.question_of(run.stage) if current.kind == "gate" else "",
            artifact=notice.source or None if notice else None,
        )
    if stop := run.stop:
        return Waiting(kind="stop", stage=stop.stage, who=stop.who, until=stop.until)
    if offers := [job.offer for job in run.unclaimed if job.offer]:
        return Waiting(kind="external", stage=run.unclaimed[0].stage, who=offers[0].who)
    return Waiting(kind="ci", stage=run.current, until=run.ci_wait.until) if run.ci_wait else None
