"""The publisher alone, between a World's run and the playground's API."""

from contextlib import contextmanager

from flowkeeper.github.app import App
from flowkeeper.github.credentials import Credentials
from flowkeeper.github.repo import Repo
from flowkeeper.publish.publisher import Publisher
from flowkeeper.publish.view import Links, View
from flowkeeper.settings import Settings
from flowkeeper.store.database import Database
from flowkeeper.store.writes import Writes
from tests.support.playground_stage import staged


class Scene:
    def __init__(self, stage, database):
        self.stage, self._database = stage, database
        settings = Settings(github_url=stage.hub.url, github_api_url=stage.hub.api_url)
        app = App(settings, Credentials(stage.app.id, stage.app.pem, "unused"))
        self.client = Repo(app, stage.installation.id, stage.repo.id, stage.repo.full_name)

    def publish(self, world):
        view = View(world.run, Links("https://bot.example/artifacts/key"), [])
        Publisher(self.client, Writes(self._database, "run"), view, world.apply).publish()

    @property
    def comments(self):
        return [comment.body for comment in self.stage.repo.issue(1).comments]


@contextmanager
def publishing_scene(folder):
    with staged(folder) as stage:
        stage.hub.webhooks.hold()
        yield Scene(stage, Database(f"sqlite:///{folder / 'writes.db'}"))
