"""Commands for a run, and its place in the queue."""

from typing import Annotated

from fastapi import APIRouter, Form, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, ConfigDict, Field

from flowkeeper.console.context import NamedRun, RequestContext, SignedIn
from flowkeeper.console.errors import HttpError
from flowkeeper.console.run_page.detail import words_for
from flowkeeper.console.run_page.round_summary import round_summary
from flowkeeper.console.steering.sending import Keyed, Outcome, Sent, back, send, typed
from flowkeeper.engine.run import Run
from flowkeeper.intake.console_requests import SteerRequest, Word
from flowkeeper.text.visible import reveal, visible_text

pages, api = APIRouter(), APIRouter()


class Command(Keyed):
    model_config = ConfigDict(extra="forbid")

    command: Word
    text: str = Field("", description="Needed for `revise` and `note`. With `retry`, it needs a `stage`.")
    stage: str = Field("", max_length=64, description="For `retry`. Without it, the current stage.")
    round: int | None = Field(
        None, description="The round that was read. Needed for `approve`. Once it is past, nothing is done."
    )


class Hurried(BaseModel):
    run_id: str
    place: int


def _steer(context: RequestContext, run: Run, asked: Command) -> Sent:
    word, stage, text = asked.command, asked.stage.strip(), typed(context, asked.text)
    if word in ("revise", "note") and not visible_text(text).strip():
        raise HttpError(422, context.t("Write what the agent should know or change, and send it again."))
    if stage and word != "retry":
        raise HttpError(422, context.t("{command} takes no stage. Leave it out.", command=word))
    if text and word == "retry" and not stage:
        raise HttpError(422, context.t("Name the stage to retry, or send the text as a note."))
    # A token is told the real obstacle.
    if word == "approve" and asked.round is None and context.viewer.via == "session":
        raise HttpError(422, context.t("An approval is for one round. Give its number as round."))
    request = SteerRequest(
        run_id=run.id, number=run.thread, word=word, text=f"{stage}\n{text}".strip(), round=asked.round
    )
    return send(context, context.repo_of(run), request, asked.key)


@api.post("/runs/{run_id}/commands")
def send_command(context: SignedIn, run: NamedRun, asked: Command, response: Response) -> Outcome:
    """Approves, revises, notes, cancels, resumes, retries or skips, as the comment would."""
    return _steer(context, run, asked).for_api(response)


@pages.post("/runs/{run_id}/commands")
def press_button(
    context: SignedIn,
    run: NamedRun,
    command: Annotated[Word, Form()] = "retry",
    stage: Annotated[str, Form(max_length=64)] = "",
    text: Annotated[str, Form()] = "",
    key: Annotated[str, Form(max_length=200)] = "",
    round: Annotated[int | None, Form()] = None,
) -> Response:
    """A button has one name and value, so those that retry a stage send only that."""
    if not stage and command == "retry":
        raise HttpError(422, context.t("Choose a command, or a stage to run again."))
    asked = Command(command=command, stage=stage, text=text, key=key, round=round)
    try:
        return _steer(context, run, asked).for_browser()
    except HttpError as error:
        said = {"message": str(error), "run_id": run.id, "text": text, "is_pending": False}
        return context.page("steering/outcome.html", error.status, **said)


@pages.get("/runs/{run_id}/held")
def held_diff(context: SignedIn, run: NamedRun) -> Response:
    """Not live, so that its buttons stay with the diff that it shows."""
    current = run.round
    if current is None or current.kind not in ("hold", "disclose"):
        return RedirectResponse(f"/runs/{run.id}", 303)
    diff = next(each.text for each in run.notices if each.round and each.round.number == current.number)
    # As on GitHub: redacting could hide code from the one who has to read it, and policy refuses secrets.
    lines, summary = reveal(diff).rstrip("\n").split("\n"), round_summary(context, run)
    return context.page(
        "steering/held.html", run=run, lines=lines, summary=summary, words=words_for(context, run)
    )


def _hurry(context: RequestContext, run: Run) -> Hurried:
    context.check_writer(context.repo_of(run))
    if not context.bot.stage_queue.hurry(run.id, context.viewer.login):
        raise HttpError(409, context.t("This run is not waiting for a worker. It may have just got one."))
    return Hurried(run_id=run.id, place=1)


@api.post("/runs/{run_id}/hurry")
def move_to_front(context: SignedIn, run: NamedRun) -> Hurried:
    """Moves a queued run to the front. The limits on jobs at work still hold."""
    return _hurry(context, run)


@pages.post("/runs/{run_id}/hurry")
def press_hurry(context: SignedIn, run: NamedRun) -> Response:
    _hurry(context, run)
    return back(context, f"/runs/{run.id}")
