"""The step's `private-registries`."""

import pytest

from tests.support import shop
from tests.support.act import pull_request_event
from tests.support.private_registry import TOKEN, private_registry
from tests.support.step import open_shop


@pytest.fixture
def registry(tmp_path):
    with private_registry(tmp_path / "registry") as running:
        yield running


@pytest.fixture
def team(tmp_path, registry):
    with open_shop(tmp_path) as opened:
        opened.env = registry.trust
        opened.create(registry.shop_config, permissions={"contents": "read", "pull-requests": "read"})
        yield opened


def prove(team, registry, pull, secret, **options):
    listed = f"- kind: npm\n  url: {registry.url('npm', 'localhost')}\n  token: ${{READ}}\n  public: true\n"
    event = pull_request_event(pull)
    return team.step("pull_request", event, flow="prove", registries=listed, env={"READ": secret}, **options)


def test_the_steps_secret_is_used_for_its_own_repository_and_is_not_shown(team, registry):
    ended = prove(team, registry, team.propose(shop.GOOD_WORK["code"]), TOKEN)

    assert (ended.code, ended.outputs["proof"]) == (0, "proven")
    assert registry.requests()[-1][-1] == f"Bearer {TOKEN}"
    assert TOKEN not in ended.log + ended.summary


def test_a_fork_gets_no_package_even_where_github_gives_it_the_secret(team, registry):
    fork = team.repo.fork(by="reporter")
    fork.commit("main", shop.GOOD_WORK["code"], by="reporter")

    ended = prove(team, registry, team.repo.open_pull("main", by="reporter", fork=fork), TOKEN, by="reporter")

    assert "from a fork gets no private packages" in ended.summary and registry.requests() == []


def test_a_wrong_secret_gets_one_remedy(team, registry):
    ended = prove(team, registry, team.propose(shop.GOOD_WORK["code"]), "an-expired-token")

    assert "refused its credential (401)" in ended.summary
    assert "replace the detected commands" not in ended.summary


def test_a_faulty_list_names_the_input(team):
    ended = team.step(flow="prove", registries=f"- kind: pip\n  url: https://example.com\n  token: {TOKEN}")

    assert ended.code == 1 and "`private-registries` at entry 1.kind: should be" in ended.log
    assert TOKEN not in ended.log
