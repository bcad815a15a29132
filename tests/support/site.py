from datetime import timedelta

import pytest

from flowkeeper.github.app import App
from flowkeeper.github.credentials import Credentials
from flowkeeper.github.repo import Repo
from flowkeeper.github.throttle import Throttle
from flowkeeper.settings import Settings
from flowkeeper.store.database import Database
from tests.support.playground_stage import staged


class Site:
    """A playground and a database, whose clock stands still until the test moves it."""

    def __init__(self, stage, database):
        self.stage, self.hub, self.database = stage, stage.hub, database
        self.limits = self.hub.traffic.limits[stage.installation.id]
        self._now = self.hub.now()
        self.hub.now = lambda: self._now
        self.hub.webhooks.hold()

    def clock(self):
        return self._now.timestamp()

    def advance(self, seconds):
        self._now += timedelta(seconds=seconds)

    def process(self, secondary_limits=True):
        """The repository, as one more process sees it."""
        stage, throttle = self.stage, Throttle(self.database, secondary_limits, self.clock)
        settings = Settings(github_url=self.hub.url, github_api_url=self.hub.api_url)
        app = App(settings, Credentials(stage.app.id, stage.app.pem, "unused"), throttle)
        return Repo(app, stage.installation.id, stage.repo.id, stage.repo.full_name)

    @property
    def refusals(self):
        return [call for call in self.hub.requests if call.status in (403, 429)]


@pytest.fixture
def site(tmp_path):
    with staged(tmp_path) as stage:
        yield Site(stage, Database(f"sqlite:///{tmp_path / 'site.db'}"))


@pytest.fixture
def site_on_each(tmp_path, database_url):
    with staged(tmp_path) as stage:
        site = Site(stage, Database(database_url))
        yield site
        site.database.engine.dispose()
