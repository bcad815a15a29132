"""The demo's repository and issue, and the scripted model's part in fixing it."""

from flowkeeper.playground.sample.project import FILES, ISSUE_BODY, ISSUE_TITLE
from flowkeeper.playground.sample.stages import script

__all__ = ["FILES", "ISSUE_BODY", "ISSUE_TITLE", "script"]
