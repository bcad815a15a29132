import pytest

from tests.support.conversation import conversations, running_bench


@pytest.fixture(scope="session")
def bench(tmp_path_factory, no_model_variables):
    with running_bench(
        tmp_path_factory.mktemp("mcp"), github_timeout=5, actions_silence_seconds=10
    ) as running:
        yield running


@pytest.fixture
def new_repo(bench):
    with conversations(bench) as make:
        yield make
