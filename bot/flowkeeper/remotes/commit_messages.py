"""The messages of the commits that people see."""

import re
from collections.abc import Sequence
from functools import partial

from flowkeeper.definitions.config import RepoConfig
from flowkeeper.engine.jobs import Job, PushWork
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import Convention, RunSpec
from flowkeeper.git.objects import Author
from flowkeeper.github.rules import accepts
from flowkeeper.publish.status import description, title
from flowkeeper.text import commit_style
from flowkeeper.text.markdown import defuse_plain

# Tried against the rulesets before a run starts, so it is what a commit falls back to.
PLAIN_SUBJECT = "Update the change"


def plain_message(spec: RunSpec, run_id: str, author: Author) -> str:
    return _message(
        spec.config, run_id, author, own_subject(spec.config, spec.commit_convention, PLAIN_SUBJECT)
    )


def message_for(run: Run, job: Job, work: PushWork, author: Author, secrets: Sequence[str]) -> str:
    """The fullest one that the rulesets accept."""
    spec, config = run.spec, run.spec.config
    own = partial(own_subject, config, spec.commit_convention)
    if work.hand_over and _only_revises(run, work):
        subjects, bodies = [own("Make the requested changes"), title(run, secrets)], [""]
    elif work.hand_over:
        written, body = description(run, secrets)
        paragraphs = (part.strip() for part in body.split("\n\n"))
        summary = next((part for part in paragraphs if part[:1].isalpha() or re.match(r"`[^`]", part)), "")
        subjects = [title(run, secrets), written, _prefixed(config, written)]
        bodies = [defuse_plain(summary[:2000]), ""]
    elif work.work.tree == run.branch.tree:
        subjects, bodies = [own(f"Add the {job.stage} stage's document for review")], [""]
    else:
        # It stays in the history, so it says nothing of a verification that may yet come.
        subjects, bodies = [own(f"Add the changes made up to the {job.stage} stage")], [""]
    merged = work.second_parent
    merge = f"This merges {defuse_plain(spec.subject.target)} at {merged}." if merged else ""
    messages = (
        _message(config, run.id, author, subject, *paragraphs)
        for subject in subjects
        for paragraphs in [*((_body(spec, body), _body(spec, merge)) for body in bodies), ()]
    )
    accepted = (each for each in messages if all(accepts(rule, each) for rule in run.spec.rules.messages))
    return next(accepted, plain_message(spec, run.id, author))


def _only_revises(run: Run, work: PushWork) -> bool:
    """An earlier commit has the change's own message, which would be untrue of this one."""
    is_requested = any(note.open_request for note in run.notes)
    # Once CI has refused a message, only the shipper's is known to pass.
    return is_requested and bool(run.branch.handed_over) and not (work.replaces or run.branch.verbatim)


def own_subject(config: RepoConfig, convention: Convention, subject: str) -> str:
    """For a commit that no shipper has described."""
    subject = commit_style.in_lower_case(subject) if convention.lower_case else subject
    if convention.typed and not config.commit_prefix:
        return commit_style.typed(subject, "chore", lower_case=convention.lower_case)
    return _prefixed(config, subject)


def _body(spec: RunSpec, paragraph: str) -> str:
    """One that can't be wrapped to fit the convention is left to the pull request."""
    if not spec.commit_convention.typed:
        return commit_style.wrapped(paragraph)
    body = commit_style.wrapped(commit_style.without_references(paragraph))
    return "" if any(len(line) > commit_style.MAX_LINE for line in body.split("\n")) else body


def _prefixed(config: RepoConfig, subject: str) -> str:
    return f"{config.commit_prefix.strip()} {subject}" if config.commit_prefix else subject


def _message(config: RepoConfig, run_id: str, author: Author, *paragraphs: str) -> str:
    signer = f"{author.name} <{author.email}>" if config.sign_off is True else config.sign_off
    trailers = f"Flowkeeper-Run: {run_id}" + (f"\nSigned-off-by: {signer}" if signer else "")
    return "\n\n".join(filter(None, [*paragraphs, trailers]))
