import pytest

from tests.support.browser import browser_page
from tests.support.conversation import conversations, running_bench


@pytest.fixture(scope="session")
def bench(tmp_path_factory, no_model_variables):
    with running_bench(tmp_path_factory.mktemp("console"), github_timeout=5, stage_calls=6) as running:
        yield running


@pytest.fixture
def new_repo(bench):
    with conversations(bench) as make:
        yield make


@pytest.fixture
def repo(new_repo):
    return new_repo()


@pytest.fixture
def page(bench):
    with browser_page(base_url=bench.service.url) as page:
        yield page
