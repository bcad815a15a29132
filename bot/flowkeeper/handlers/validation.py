"""A check run on each pull request that changes the repository's flows, roles or configuration."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import islice

import structlog

from flowkeeper.definitions.catalog import FLOWS_FOLDER, MAX_FILE_BYTES, is_definition, load_catalog
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.definitions.format import Language
from flowkeeper.git.repository import Repository
from flowkeeper.github.app import App
from flowkeeper.github.client import NoAccess, Refused, Unavailable
from flowkeeper.github.models import OWN_CHECKS, CheckRun, Pull
from flowkeeper.github.repo import MAX_FILES_LISTED, Repo
from flowkeeper.github.throttle import request_priority
from flowkeeper.handlers.context import EventContext, known_config
from flowkeeper.message import Message
from flowkeeper.publish.annotations import MAX_ANNOTATIONS, Annotation
from flowkeeper.publish.checks import Check, CheckText
from flowkeeper.publish.i18n import phrases
from flowkeeper.publish.idempotent import create_once
from flowkeeper.publish.wording import body, render
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.runs.start import definitions_at
from flowkeeper.scheduler.queues import Queue
from flowkeeper.store.database import Database
from flowkeeper.store.writes import Writes, Written
from flowkeeper.text.secrets import redact

log = structlog.get_logger()

# No stage's id has a space.
CHECK_NAME = f"{OWN_CHECKS}flows and configuration"
MAX_CHANGED = 100


@dataclass
class Verdict:
    # By their text: a broken role is also the fault of each flow that uses it.
    faults: dict[str, DefinitionError] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def queue_validation(context: EventContext, pull: Pull) -> None:
    repo = context.repo
    origin = "own" if pull.is_from(repo.id) else "fork"
    with context.runs.database.writing() as connection:
        key = f"{repo.id}#{pull.number} {repo.installation} {repo.name} {origin}"
        context.queues.put(connection, Queue.VALIDATIONS, key)


def validate_pull(
    database: Database, app: App, remote_of: Callable[[Repo], GitHubRemote], secrets: list[str], key: str
) -> None:
    """The task, which checks the head as it now stands. Raises Unavailable when it must be done later."""
    repository_id, number, installation, name, origin = key.replace("#", " ").split()
    repo = Repo(app, int(installation), int(repository_id), name)
    try:
        # Anyone can push to a fork without end, and would use up what gates and replies need.
        with request_priority("background" if origin == "fork" else "urgent"):
            if _may_change_definitions(repo, int(number)):
                _write_check(database, remote_of(repo), secrets, repo.pull(int(number)))
    except (Refused, NoAccess) as error:
        log.warning("validation refused", repository=name, pull=number, error=str(error))


def _write_check(database: Database, remote: GitHubRemote, secrets: list[str], pull: Pull) -> None:
    repo, head = remote.repo, pull.head.sha
    writes = Writes(database, f"validation-{repo.id}-{head}")
    if writes.get("check").id or pull.state != "open":
        return
    repository, git_remote = remote.repository, remote.git_remote()
    tip = repository.fetch(git_remote, f"refs/heads/{pull.base.ref}")
    repository.fetch(git_remote, f"refs/pull/{pull.number}/head")
    if not repository.has(head):
        raise Unavailable("GitHub has yet to move the pull request's ref.")
    verdict = _judge_commits(repository, tip, head) if tip else None
    if verdict is None:
        return
    check = _check(verdict, secrets, known_config(database, repo).language)
    fields = {"name": CHECK_NAME, "head_sha": head} | check.model_dump(exclude_none=True)

    def find() -> CheckRun | None:
        named = repo.check_runs(head, CHECK_NAME)
        return next((each for each in named if each.app and f"{each.app.slug}[bot]" == repo.app.login), None)

    made, _ = create_once(repo, writes, "check", lambda: repo.create_check_run(fields), find)
    writes.put("check", Written(id=made.id))


def judge_change(before: Mapping[str, bytes], changed: Mapping[str, bytes | None]) -> Verdict:
    """None is a deleted file. A mistake that was already there counts only if its file is changed."""
    after = {path: content for path, content in {**before, **changed}.items() if content is not None}
    old, new = _judge(before), _judge(after)
    return Verdict(
        {
            text: fault
            for text, fault in new.faults.items()
            if fault.file in changed or text not in old.faults
        },
        [warning for warning in new.warnings if warning not in old.warnings],
    )


def _may_change_definitions(repo: Repo, number: int) -> bool:
    """From GitHub's list, so that other pull requests cost no fetch."""
    return any(
        count == MAX_FILES_LISTED or is_definition(old) or is_definition(new)
        for count, (old, new) in enumerate(repo.changed_paths(number), 1)
    )


def _judge_commits(repository: Repository, tip: str, head: str) -> Verdict | None:
    """The head's changes, laid over the base as it is now. None if no definition is among them."""
    changes = repository.changes(repository.merge_base(tip, head) or tip, head)
    paths = [change.path for change in changes if is_definition(change.path)]
    if len(paths) > MAX_CHANGED:
        fault = DefinitionError(
            FLOWS_FOLDER, None, Message("Over {limit} files changed. Split the pull request.", MAX_CHANGED)
        )
        return Verdict({str(fault): fault})
    changed = {path: repository.read(head, path, MAX_FILE_BYTES) for path in paths}
    return judge_change(definitions_at(repository, tip), changed) if changed else None


def _judge(files: Mapping[str, bytes]) -> Verdict:
    catalog, verdict = load_catalog(files), Verdict()
    # A repository's role can also break a built-in flow.
    for name in (*files, *filter(catalog.is_builtin, catalog.flow_names)):
        try:
            if name in files:
                verdict.warnings += catalog.check_own(name)[1]
            else:
                catalog.flow(name)
        except DefinitionError as fault:
            verdict.faults[str(fault)] = fault
    return verdict


def _check(verdict: Verdict, secrets: list[str], language: Language) -> Check:
    faults = list(islice(verdict.faults.values(), MAX_ANNOTATIONS))
    annotations = [
        Annotation(
            path=fault.file,
            start_line=fault.line or 1,
            end_line=fault.line or 1,
            message=redact(phrases(language).translated(fault.message), secrets),
        )
        for fault in faults
        if is_definition(fault.file)
    ]
    summary = render(
        "automation", "validation", list(verdict.faults), verdict.warnings, language=language, secrets=secrets
    )
    output = CheckText(
        title=render("automation", "validation_title", len(verdict.faults), language=language),
        summary=body(summary, secrets, language),
        annotations=annotations or None,
    )
    return Check(status="completed", conclusion="failure" if faults else "success", output=output)
