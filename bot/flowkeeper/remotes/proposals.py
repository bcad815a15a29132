"""A person's change to a few files, as a pull request."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from flowkeeper.definitions.catalog import MAX_FILE_BYTES
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.git import pushing
from flowkeeper.git.committing import commit_on
from flowkeeper.git.objects import EXECUTABLE, FILE, Author, Content
from flowkeeper.github.client import Client, Refused
from flowkeeper.github.git_data import GitData
from flowkeeper.github.models import Pull, User
from flowkeeper.github.rules import Rule, accepts
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.remotes.remote import possible_branch
from flowkeeper.remotes.signing import NOT_SIGNED


@dataclass(frozen=True)
class Proposal:
    remote: GitHubRemote
    config: RepoConfig
    person: User
    # Without it, the App opens the pull request.
    persons_token: str | None = field(repr=False)
    # The branch, after its prefix.
    name: str
    files: Mapping[str, bytes]
    # The target's head.
    tip: str
    target: str
    title: str
    description: str

    def open(self) -> Pull:
        """Safe to repeat, since a branch has one open pull request. Raises PushRefused."""
        repo, repository = self.remote.repo, self.remote.repository
        branch, taken = possible_branch(self.remote, self.config.branch_prefix + self.name)
        if branch not in taken:
            with suppress(pushing.BranchElsewhere):
                self._push(branch)
        head = repository.fetch(self.remote.git_remote(), f"refs/heads/{branch}")
        if not head or not self._is_all_of(head):
            raise pushing.PushRefused(
                f"Someone has changed the branch {branch}. Carry on there, or delete it."
            )
        fields = {"head": branch, "base": self.target, "title": self.title, "body": self.description}
        try:
            if self.persons_token is None:
                return Pull.model_validate(repo.send("POST", "/pulls", fields))
            # If the App opened it, GitHub would let the person approve their own change.
            made = Client(repo.app.settings).send(
                "POST", f"/repos/{repo.name}/pulls", self.persons_token, fields
            )
            return Pull.model_validate(made)
        except Refused:
            if earlier := repo.open_pull_from(branch):
                return earlier
            raise

    def _is_all_of(self, head: str) -> bool:
        """Nothing else may be proposed in the person's name."""
        repository = self.remote.repository
        fork = repository.merge_base(head, self.tip)
        changed = [change.path for change in repository.changes(fork, head)] if fork else []
        return sorted(changed) == sorted(self.files) and all(
            repository.read(head, path, MAX_FILE_BYTES) == content for path, content in self.files.items()
        )

    def _push(self, branch: str) -> None:
        rules = self.remote.repo.rules(self.target) + self.remote.repo.rules(branch)
        if not (self.config.sign_commits or any(rule.type == "required_signatures" for rule in rules)):
            try:
                commit = self._commit(self._author, rules)
                return pushing.push(self.remote.repository, self.remote.git_remote(), commit, branch, None)
            except pushing.PushRefused as refused:
                # An App can't read classic protection.
                if "verified signatures" not in str(refused):
                    raise
        return self._push_signed(branch, rules)

    def _push_signed(self, branch: str, rules: list[Rule]) -> None:
        """GitHub signs only what the App itself is the author of."""
        repository, data = self.remote.repository, GitData(self.remote.repo, self.remote.repository)
        draft = self._commit(self.remote.author(), rules)
        tree = repository.snapshot(draft).tree
        data.upload_tree(tree, [self.tip])
        if not (commit := data.signed_commit(tree, [self.tip], repository.describe(draft, "%B"))):
            raise pushing.PushRefused(NOT_SIGNED)
        try:
            data.move_branch(branch, commit, create=True)
        except Refused as refused:
            if branch not in repository.remote_branches(self.remote.git_remote(), branch):
                raise pushing.PushRefused(str(refused)) from None

    @property
    def _author(self) -> Author:
        return Author(self.person.login, self.remote.repo.app.email(self.person))

    def _commit(self, author: Author, rules: list[Rule]) -> str:
        person, sign_off = self._author, self.config.sign_off
        trailers = [f"Co-authored-by: {person.name} <{person.email}>"] if author != person else []
        if sign_off:
            trailers.append(
                f"Signed-off-by: {f'{author.name} <{author.email}>' if sign_off is True else sign_off}"
            )
        message = "\n".join([self.title, "", *trailers]).strip()
        # The target's rules would otherwise speak only when someone tries to merge.
        for pattern in (rule.pattern for rule in rules if rule.type == "commit_message_pattern"):
            if not accepts(pattern, message):
                rule = f"{'not ' * pattern.negate}{pattern.operator.replace('_', ' ')} `{pattern.pattern}`"
                raise pushing.PushRefused(f"The title is the commit's message, which has the rule: {rule}.")
        old = self.remote.repository.entries(self.tip, list(self.files))
        edits = {
            path: Content(EXECUTABLE if path in old and old[path].mode == EXECUTABLE else FILE, content)
            for path, content in self.files.items()
        }
        now = datetime.now(UTC)
        return commit_on(self.remote.repository, self.tip, edits, message, author=author, when=now).commit
