"""The routes, and the outcome of any order."""

from fastapi import APIRouter, Response

from flowkeeper.console.steering import commands, schedules, starts
from flowkeeper.console.steering.sending import Outcome, look_up
from flowkeeper.console.visit import Visitor

pages, api = APIRouter(), APIRouter()
for part in (starts, commands, schedules):
    pages.include_router(part.pages)
    api.include_router(part.api)


@api.get("/orders/{order_id}")
def read_outcome(visit: Visitor, order_id: str) -> Outcome:
    """Says what became of a request of yours that was answered with 202."""
    return look_up(visit, order_id).outcome


@pages.get("/orders/{order_id}")
def outcome_page(visit: Visitor, order_id: str) -> Response:
    sent = look_up(visit, order_id)
    receipt, is_pending = sent.receipt, sent.receipt.state == "pending"
    if receipt.state == "done":
        return sent.for_browser()
    if receipt.order["kind"] == "start" and not is_pending:
        return starts.form_after(visit, sent)
    text = "" if receipt.order.get("word") == "retry" else receipt.order.get("text", "")
    said = {"message": sent.message, "run_id": receipt.run_id, "text": text, "is_pending": is_pending}
    return visit.page("steering/order.html", **said)
