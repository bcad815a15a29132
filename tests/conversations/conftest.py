import pytest

from tests.support import databases
from tests.support.conversation import conversations, running_bench


def pytest_generate_tests(metafunc):
    """Every story is told on the first kind. The chaos run and the release's test use both for whole runs."""
    kinds = metafunc.config.getoption("databases").split(",")
    on_each = metafunc.definition.get_closest_marker("each_database")
    metafunc.parametrize("database", kinds if on_each else kinds[:1], indirect=True, scope="session")


@pytest.fixture(scope="session", autouse=True)
def database(request):
    """The kind that every bench gets. A bench that outlives one test must depend on this."""
    assert request.param in databases.KINDS
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(databases, "default_kind", request.param)
        yield


@pytest.fixture(scope="session")
def bench(tmp_path_factory, no_model_variables, database):
    settings = {"github_timeout": 5, "stage_calls": 6, "models": '{"second": "anthropic:claude-haiku-4-5"}'}
    with running_bench(tmp_path_factory.mktemp("bench"), **settings) as running:
        yield running


@pytest.fixture
def new_repo(bench):
    with conversations(bench) as make:
        yield make


@pytest.fixture
def repo(new_repo):
    return new_repo()
