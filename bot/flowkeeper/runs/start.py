"""Starts a run on an issue or a pull request."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property

from flowkeeper.definitions.automation import Launch, Unattended
from flowkeeper.definitions.catalog import MAX_FILE_BYTES, Catalog
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.definitions.flow import Flow
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import Options, Passage, RunSpec, Subject
from flowkeeper.github.actions import WORKFLOW_PATH
from flowkeeper.github.models import Authored, Identified, Issue, Pull, RepositoryInfo, User
from flowkeeper.github.repo import Repo
from flowkeeper.intake.commands import Start, nearest_command, parse
from flowkeeper.intake.deliveries import Payload
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.remotes.remote import is_our_branch
from flowkeeper.runs import preflight
from flowkeeper.runs.refusals import CannotStart
from flowkeeper.runs.spec import Request, catalog_at, make_spec
from flowkeeper.settings import Settings
from flowkeeper.text.visible import visible_text

MAX_COMMENTS = 30
MAX_COMMENT_CHARACTERS = 100_000
_OPENED_FOR = re.compile(r"<!-- flowkeeper \S+ issue-for:(\S*) -->")


def opened_for(login: str | None) -> str:
    """The key in the marker of an issue whose words came from the console. None: from a personal token."""
    return f"issue-for:{login or ''}"


def default_catalog(remote: GitHubRemote, default_branch: str) -> tuple[Catalog, str]:
    """That branch's definitions, and its head. Raises CannotStart."""
    preflight.admit(remote)
    head = _fetch(remote, default_branch)
    return catalog_at(remote.repository, head), head


def _fetch(remote: GitHubRemote, branch: str) -> str:
    head = remote.repository.fetch(remote.git_remote(), f"refs/heads/{branch}")
    if head is None:
        raise CannotStart("no_branch", branch)
    return head


def flows_in(catalog: Catalog) -> dict[str, Flow | str]:
    """Each flow, or why it can't run."""
    flows: dict[str, Flow | str] = {}
    for name in catalog.flow_names:
        try:
            flows[name] = catalog.flow(name)
        except DefinitionError as error:
            flows[name] = str(error)
    return flows


def command_for(launch: Launch, base: str | None = None) -> Start:
    return Start(**launch.model_dump(include=set(Launch.model_fields), by_alias=False), base=base)


def app_as_sender(repo: Repo, repository: RepositoryInfo, installation: Identified) -> Payload:
    """For a run that the configuration starts."""
    sender = User(login=repo.app.login, type="Bot")
    return Payload(repository=repository, installation=installation, sender=sender)


def audience(
    config: RepoConfig, repository: str, launch: Unattended, nearest: Sequence[str] = ()
) -> list[str]:
    """Whom the configuration names, else `nearest`, else the repository's approvers."""
    return launch.notify.handles(repository) or list(nearest) or config.approvers.handles(repository)


def mentioning(spec: RunSpec, launch: Unattended, nearest: Sequence[str] = ()) -> RunSpec:
    named = audience(spec.config, spec.subject.repository, launch, nearest)
    return spec.model_copy(update={"notify": named})


def _description(issue: Issue) -> Passage:
    """No agent will read it, so it is not worth asking GitHub who may write."""
    return Passage(source="issue", author=issue.author, text=visible_text(issue.body or ""), trusted=False)


