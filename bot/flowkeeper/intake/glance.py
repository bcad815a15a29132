"""What can be told from a delivery's bytes, for far less than parsing them. In doubt, it is parsed."""

import re

from flowkeeper.intake import changes, deliveries

ACTIONS = deliveries.ACTIONS | changes.ACTIONS
_FIRST_KEY = re.compile(rb'\s*\{\s*"action"\s*:\s*"([a-z_]+)"')
_COMMIT = re.compile(rb'sha"\s*:\s*"([0-9a-f]{40,64})"')


def may_matter(event: str, body: bytes) -> bool:
    if event not in ACTIONS:
        return False
    action = _action(body)
    if action and action not in ACTIONS[event]:
        return False
    # JSON may escape any letter of a command.
    return not (action and event.endswith("_comment")) or b"\\u" in body or b"flow" in body.lower()


def ci_commits(event: str, body: bytes) -> set[str]:
    """For a result of CI, which matters only to a run that follows one of these. Otherwise none."""
    is_result = event == "status" or (event in ("check_run", "workflow_run") and _action(body) == "completed")
    # The workflow run may have been a stage's.
    if not is_result or (event == "workflow_run" and b"workflow_dispatch" in body):
        return set()
    return {commit.decode() for commit in _COMMIT.findall(body)}


def _action(body: bytes) -> str | None:
    found = _FIRST_KEY.match(body)
    return found[1].decode() if found else None
