import pytest

from tests.support.conversation import running_bench


@pytest.fixture(scope="session")
def bench(tmp_path_factory, no_model_variables):
    settings = {"github_timeout": 5, "stage_calls": 6, "models": '{"second": "anthropic:claude-haiku-4-5"}'}
    with running_bench(tmp_path_factory.mktemp("bench"), **settings) as running:
        yield running


@pytest.fixture
def new_repo(bench):
    made = []
    bench.service.log.write_text("")

    def make(*args, **kwargs):
        made.append(bench.repo(*args, **kwargs))
        return made[-1]

    yield make
    bench.hub.outage = False
    bench.hub.traffic.faults.clear()
    bench.hub.webhooks.drop()
    for conversation in made:
        conversation.finish_test()


@pytest.fixture
def repo(new_repo):
    return new_repo()
