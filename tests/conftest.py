import gc
import os
import signal
from pathlib import Path
from urllib.request import getproxies_environment

import pytest
import structlog
from hypothesis import HealthCheck, settings

from flowkeeper.playground.service import OWN_VARIABLES
from tests.support.container_images import running_registry

# Their tests run whole commands, converters or other projects' test runners, or test the stand-ins.
SLOW_FOLDERS = {"action", "chaos", "cli", "export", "playground", "proof", "remotes", "toolchains"}

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# By default a logged traceback is drawn with every local variable, which takes seconds.
structlog.dev.ConsoleRenderer.get_active().exception_formatter = structlog.dev.plain_traceback
# A shell starts a background job with Ctrl-C ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
# So it is with nohup. A handler, unlike ignoring, ends with this process.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


def pytest_addoption(parser):
    parser.addoption(
        "--databases",
        default="sqlite",
        help="sqlite,postgresql: all conversations run on the first, and those marked each_database on each",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Beside those that are marked, a test is fast unless it needs a service or is in a slow folder."""
    for item in items:
        folder = item.path.relative_to(Path(__file__).parent).parts[0]
        needs_service = "bench" in item.fixturenames or hasattr(item.module, "running_bench")
        if folder not in SLOW_FOLDERS and not needs_service:
            item.add_marker("fast")


def pytest_collection_finish():
    """What is loaded by now stays, so the garbage collector needn't go through it again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_xdist_auto_num_workers():
    """Many tests wait for a timer, and a spare worker uses the core meanwhile."""
    return os.cpu_count() + 1


@pytest.fixture(scope="session", autouse=True)
def no_model_variables():
    """A test must never spend a developer's key or read their settings."""
    with pytest.MonkeyPatch.context() as patch:
        for name in filter(OWN_VARIABLES.match, list(os.environ)):
            patch.delenv(name)
        yield


@pytest.fixture(scope="session", autouse=True)
def own_servers_are_reached_directly():
    """This machine's proxy, if it has one, is left for real installs."""
    with pytest.MonkeyPatch.context() as patch:
        listed = getproxies_environment().get("no", "")
        for name in ("no_proxy", "NO_PROXY"):
            patch.setenv(name, "*" if listed == "*" else f"localhost,127.0.0.1,127.0.0.0/8,{listed}")
        yield


@pytest.fixture
def respx_mock(respx_mock):
    """respx answers for every thread, but the tests' own servers must still be reached."""
    respx_mock.route(host__in=("127.0.0.1", "localhost")).pass_through()
    return respx_mock


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    from tests.support import databases

    with databases.fresh(tmp_path / "database", request.param) as url:
        yield url


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    """Of container images."""
    with running_registry(tmp_path_factory.mktemp("registry")) as running:
        yield running
