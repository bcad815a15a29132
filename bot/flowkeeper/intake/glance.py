"""What can be told from a delivery's bytes, for far less than parsing them. In doubt, it is parsed."""

import re

from flowkeeper.intake import changes, deliveries

ACTIONS = deliveries.ACTIONS | changes.ACTIONS
_FIRST_KEY = re.compile(rb'\s*\{\s*"action"\s*:\s*"([a-z_]+)"')
_STATUS_COMMIT = re.compile(rb'\s*\{\s*"id"\s*:\s*\d+\s*,\s*"sha"\s*:\s*"([0-9a-f]+)"')
# Inside a string, the quotes would be escaped.
_HEAD_COMMIT = re.compile(rb'"head_sha"\s*:\s*"([0-9a-f]+)"')


def may_matter(event: str, body: bytes) -> bool:
    if event not in ACTIONS:
        return False
    action = _action(body)
    if action and action not in ACTIONS[event]:
        return False
    if not (action and event.endswith("_comment")):
        return True
    # The first test spares most commands the last. JSON may escape any letter.
    return b"/flow" in body or b"\\u" in body or b"flow" in body.lower()


def ci_commit(event: str, body: bytes) -> str | None:
    """For a result of CI, which matters only to a run that follows this commit."""
    found = None
    if event == "status":
        found = _STATUS_COMMIT.match(body)
    # A dispatched workflow run may have been a stage's.
    elif event == "check_run" or (event == "workflow_run" and b"workflow_dispatch" not in body):
        found = _HEAD_COMMIT.search(body) if _action(body) == "completed" else None
    return found[1].decode() if found else None


def _action(body: bytes) -> str | None:
    found = _FIRST_KEY.match(body)
    return found[1].decode() if found else None
