"""Finds the webhook for the check's comment in GitHub's own log, which also has the service's answer."""

import time

from flowkeeper.cli.checks.context import Verdict
from flowkeeper.github.repo import Repo
from flowkeeper.server.setup.registration import Delivery, deliveries

WAIT_SECONDS = 30
POLL_SECONDS = 1
NONE_SENT = (
    "GitHub sent no webhook for the comment within {seconds} seconds.\nIn the App's settings, see that the"
    " webhook is active and has the event issue_comment. If so, GitHub is late: try again."
)


def _find(repo: Repo, comment: int, others: set[int]) -> tuple[Delivery, str | None] | None:
    """With the body of its answer. `others` collects the deliveries that were about other comments."""
    for each in deliveries(repo.app):
        if (each.repository_id, each.event) == (repo.id, "issue_comment") and each.id not in others:
            whole = repo.app.send_as_app("GET", f"/app/hook/deliveries/{each.id}")
            if whole["request"]["payload"]["comment"]["id"] == comment:
                return each, whole["response"]["payload"]
            others.add(each.id)
    return None


def arrival(repo: Repo, comment: int) -> tuple[Verdict, str]:
    deadline, others = time.monotonic() + WAIT_SECONDS, set[int]()
    while not (found := _find(repo, comment, others)):
        if time.monotonic() > deadline:
            return "FAIL", NONE_SENT.format(seconds=WAIT_SECONDS)
        time.sleep(POLL_SECONDS)
    delivery, answer = found
    if delivery.failed:
        return "FAIL", f"The comment's webhook {delivery.failure}"
    # The service accepts a delivery with an empty answer.
    if answer:
        return "note", (
            "The comment's webhook was accepted, but not by Flowkeeper itself.\nUnless a relay passes it on,"
            " correct the App's webhook URL. To be sure, comment `/flow help` on an issue."
        )
    return "ok", "the service accepted the comment's webhook"
