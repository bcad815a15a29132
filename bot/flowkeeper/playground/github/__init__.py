"""A stateful stand-in for GitHub over real bare repositories. Start at `hub.Playground`."""

from flowkeeper.playground.github.actions.jobs import Job
from flowkeeper.playground.github.actions.runs import WorkflowRun
from flowkeeper.playground.github.apps import App, Installation
from flowkeeper.playground.github.checks import CheckRun
from flowkeeper.playground.github.hub import Playground
from flowkeeper.playground.github.issues import Comment, Issue
from flowkeeper.playground.github.pulls import Pull
from flowkeeper.playground.github.refusal import Refusal
from flowkeeper.playground.github.repos import Repo
from flowkeeper.playground.github.reviews import Review
from flowkeeper.playground.github.traffic import ApiCall
from flowkeeper.playground.github.webhooks import Delivery

__all__ = [
    "ApiCall",
    "App",
    "CheckRun",
    "Comment",
    "Delivery",
    "Installation",
    "Issue",
    "Job",
    "Playground",
    "Pull",
    "Refusal",
    "Repo",
    "Review",
    "WorkflowRun",
]
