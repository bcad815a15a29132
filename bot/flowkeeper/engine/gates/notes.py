"""Whether an agent will get a person's note, and telling them when none will."""

import re
from collections.abc import Iterable

from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.events import Approve, Command
from flowkeeper.engine.run import Note, Run
from flowkeeper.engine.versions import Remark

MAX_REMARK = 300
_PRAISE = (
    "ahead all correct fine go good great it lgtm looks me nice ok okay perfect please right ship sounds"
    " thank thanks this to you"
)


def will_be_read(run: Run) -> bool:
    """Whether an agent has work left, if nobody sends the run back."""
    wait = run.round or run.stop
    is_requested = run.plan.changes_code and any(note.open_request and not note.read for note in run.notes)
    if run.current is None or is_requested or (wait and wait.fault):
        # Hand-over goes back for a request, and going on from a fault gives that to an agent.
        return any(stage.agent for stage in run.plan.stages)
    group = run.plan.group(run.stage)
    ahead = [each for each in group if run.stages[each.id].status == "pending"] + run.plan.way_from(group[-1])
    return any(stage.agent for stage in ahead) or any(_has_agent_left(run, stage) for stage in run.running)


def _has_agent_left(run: Run, stage: Stage) -> bool:
    state = run.stages[stage.id]
    left = run.plan.steps(stage)[state.step :]
    return not state.keeps_answer and any(each.action == "agent" for each in left)


def would_go_unread(run: Run, approval: Approve) -> bool:
    """Whether its words may ask for something that no agent would get. A review's are for people."""
    return not (is_praise(approval.text) or approval.review or will_be_read(run))


def is_praise(text: str) -> bool:
    """As "LGTM, thanks!" is. Any other word may be a request."""
    return set(re.findall(r"\w+", text.lower())) <= set(_PRAISE.split())


def unread(run: Run) -> list[Note]:
    """Those that no agent will get, and that may be shown."""
    if not run.ending and will_be_read(run):
        return []
    fit = (note for note in run.notes if run.is_embargoed or not note.private)
    return [note for note in fit if not (note.read or note.is_aside)]


def acknowledge(run: Run, command: Command) -> None:
    """Answers the note that has just been added. While agents are at work, that needs no comment."""
    if not will_be_read(run):
        run.notes[-1].is_told = True
        run.say("unread", command.where, thread=command.thread, to=[command.actor])
    elif run.needs_person:
        run.say("noted", command.where, thread=command.thread, to=[command.actor])


def show_unread(run: Run) -> list[Remark]:
    """For a round's question, so that whoever approves knows of them."""
    notes = unread(run)
    for note in notes:
        note.is_told = True
    return remarks(notes)


def report_unread(run: Run) -> None:
    """At the run's end, for those that nobody has been told of."""
    if notes := [note for note in unread(run) if not note.is_told]:
        authors = list(dict.fromkeys(note.author for note in notes))
        run.say("left-unread", to=authors, unread=remarks(notes))
        for note in notes:
            note.is_told = True


def remarks(notes: Iterable[Note]) -> list[Remark]:
    return [
        Remark(
            author=note.author,
            text=_beginning(note.text or " ".join(thread.text for thread in note.threads)),
            paths=sorted({thread.path for thread in note.threads}),
        )
        for note in notes
    ]


def _beginning(text: str) -> str:
    """Cut between words, since half of a secret would get past the redactor."""
    line = " ".join(text.split())
    return line if len(line) <= MAX_REMARK else line[:MAX_REMARK].rpartition(" ")[0] + " …"
