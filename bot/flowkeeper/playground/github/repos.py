"""A repository: its branches, its people, and the issues and pull requests in it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from flowkeeper.playground.github.actions import triggers
from flowkeeper.playground.github.actions.jobs import Job
from flowkeeper.playground.github.actions.runs import WorkflowRun
from flowkeeper.playground.github.advisories import Advisory
from flowkeeper.playground.github.apps import App
from flowkeeper.playground.github.attachments import Upload
from flowkeeper.playground.github.bare import BareRepo, Files
from flowkeeper.playground.github.branch_rules import BranchRules
from flowkeeper.playground.github.checks import CheckChange, CheckRun, CheckSuite, Conclusion, Output
from flowkeeper.playground.github.issues import Issue
from flowkeeper.playground.github.payloads.accounts import node_id, user_json
from flowkeeper.playground.github.payloads.files import push_json
from flowkeeper.playground.github.payloads.repos import repo_json
from flowkeeper.playground.github.pulls import Pull
from flowkeeper.playground.github.refusal import Refusal, find, found
from flowkeeper.playground.github.site import MAINTAINER, Account, Site, locked
from flowkeeper.playground.github.statuses import State, Status, status_event_json

ROLES = ("none", "read", "triage", "write", "maintain", "admin")


class Repo:
    def __init__(
        self,
        site: Site,
        owner: Account,
        name: str,
        default_branch: str,
        private: bool,
        roles: Mapping[str, str],
    ) -> None:
        self.site = site
        self.id = site.next_id()
        self.owner = owner
        self.name = name
        self.full_name = f"{owner.login}/{name}"
        self.default_branch = default_branch
        self.private = private
        self.created_at = site.now()
        self.parent: Repo | None = None
        self.deleted = self.archived = False
        self.roles = {site.user(login).login: role for login, role in roles.items()}
        # Overrides of `author_association`, which on GitHub says nothing about access.
        self.associations: dict[str, str] = {}
        self.drafts_supported = True
        # An App's dismissal of a review may be refused, or reported as done with no effect.
        self.dismissals: Literal["allowed", "refused", "ignored"] = "allowed"
        self.branch_rules = BranchRules()
        self.branches: dict[str, str] = {}
        self.threads: list[Issue] = []
        self.check_runs: list[CheckRun] = []
        self.statuses: list[Status] = []
        self.advisories: list[Advisory] = []
        self.workflow_runs: list[WorkflowRun] = []
        # These play the runner and the CI. Each call has a thread of its own, and doesn't hold the lock.
        self.on_dispatch: Callable[[WorkflowRun], object] | None = None
        self.on_rerun: Callable[[Job], object] | None = None
        self.on_push: Callable[[str], object] | None = None
        self._check_suites: dict[tuple[int, str], CheckSuite] = {}
        self.git = BareRepo(site.folder / f"{self.id}.git", default_branch)
        site.repos[self.full_name.lower()] = self

    def __repr__(self) -> str:
        return f"<Repo {self.full_name}>"

    @property
    def html_url(self) -> str:
        return f"{self.site.url}/{self.full_name}"

    @property
    def clone_url(self) -> str:
        return f"{self.html_url}.git"

    @property
    def api_url(self) -> str:
        return f"{self.site.api_url}/repos/{self.full_name}"

    @property
    def issues(self) -> list[Issue]:
        return [thread for thread in self.threads if not isinstance(thread, Pull)]

    @property
    def pulls(self) -> list[Pull]:
        return [thread for thread in self.threads if isinstance(thread, Pull)]

    def issue(self, number: int) -> Issue:
        """As in GitHub's API, a pull request is an issue too."""
        return find(self.threads, number=number)

    def pull(self, number: int) -> Pull:
        return find(self.pulls, number=number)

    @property
    def jobs(self) -> list[Job]:
        return [job for run in self.workflow_runs for job in run.all_jobs]

    def workflow_run(self, id: int) -> WorkflowRun:
        return find(self.workflow_runs, id=id)

    @locked
    def attach(self, name: str, content: bytes) -> Upload:
        return self.site.uploads.add(self, name, content)

    def statuses_of(self, sha: str) -> list[Status]:
        """The latest of each context."""
        return list({each.context.lower(): each for each in self.statuses if each.sha == sha}.values())

    def role_of(self, account: Account) -> str:
        return self.roles.get(account.login, "none" if self.private else "read")

    def require_role(self, login: str, role: str) -> None:
        """Bots pass: an App is held to its token's permissions instead."""
        account = self.site.user(login)
        if account.type != "Bot" and ROLES.index(self.role_of(account)) < ROLES.index(role):
            raise Refusal(403, f"{login} needs the {role} role on {self.full_name} for that")

    def resolve(self, ref: str) -> str:
        sha = self.branches.get(ref) or self.git.find(f"{ref}^{{commit}}")
        if sha is None:
            raise Refusal(422, f"No commit found for SHA: {ref}")
        return sha

    def read(self, ref: str, path: str) -> str | None:
        """A file's text, or None where the commit has no such file."""
        blob = self.git.find(f"{self.resolve(ref)}:{path}")
        return self.git.text("cat-file", "blob", blob) if blob else None

    def paths(self, ref: str) -> list[str]:
        return self.git.paths(self.resolve(ref))

    def tree(self, ref: str) -> str:
        """The id of a commit's tree."""
        return found(self.git.find(f"{self.resolve(ref)}^{{tree}}"))

    @locked
    def commit(
        self,
        branch: str,
        files: Files,
        *,
        by: str = MAINTAINER,
        message: str = "Update files",
        parent: str | None = None,
    ) -> str:
        """A person's push, which branch rules let by. None deletes a file; `parent` can force the push."""
        self.require_role(by, "write")
        tip = self.resolve(parent or (branch if branch in self.branches else self.default_branch))
        self.git.commit(branch, tip, files, message=message, author=by, at=self.site.now())
        self.notice_push(by)
        return self.branches[branch]

    @locked
    def delete_branch(self, branch: str, *, by: str = MAINTAINER) -> None:
        self.require_role(by, "write")
        self.git.run("update-ref", "-d", f"refs/heads/{branch}")
        self.notice_push(by)

    @locked
    def protect(self, pattern: str, *, refuse_pushes: bool = False) -> None:
        """Classic protection, which an App sees only as `protected`."""
        self.branch_rules.refuses_pushes[pattern] = refuse_pushes

    @locked
    def set_rules(self, pattern: str, *rules: str | dict[str, Any]) -> None:
        """A ruleset. A rule is its type, such as `required_signatures`, or the whole of its JSON."""
        self.branch_rules.rulesets[pattern] = [{"type": r} if isinstance(r, str) else r for r in rules]

    @locked
    def fork(self, *, by: str) -> Repo:
        fork = Repo(
            self.site, self.site.user(by), self.name, self.default_branch, self.private, {by: "admin"}
        )
        fork.parent = self
        fork.git.run("fetch", str(self.git.path), "refs/heads/*:refs/heads/*")
        fork.notice_push(by)
        return fork

    @locked
    def delete(self) -> None:
        """A pull request from a deleted fork keeps its commits, and its `head.repo` becomes null."""
        self.deleted = True
        del self.site.repos[self.full_name.lower()]
        for installation in self.site.installations:
            if self in installation.repos:
                installation.remove(self)

    @locked
    def open_issue(
        self, title: str, body: str | None = None, *, by: str = "reporter", labels: Iterable[str] = ()
    ) -> Issue:
        """Anyone can bring `labels`, as an issue template does."""
        issue = Issue(self, title, body, by)
        issue.publish(labels)
        return issue

    @locked
    def open_pull(
        self,
        head: str,
        base: str | None = None,
        *,
        by: str = MAINTAINER,
        title: str | None = None,
        body: str | None = None,
        draft: bool = False,
        fork: Repo | None = None,
    ) -> Pull:
        pull = Pull(self, title or head, body, by, fork or self, head, base or self.default_branch, draft)
        pull.publish()
        return pull

    @locked
    def dispatch(
        self, file: str, inputs: Mapping[str, str], *, ref: str | None = None, by: str = MAINTAINER
    ) -> WorkflowRun:
        self.require_role(by, "write")
        run = triggers.dispatch(self, file, ref or self.default_branch, inputs, by)
        self.site.callbacks.start(self.on_dispatch, run)
        return run

    @locked
    def trigger(
        self, file: str, event: str, payload: Mapping[str, Any], *, by: str = MAINTAINER
    ) -> WorkflowRun:
        """Queue a run of a workflow for an event. `repository` and `sender` are added to the payload."""
        return triggers.trigger(self, file, event, payload, by)

    @locked
    def ci_job(
        self,
        sha: str,
        name: str,
        conclusion: Conclusion | None = None,
        log: str = "",
        *,
        beside: Job | None = None,
    ) -> Job:
        """A job in Actions, running unless it has a conclusion. `beside` puts it in that job's run."""
        job = triggers.scripted_job(self, self.resolve(sha), name, beside)
        job.output = log
        job.start()
        if conclusion:
            job.finish(conclusion)
        return job

    @locked
    def external_check(
        self,
        /,
        sha: str,
        name: str,
        conclusion: Conclusion | None = None,
        app: App | None = None,
        **said: Any,
    ) -> CheckRun:
        """Another App's check. Called again while that is in progress, it updates it.

        One that a job makes with its token belongs to Actions' App, yet it is no job and has no log.
        """
        suite = self.check_suite(app or self.site.other_app, self.resolve(sha))
        output = Output.model_validate({"title": name, "summary": ""} | said)
        change = CheckChange(name=name, status="in_progress", conclusion=conclusion, output=output)
        check = next((run for run in suite.latest_runs if run.name == name and not run.conclusion), None)
        if check:
            check.update(change)
        else:
            check = CheckRun(suite, change)
        suite.announce_completion()
        return check

    @locked
    def set_status(
        self,
        sha: str,
        context: str,
        state: State,
        *,
        description: str | None = None,
        target_url: str | None = None,
    ) -> None:
        site = self.site
        status = Status(
            self, site.next_id(), self.resolve(sha), context, state, description, target_url, site.now()
        )
        self.statuses.append(status)
        self.emit("status", None, site.other_app.login, **status_event_json(status))

    def push_refusal(self, branch: str, head: str) -> str | None:
        if not self.branch_rules.protects(branch):
            return None
        commits = self.git.log(head, "--not", "--branches") if head.strip("0") else []
        return self.branch_rules.push_refusal(branch, commits, exists=branch in self.branches)

    def check_suite(self, app: App, sha: str) -> CheckSuite:
        return self._check_suites.setdefault((app.id, sha), CheckSuite(self, app, sha))

    def notice_push(self, by: str) -> None:
        """Catch up with the bare repository, and tell pull requests and Apps what moved."""
        before, self.branches = self.branches, self.git.branches()
        if any(self in each.repos and each.app.listens_to("push") for each in self.site.installations):
            for branch in sorted({name for name, _ in self.branches.items() ^ before.items()}):
                push = push_json(self, branch, before.get(branch), self.branches.get(branch), by)
                self.emit("push", None, by, **push)
        for pull in [*self.pulls, *(self.parent.pulls if self.parent else [])]:
            if pull.head_repo is self and pull.state == "open":
                pull.follow_branch(by)
        for _, sha in self.branches.items() - before.items():
            for installation in self.site.installations:
                if self in installation.repos and (installation.app.id, sha) not in self._check_suites:
                    self.check_suite(installation.app, sha).announce("requested", by)
            # What a job pushes with its own token starts no workflows.
            if by != self.site.actions_app.login:
                self.site.callbacks.start(self.on_push, sha)

    def emit(
        self, event: str, action: str | None, by: str, *, only_to: App | None = None, **fields: Any
    ) -> None:
        for installation in self.site.installations:
            app = installation.app
            reached = self in installation.repos and not installation.suspended_at
            if reached and app.listens_to(event) and only_to in (None, app):
                envelope = {
                    "repository": repo_json(self),
                    "sender": user_json(self.site, self.site.user(by)),
                    "installation": {"id": installation.id, "node_id": node_id("I", installation.id)},
                }
                app.notify(event, {**({"action": action} if action else {}), **fields, **envelope})
