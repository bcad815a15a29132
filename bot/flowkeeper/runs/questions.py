"""The commands that an answer may offer."""

from flowkeeper.definitions.catalog import Catalog, flows_in
from flowkeeper.definitions.flow import Flow
from flowkeeper.engine.questions import Offer, Question
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import RunSpec, Subject
from flowkeeper.settings import Settings

_REVISE = Offer(word="revise", does="Has the run change its work as the text says.", needs_text=True)
_REMEMBER = Offer(
    word="remember",
    does="Proposes TEXT as a lasting rule for every agent. Write it as one general sentence, which holds"
    " the maintainer's reason and nothing that they did not say.",
    needs_text=True,
)
# The same whatever the run waits for, so they tell nothing about a confidential one.
_WHILE_ACTIVE = [
    _REVISE,
    Offer(word="note", does="Tells the run's agents something, or answers their questions.", needs_text=True),
    Offer(
        word="approve", does="Passes the gate at which the run waits. Only for one who says it should go on."
    ),
    Offer(word="resume", does="Continues the run once it has stopped."),
    Offer(word="retry", does="Runs the stage at which the run waits again."),
    Offer(word="cancel", does="Ends the run."),
]


def offers(
    settings: Settings, catalog: Catalog, spec: RunSpec, question: Question, other: Run | None
) -> list[Offer]:
    """`other` is the subject's active run, or else its latest."""
    for_runs = [] if question.is_closed else _for_runs(settings, catalog, spec.subject, other)
    return [*for_runs, _REMEMBER] if spec.has_server else for_runs


def _for_runs(settings: Settings, catalog: Catalog, subject: Subject, other: Run | None) -> list[Offer]:
    is_busy = other is not None and not (other.ending or other.plan.judges_change)

    def can_start(flow: Flow) -> bool:
        if flow.only_proves:
            return subject.kind in ("pull", "fork")
        return not (flow.answers or is_busy)

    flows = (each for each in flows_in(catalog, settings.runs_flow).values() if isinstance(each, Flow))
    starts = [Offer(word=flow.name, does=flow.description) for flow in flows if can_start(flow)]
    return [*(_WHILE_ACTIVE if is_busy else _once_ended(other)), *starts]


def _once_ended(run: Run | None) -> list[Offer]:
    if run and run.is_resumable:
        return [Offer(word="resume", does="Takes up the run that was cancelled or has expired.")]
    return [_REVISE] if run and run.can_follow_up else []