@dataclass(frozen=True)
class Starter:
    settings: Settings
    remote: GitHubRemote
    payload: Payload
    at: datetime

    def catalog(self) -> tuple[Catalog, str]:
        return self._catalog

    @cached_property
    def _catalog(self) -> tuple[Catalog, str]:
        return default_catalog(self.remote, self.payload.repository.default_branch)

    def prepare(
        self, issue: Issue, command: Start, label: str | None, earlier: Sequence[Run] = ()
    ) -> tuple[RunSpec, str | None]:
        """The spec, and the pull request's branch if the run works on that."""
        if issue.state != "open":
            raise CannotStart("closed")
        catalog, default_head = self.catalog()
        if command.flow not in (names := catalog.flow_names):
            raise CannotStart("unknown_flow", command.flow, nearest_command(command.flow, names), names)
        pull = self.remote.repo.pull(issue.number) if isinstance(issue, Pull) or issue.pull_request else None
        if pull and command.base:
            raise CannotStart("base_on_pull")
        only_proves = catalog.flow(command.flow).only_proves
        if only_proves and not pull:
            raise CannotStart("nothing_to_judge", command.flow)
        repository = self.payload.repository
        target = pull.base.ref if pull else command.base or repository.default_branch
        tip = default_head if target == repository.default_branch else _fetch(self.remote, target)
        is_ours = pull is not None and pull.is_from(repository.id)
        origin, base = self._pull_commits(pull, tip, is_ours) if pull else (tip, tip)

        subject = Subject(
            kind="issue" if pull is None else "pull" if is_ours else "fork",
            repository=repository.full_name,
            repository_id=repository.id,
            installation=self.payload.installation.id,
            number=issue.number,
            title=visible_text(issue.title),
            author=issue.user.login if issue.user else "",
            target=target,
            default_branch=repository.default_branch,
            private=repository.private,
        )
        options = Options(
            gates=command.gates,
            speed=command.speed,
            size=command.size,
            depth=command.depth,
            rubric=command.rubric,
        )
        task = [_description(issue)] if only_proves else self._task(issue, command.task)
        request = Request(
            command.flow,
            options,
            subject,
            self.payload.sender.login,
            self.at,
            task,
            origin,
            base,
            label,
            tip,
            earlier,
        )
        spec = make_spec(self.settings, self.remote.repository, catalog, request)
        if Plan(spec).uses_actions and not self._can_dispatch(default_head):
            raise CannotStart("no_workflow", WORKFLOW_PATH)
        pull_branch = pull.head.ref if pull and is_ours and not only_proves else None
        return preflight.cleared(self.remote, spec, pull_branch), pull_branch

    def _pull_commits(self, pull: Pull, target_tip: str, is_ours: bool) -> tuple[str, str]:
        """The trusted commit, and the head. A fork may be gone, so it is read by the pull's number."""
        repository = self.remote.repository
        if is_ours:
            head = _fetch(self.remote, pull.head.ref)
            # The author still tells once the prefix has been changed.
            is_agents = pull.author == self.remote.repo.app.login
            if not (is_agents or is_our_branch(pull.head.ref, self.catalog()[0].config)):
                return head, head
        else:
            head = (
                repository.fetch(self.remote.git_remote(), f"refs/pull/{pull.number}/head") or pull.head.sha
            )
        origin = repository.merge_base(target_tip, head) or target_tip
        catalog, default_head = self.catalog()
        # Whoever opens a pull request chooses its base.
        if is_our_branch(pull.base.ref, catalog.config):
            origin = repository.merge_base(default_head, origin) or default_head
        return origin, head

    def _can_dispatch(self, default_head: str) -> bool:
        workflow = self.remote.repository.read(default_head, WORKFLOW_PATH, MAX_FILE_BYTES)
        return b"workflow_dispatch" in (workflow or b"")

    def _task(self, issue: Issue, request: str) -> list[Passage]:
        sender = self.payload.sender.login

        @cache
        def can_write(login: str, kind: str) -> bool:
            return login == sender or self.remote.repo.can_write(User(login=login, type=kind))

        def is_vouched_for() -> bool:
            """The App's issue holds the configuration's words, or those of whoever its marker names."""
            if not self._is_apps(issue):
                return False
            opener = _OPENED_FOR.match(issue.body or "")
            return opener is None or bool(opener[1] and can_write(opener[1], "User"))

        def passage(source: str, said: Authored, text: str) -> Passage:
            trusted = said.user is not None and (
                can_write(said.user.login, said.user.type) or (said is issue and is_vouched_for())
            )
            return Passage.model_validate(
                {"source": source, "author": said.author, "text": text, "trusted": trusted}
            )

        report = passage(
            "issue", issue, f"# {visible_text(issue.title)}\n\n{visible_text(issue.body or '')}".strip()
        )
        discussion = self._discussion(issue.number) if issue.number else []
        comments = [passage("comment", comment, text) for comment, text in discussion]
        request = visible_text(request).strip()
        asked = [Passage(source="command", author=sender, text=request, trusted=True)] if request else []
        return [report, *comments, *asked]

    def _is_apps(self, issue: Issue) -> bool:
        """Never a pull request, since the App's hold an agent's words."""
        is_bots_issue = (
            issue.user and issue.user.is_bot and not (isinstance(issue, Pull) or issue.pull_request)
        )
        # With no installation, the bot is whichever workflow has the job's token.
        return (
            bool(is_bots_issue and self.payload.installation.id)
            and issue.author == self.remote.repo.app.login
        )

    def _discussion(self, number: int) -> list[tuple[Authored, str]]:
        """The latest comments by people, as they stood at the trigger. One edited since is left out."""
        kept: list[tuple[Authored, str]] = []
        room = MAX_COMMENT_CHARACTERS
        trigger = self.payload.comment
        for comment in reversed(self.remote.repo.comments(number)):
            is_later = max(comment.created_at, comment.updated_at or comment.created_at) > self.at
            is_later |= trigger is not None and self.payload.issue is not None and comment.id >= trigger.id
            if is_later or (comment.user and comment.user.is_bot) or parse(comment.body):
                continue
            text = visible_text(comment.body or "").strip()
            room -= len(text)
            if room < 0 or len(kept) == MAX_COMMENTS:
                break
            if text:
                kept.append((comment, text))
        return kept[::-1]
