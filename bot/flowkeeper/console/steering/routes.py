"""The routes, and the outcome of any request."""

from fastapi import APIRouter, Response

from flowkeeper.console.context import SignedIn
from flowkeeper.console.steering import commands, schedules, starts
from flowkeeper.console.steering.sending import Outcome, look_up

pages, api = APIRouter(), APIRouter()
for part in (starts, commands, schedules):
    pages.include_router(part.pages)
    api.include_router(part.api)


@api.get("/orders/{order_id}")
def read_outcome(context: SignedIn, order_id: str) -> Outcome:
    """Says what became of a request of yours that was answered with 202."""
    return look_up(context, order_id).outcome


@pages.get("/orders/{order_id}")
def outcome_page(context: SignedIn, order_id: str) -> Response:
    sent = look_up(context, order_id)
    stored, is_pending = sent.stored, sent.stored.state == "pending"
    if stored.state == "done":
        return sent.for_browser()
    if stored.order["kind"] == "start" and not is_pending:
        return starts.form_after(context, sent)
    text = stored.order.get("text", "")
    if stored.order.get("word") == "retry":
        # Its first line is the stage.
        text = text.partition("\n")[2]
    said = {"message": sent.message, "run_id": stored.run_id, "text": text, "is_pending": is_pending}
    return context.page("steering/outcome.html", **said)
