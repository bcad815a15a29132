"""The demo's repository and issue, and the scripted model's part in fixing it."""

from flowkeeper.playground.sample.project import FILES, ISSUE_TITLE, open_issue, start_afresh
from flowkeeper.playground.sample.scripting import FLOWS, script

__all__ = ["FILES", "FLOWS", "ISSUE_TITLE", "open_issue", "script", "start_afresh"]
