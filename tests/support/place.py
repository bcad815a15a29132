"""A run's pushes and checks against the playground, with no service between."""

import pytest

from flowkeeper.engine.decide import start
from flowkeeper.engine.jobs import Job, PushWork
from flowkeeper.git.committing import commit_on
from flowkeeper.git.repository import Repository
from flowkeeper.github.app import App
from flowkeeper.github.credentials import Credentials
from flowkeeper.github.repo import Repo
from flowkeeper.publish.view import Links, View
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.runs import preflight
from flowkeeper.settings import Settings
from tests.support import engine
from tests.support.playground_stage import staged


class Place:
    def __init__(self, stage, folder):
        self.stage, self.hub, self.repo = stage, stage.hub, stage.repo
        self.repository = Repository(folder / "host.git")
        self.remote = self.remote_with(allowed_owners="acme")

    def remote_with(self, **settings):
        stage = self.stage
        settings = Settings(github_url=self.hub.url, github_api_url=self.hub.api_url, **settings)
        app = App(settings, Credentials(stage.app.id, stage.app.pem, "unused"))
        repo = Repo(app, stage.installation.id, self.repo.id, self.repo.full_name)
        return GitHubRemote(self.repository, repo, lambda run: View(run, Links("https://bot.example"), []))

    def cleared(self, pull_branch=None, **settings):
        base = self.repository.snapshot(self.repository.fetch(self.remote.git_remote(), "HEAD"))
        spec = engine.spec(**settings).model_copy(update={"base": base, "origin": base.commit})
        return preflight.cleared(
            self.remote, spec.model_copy(update={"pull_branch": pull_branch}), base.commit
        )

    def start(self, **settings):
        return start("run", self.cleared(**settings)).run

    def job(self, run, edits, **options):
        snapshot = commit_on(self.repository, run.branch.head or run.branch.parent, edits, "Work")
        work = PushWork(work=snapshot, documents={}, expected=run.branch.head, **options)
        return Job(key="fix.1.1", stage="fix", created_at=engine.START, runs_on="host", notes=0, work=work)

    def push(self, run, job):
        return self.remote.push(run, job, job.work)

    def calls(self, method, ending):
        return [each for each in self.hub.requests if each.method == method and ending in each.path]


@pytest.fixture
def place(tmp_path, request):
    with staged(tmp_path, **getattr(request, "param", {})) as stage:
        stage.hub.webhooks.hold()
        yield Place(stage, tmp_path)
