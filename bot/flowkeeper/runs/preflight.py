"""Finds, before anything is spent, what would keep a run from finishing on this repository."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit

import structlog

from flowkeeper.caching import cached_property
from flowkeeper.definitions.catalog import MAX_FILE_BYTES
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.spec import BranchRules, Pattern, RunSpec
from flowkeeper.git.objects import Author
from flowkeeper.github.actions import WORKFLOW_PATH
from flowkeeper.github.git_data import GitData
from flowkeeper.github.repo import Repo
from flowkeeper.github.rules import REFUSE_PUSHES, Rule, accepts
from flowkeeper.remotes.base_branch import changed_workflows
from flowkeeper.remotes.commit_messages import plain_message
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.remotes.remote import NotServed, branch_name
from flowkeeper.runs.apply import new_run_id
from flowkeeper.runs.refusals import CannotStart

log = structlog.get_logger()
MOST_PATHS_NAMED = 10
_LEVELS = {"read": 1, "write": 2, "admin": 3}


@dataclass(frozen=True)
class Objection:
    branch: str
    rule: str
    pattern: Pattern | None = None
    # What the pattern refused.
    text: str = ""


def admit(remote: GitHubRemote) -> None:
    """Before the repository is even fetched. Raises CannotStart."""
    try:
        remote.admit()
    except NotServed as refusal:
        log.warning("owner not allowed", owner=refusal.owner)
        raise CannotStart("not_served", refusal.owner) from None
    require(remote.repo, {"contents": "read"})


def check_workflow(remote: GitHubRemote, plan: Plan, default_head: str) -> None:
    """Raises CannotStart when a stage is for Actions, and there is no workflow to dispatch."""
    if plan.uses_actions:
        workflow = remote.repository.read(default_head, WORKFLOW_PATH, MAX_FILE_BYTES)
        if b"workflow_dispatch" not in (workflow or b""):
            raise CannotStart("no_workflow", WORKFLOW_PATH)


def cleared(remote: GitHubRemote, spec: RunSpec, default_head: str) -> RunSpec:
    """The spec, with what the branch rules ask of its commits. Raises CannotStart."""
    require(remote.repo, _permissions_for(spec))
    if not Plan(spec).changes_code:
        return spec
    return spec.model_copy(update={"rules": _Rulesets(remote, spec, default_head).demands()})


def _permissions_for(spec: RunSpec) -> dict[str, str]:
    plan, needed = Plan(spec), {"issues": "write"}
    if plan.changes_code or spec.subject.kind != "issue":
        needed |= {"pull_requests": "write", "checks": "write"}
    if plan.changes_code:
        needed |= {"contents": "write", "statuses": "read", "actions": "read"}
    return needed | ({"actions": "write"} if plan.uses_actions else {})


def require(repo: Repo, needed: Mapping[str, str]) -> None:
    def lacking(*, fresh: bool) -> list[str]:
        granted = repo.grant(fresh=fresh).permissions
        return [
            f"{name}: {level}"
            for name, level in needed.items()
            if granted is not None and _LEVELS.get(granted.get(name, ""), 0) < _LEVELS[level]
        ]

    # A token keeps the permissions that it was minted with.
    if lacking(fresh=False) and (missing := lacking(fresh=True)):
        # Without some of them, not even the reply can be posted.
        log.warning("the installation lacks permissions", repository=repo.name, missing=missing)
        raise CannotStart("no_permissions", missing)


@dataclass(frozen=True)
class _Rulesets:
    remote: GitHubRemote
    spec: RunSpec
    default_head: str

    def demands(self) -> BranchRules:
        repo, subject, config = self.remote.repo, self.spec.subject, self.spec.config
        on_base, may_bypass = repo.rules(subject.target), cache(repo.may_bypass)
        # Where a person's branch refuses a push, the run goes on in one of its own.
        for branch in filter(
            None, (self.spec.pull_branch, branch_name(subject.number, subject.title, config.branch_prefix))
        ):
            on_branch = repo.rules(branch)
            signed = config.sign_commits or any(
                each.type == "required_signatures" for each in on_base + on_branch
            )
            on_branch = [
                rule
                for rule in on_branch
                if not (self._objection(rule, branch, signed) and may_bypass(rule.ruleset_id))
            ]
            objections = [self._objection(rule, branch, signed) for rule in on_branch]
            # The base's rules meet the commits when a person merges them, so the App's bypass is no help.
            objections += [self._to_commits(rule, subject.target, signed) for rule in on_base]
            if not any(objections):
                break
        else:
            raise CannotStart("blocking_rules", list(filter(None, objections)))
        if branch != self.spec.pull_branch:
            self._require_same_workflows()
        if signed:
            self._require_signing()
        return BranchRules(
            signed=signed,
            up_to_date=config.keep_up_to_date or any(rule.wants_up_to_date for rule in on_base),
            linear=any(rule.type == "required_linear_history" for rule in on_branch),
            messages=[rule.pattern for rule in on_base + on_branch if rule.type == "commit_message_pattern"],
        )

    def _objection(self, rule: Rule, branch: str, signed: bool) -> Objection | None:
        is_new = branch != self.spec.pull_branch
        if rule.type in REFUSE_PUSHES or (rule.type == "creation" and is_new):
            return Objection(branch, rule.type)
        if rule.type == "branch_name_pattern" and is_new and not accepts(rule.pattern, branch):
            return Objection(branch, rule.type, rule.pattern, branch)
        return self._to_commits(rule, branch, signed)

    def _to_commits(self, rule: Rule, branch: str, signed: bool) -> Objection | None:
        match rule.type:
            case "commit_message_pattern":
                text = plain_message(self.spec, new_run_id(), self._author)
            case "committer_email_pattern" if signed:
                text = f"noreply@{urlsplit(self.remote.repo.app.settings.github_url).hostname}"
            case "commit_author_email_pattern" | "committer_email_pattern":
                text = self._author.email
            case _:
                return None
        return None if accepts(rule.pattern, text) else Objection(branch, rule.type, rule.pattern, text)

    @cached_property
    def _author(self) -> Author:
        return self.remote.author()

    def _require_same_workflows(self) -> None:
        """A job's token may be a person's, and a job offers a patch where its push is refused."""
        remote, spec = self.remote, self.spec
        paths = changed_workflows(remote.repository, self.default_head, spec.base.commit)
        if paths and spec.has_server and not remote.may_push_workflows:
            raise CannotStart("other_workflows", paths[:MOST_PATHS_NAMED], spec.subject)

    def _require_signing(self) -> None:
        """Enterprise Server signs only once it has been given a key. The test commit is on no branch."""
        base, remote = self.spec.base, self.remote
        if remote.repo.app.settings.is_enterprise_server and not GitData(
            remote.repo, remote.repository
        ).signed_commit(base.tree, [base.commit], "Check that commits are signed"):
            raise CannotStart("not_signed")
