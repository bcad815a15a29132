import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from flowkeeper.playground.service import OWN_VARIABLES

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
# So it is with nohup. A handler, unlike ignoring, ends with this process.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


def pytest_addoption(parser):
    parser.addoption("--databases", default="sqlite", help="for the conversations: sqlite,postgresql")


@pytest.fixture(scope="session", autouse=True)
def no_model_variables():
    """A test must never spend a developer's key or read their settings."""
    with pytest.MonkeyPatch.context() as patch:
        for name in filter(OWN_VARIABLES.match, list(os.environ)):
            patch.delenv(name)
        yield


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    from tests.support import databases

    with databases.fresh(tmp_path / "database", request.param) as url:
        yield url
