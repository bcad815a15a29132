"""Reads from GitHub what a run is asked to do: its subject, its commits and its task."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache

from flowkeeper.caching import cached_property
from flowkeeper.definitions.automation import Launch, Unattended
from flowkeeper.definitions.catalog import Catalog
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.engine.questions import Question
from flowkeeper.engine.spec import Mode, Options, Passage, RunSpec, Subject
from flowkeeper.github.models import Authored, Comment, Issue, Pull, RepositoryInfo, ReviewComment, User
from flowkeeper.intake.commands import Start, parse
from flowkeeper.intake.suggestions import meant_by
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.remotes.remote import is_our_branch
from flowkeeper.runs import preflight
from flowkeeper.runs.refusals import CannotStart
from flowkeeper.runs.start import RunRequest, asked_by, catalog_at
from flowkeeper.text.visible import visible_text

MAX_COMMENTS = 30
MAX_COMMENT_CHARACTERS = 100_000
# One of ours may be a whole diff, which must not crowd out what people said.
MAX_OWN_CHARACTERS = 8_000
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


def command_for(launch: Launch, base: str | None = None) -> Start:
    return Start(**launch.model_dump(include=set(Launch.model_fields), by_alias=False), base=base)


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


def options_of(command: Start) -> Options:
    return Options(
        gates=command.gates,
        speed=command.speed,
        size=command.size,
        depth=command.depth,
        rubric=command.rubric,
        retry_setup=command.retry_setup,
    )


@dataclass(frozen=True)
class Trigger:
    """An act on GitHub that may start a run. Its methods raise CannotStart or DefinitionError."""

    remote: GitHubRemote
    repository: RepositoryInfo
    installation: int
    sender: str
    at: datetime
    # The id of the issue's comment that gave the command.
    comment: int | None = None
    mode: Mode = "server"
    # The comment on a line that gave it, and its pull request.
    inline: ReviewComment | None = None
    pull: int = 0

    @property
    def catalog(self) -> Catalog:
        return self._default_branch[0]

    @property
    def default_head(self) -> str:
        return self._default_branch[1]

    @cached_property
    def _default_branch(self) -> tuple[Catalog, str]:
        return default_catalog(self.remote, self.repository.default_branch)

    @cached_property
    def _thread(self) -> list[ReviewComment]:
        """What came before `inline` in its review thread."""
        if not (self.inline and (first := self.inline.in_reply_to_id)):
            return []
        on_pull = self.remote.repo.review_comments(self.pull)
        return [
            each for each in on_pull if first in (each.id, each.in_reply_to_id) and each.id < self.inline.id
        ]

    @property
    def follows_own_comment(self) -> bool:
        """Whether `inline` is in a thread that we began, or comes straight after a reply of ours."""
        return any(map(self._is_own, self._thread[:1] + self._thread[-1:]))

    def _is_own(self, said: Authored) -> bool:
        # With no server, every workflow's comments have the same author.
        is_marked = self.mode == "server" or "<!-- flowkeeper" in (said.body or "")
        return said.author == self.remote.repo.app.login and is_marked

    def _question(self, issue: Issue) -> Question:
        is_closed = issue.state != "open"
        if (inline := self.inline) is None:
            return Question(is_closed=is_closed)
        return Question(
            is_closed=is_closed,
            thread=inline.in_reply_to_id or inline.id,
            path=inline.path,
            line=inline.line or inline.original_line,
            is_on_finding=any(map(self._is_own, self._thread[:1])),
        )

    @property
    def enabled_flows(self) -> list[str]:
        return list(filter(self.remote.repo.app.settings.runs_flow, self.catalog.flow_names))

    def check_flow(self, command: Start, *, has_run: bool = False) -> None:
        """With `has_run`, the word was more likely meant for that run than to start another."""
        if command.flow not in self.catalog.flow_names:
            meant = meant_by(command.flow, self.enabled_flows, command.task)
            raise CannotStart("unknown_flow", command.flow, meant, has_run)

    def on_issue(self, issue: Issue, command: Start) -> RunRequest:
        """Or on a pull request."""
        catalog, default_head = self._default_branch
        self.check_flow(command)
        answers = catalog.flow(command.flow).answers
        if issue.state != "open" and not answers:
            raise CannotStart("closed")
        pull = self.remote.repo.pull(issue.number) if isinstance(issue, Pull) or issue.pull_request else None
        if pull and command.base:
            raise CannotStart("base_on_pull")
        only_proves = catalog.flow(command.flow).only_proves
        if only_proves and not pull:
            raise CannotStart("nothing_to_judge", command.flow)
        target = pull.base.ref if pull else command.base or self.repository.default_branch
        tip = default_head if target == self.repository.default_branch else _fetch(self.remote, target)
        is_ours = pull is not None and pull.is_from(self.repository.id)
        origin, base = self._pull_commits(pull, tip, is_ours) if pull else (tip, tip)
        about = {
            "kind": "issue" if pull is None else "pull" if is_ours else "fork",
            "number": issue.number,
            "author": issue.user.login if issue.user else "",
        }
        subject = self._subject(visible_text(issue.title), target).model_copy(update=about)
        task = [_description(issue)] if only_proves else self._task(issue, command.task, answers=answers)
        branch = pull.head.ref if pull and is_ours and not (only_proves or answers) else None
        request = replace(
            self._request(command, subject, task, origin, base), against=tip, pull_branch=branch
        )
        return replace(request, question=self._question(issue)) if answers else request

    def on_ref(self, ref: str, command: Start) -> RunRequest:
        """For a workflow whose event has no issue or pull request."""
        (catalog, default_head), repository = self._default_branch, self.remote.repository
        head, branch = repository.fetch(self.remote.git_remote(), ref), ref.removeprefix("refs/heads/")
        if head is None:
            raise CannotStart("no_branch", ref)
        title = (command.task or command.flow).splitlines()[0][:120]
        subject = self._subject(title, self.repository.default_branch if branch == ref else branch)
        is_agents = is_our_branch(branch, catalog.config)
        origin = (repository.merge_base(default_head, head) or default_head) if is_agents else head
        return self._request(command, subject, asked_by(self.sender, command.task), origin, head)

    def _subject(self, title: str, target: str) -> Subject:
        return Subject(
            kind="issue",
            repository=self.repository.full_name,
            repository_id=self.repository.id,
            installation=self.installation,
            title=title,
            target=target,
            default_branch=self.repository.default_branch,
            private=self.repository.private,
        )

    def _request(
        self, command: Start, subject: Subject, task: list[Passage], origin: str, base: str
    ) -> RunRequest:
        catalog, default_head = self._default_branch
        return RunRequest(
            self.mode,
            catalog,
            command.flow,
            subject,
            self.sender,
            origin,
            base,
            task=task,
            options=options_of(command),
            at=self.at,
            dry_run=command.dry_run,
            against=default_head,
            default_head=default_head,
        )

    def _pull_commits(self, pull: Pull, target_tip: str, is_ours: bool) -> tuple[str, str]:
        """The trusted commit, and the head. A fork or a merged branch may be gone, so is read by number."""
        repository = self.remote.repository
        if is_ours and pull.state == "open":
            head = _fetch(self.remote, pull.head.ref)
            # The author still tells once the prefix has been changed.
            is_agents = pull.author == self.remote.repo.app.login
            if not (is_agents or is_our_branch(pull.head.ref, self.catalog.config)):
                return head, head
        else:
            head = (
                repository.fetch(self.remote.git_remote(), f"refs/pull/{pull.number}/head") or pull.head.sha
            )
        origin = repository.merge_base(target_tip, head) or target_tip
        catalog, default_head = self._default_branch
        # Whoever opens a pull request chooses its base.
        if is_our_branch(pull.base.ref, catalog.config):
            origin = repository.merge_base(default_head, origin) or default_head
        return origin, head

    def _task(self, issue: Issue, request: str, *, answers: bool) -> list[Passage]:
        @cache
        def can_write(login: str, kind: str) -> bool:
            return login == self.sender or self.remote.repo.is_shown_to_write(User(login=login, type=kind))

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
                | {"is_own": said is not issue and self._is_own(said)}
            )

        report = passage(
            "issue", issue, f"# {visible_text(issue.title)}\n\n{visible_text(issue.body or '')}".strip()
        )
        on_issue = self.remote.repo.comments(issue.number) if issue.number else []
        earlier = [each for each in on_issue if self.comment is None or each.id < self.comment]
        comments = [passage("comment", *each) for each in self._discussion(earlier, answers)]
        if answers:
            comments += [passage("thread", *each) for each in self._discussion(self._thread, answers)]
        return [report, *comments, *asked_by(self.sender, visible_text(request).strip())]

    def _is_apps(self, issue: Issue) -> bool:
        """Never a pull request, since the App's hold an agent's words."""
        is_bots_issue = (
            issue.user and issue.user.is_bot and not (isinstance(issue, Pull) or issue.pull_request)
        )
        # With no server, the bot is whichever workflow has the job's token.
        return bool(is_bots_issue) and self.mode == "server" and issue.author == self.remote.repo.app.login

    def _discussion(self, comments: Sequence[Comment], answers: bool) -> list[tuple[Authored, str]]:
        """The latest comments by people, as they stood at the trigger. One edited since is left out.

        An agent that answers is also given the commands, and our own comments.
        """
        kept: list[tuple[Authored, str]] = []
        room = MAX_COMMENT_CHARACTERS
        for comment in reversed(comments):
            is_later = max(comment.created_at, comment.updated_at or comment.created_at) > self.at
            is_own, is_bots = answers and self._is_own(comment), comment.user and comment.user.is_bot
            if is_later or (is_bots and not is_own) or (not answers and parse(comment.body)):
                continue
            text = visible_text(comment.body or "").strip()[: MAX_OWN_CHARACTERS if is_own else None]
            room -= len(text)
            if room < 0 or len(kept) == MAX_COMMENTS:
                break
            if text:
                kept.append((comment, text))
        return kept[::-1]
