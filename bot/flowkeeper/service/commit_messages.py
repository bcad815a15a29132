"""The messages of the commits that people see."""

import re
from collections.abc import Sequence

from flowkeeper.definitions.config import RepoConfig
from flowkeeper.engine.jobs import Job, PushWork
from flowkeeper.engine.run import Run
from flowkeeper.git.objects import Author
from flowkeeper.github.rules import accepts
from flowkeeper.publish.standing import description
from flowkeeper.text.markdown import defuse_plain

# Tried against the rulesets before a run starts, so it is what a commit falls back to.
PLAIN_SUBJECT = "Update the change"


def plain_message(config: RepoConfig, run_id: str, author: Author) -> str:
    return _message(config, run_id, author, _prefixed(config, PLAIN_SUBJECT))


def message_for(run: Run, job: Job, work: PushWork, author: Author, secrets: Sequence[str]) -> str:
    """The fullest one that the rulesets accept."""
    config = run.charter.config
    if work.hand_over:
        title, body = description(run, secrets)
        paragraphs = (part.strip() for part in body.split("\n\n"))
        summary = next((part for part in paragraphs if part[:1].isalpha() or re.match(r"`[^`]", part)), "")
        subjects, bodies = [title, _prefixed(config, title)], [defuse_plain(summary[:2000]), ""]
    elif work.work.tree == run.branch.tree:
        subjects, bodies = [_prefixed(config, f"Add the {job.stage} stage's document for review")], [""]
    else:
        subjects, bodies = [_prefixed(config, f"Keep unverified work from the {job.stage} stage")], [""]
    merge = f"This merges {defuse_plain(run.charter.subject.target)} at {work.merges}." if work.merges else ""
    messages = (
        _message(config, run.id, author, subject, *paragraphs)
        for subject in subjects
        for paragraphs in [*((body, merge) for body in bodies), ()]
    )
    accepted = (each for each in messages if all(accepts(rule, each) for rule in run.charter.rules.messages))
    return next(accepted, plain_message(config, run.id, author))


def _prefixed(config: RepoConfig, subject: str) -> str:
    return f"{config.commit_prefix.strip()} {subject}" if config.commit_prefix else subject


def _message(config: RepoConfig, run_id: str, author: Author, *paragraphs: str) -> str:
    signer = f"{author.name} <{author.email}>" if config.sign_off is True else config.sign_off
    trailers = f"Flowkeeper-Run: {run_id}" + (f"\nSigned-off-by: {signer}" if signer else "")
    return "\n\n".join(filter(None, [*paragraphs, trailers]))
