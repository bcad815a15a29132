"""Private packages for the service's runs, wherever their jobs run."""

import json

import pytest

from tests.support import shop, undetected
from tests.support.conversation import conversations, running_bench
from tests.support.dispatching import FILES, play_the_runner
from tests.support.private_registry import BASIC, TOKEN, private_registry

EXPIRED = "an-expired-token"


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with private_registry(tmp_path_factory.mktemp("registry")) as running:
        yield running


@pytest.fixture(scope="module")
def listing_bench(tmp_path_factory, no_model_variables, database, registry):
    entries = [
        registry.local_entry(repositories="team*/shop"),
        registry.local_entry("go", repositories="*", token=EXPIRED),
    ]
    folder = tmp_path_factory.mktemp("listing")
    with running_bench(folder, variables=registry.trust, private_registries=json.dumps(entries)) as running:
        yield running


@pytest.fixture
def new_repo(listing_bench):
    with conversations(listing_bench) as make:
        yield make


def prove(repo, **fork):
    source = repo.fork(**fork) if fork else repo
    source.commit("change", shop.GOOD_WORK["code"], **fork)
    options = fork | {"fork": source.target} if fork else {}
    pull = repo.open_pull("change", title="Count the first price", **options)
    pull.comment("/flow prove")
    return pull.checks["flow / proof"]


def files_with(secret, folder):
    return [path for path in folder.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()]


def test_a_team_gets_its_packages_a_fork_does_not_and_nothing_stored_holds_the_token(
    new_repo, registry, listing_bench
):
    repo = new_repo(registry.shop_config, private=True)

    assert prove(repo).conclusion == "success"
    asked = registry.requests()
    forks = prove(repo, by="reporter")

    assert asked[-1][-1] == f"Bearer {TOKEN}" and registry.requests() == asked
    assert forks.conclusion != "success" and "from a fork gets no private packages" in forks.summary
    stored = listing_bench.service.log.parent
    assert files_with("Count the first price", stored) and not files_with(TOKEN, stored)


def test_no_setup_is_worked_out_and_kept_without_the_private_packages(new_repo):
    repo = new_repo(undetected.FILES, private=True)
    repo.agents.plan("setup", say=undetected.proposing())
    fork = repo.fork(by="reporter")
    fork.commit("change", {"NOTES": ""}, by="reporter")

    repo.open_pull("change", by="reporter", fork=fork.target).comment("/flow bugfix")

    repo.expect("can't push to a fork", "No test command was found")
    assert repo.agents.requests == []


def test_a_wrong_credential_is_said_once_before_any_model_is_asked(new_repo, registry):
    setup = f"curl -fsS {registry.url('go', 'localhost')}example.test/acme/rates/@v/list"
    repo = new_repo({".github/flowkeeper.yml": shop.CONFIG.replace("[]", setup)}, private=True)

    repo.report_bug().comment("/flow bugfix")

    said = repo.expect("refused its credential (401). Put one that may read its packages in")
    assert EXPIRED not in said and repo.agents.requests == []


def test_a_dispatched_stage_uses_its_runners_list_and_never_for_a_fork(
    new_repo, registry, tmp_path, monkeypatch
):
    registry.be_found(monkeypatch)
    flow = "name: look\nstages: [{id: look, runsOn: actions, pre: [{run: 'tar -xzOf ~/rates.tgz && false'}]}]"
    files = FILES | registry.shop_config | {".github/flowkeeper/flows/look.yml": flow}
    repo = new_repo(files, private=True)
    own = registry.local_entry(repositories="*", token=f"Basic {BASIC}")
    play_the_runner(repo, tmp_path, private_registries=[own])

    repo.report_bug().comment("/flow look")
    repo.expect("exports.rate = 42")
    asked = registry.requests()
    fork = repo.fork(by="reporter")
    fork.commit("change", {"NOTES": ""}, by="reporter")
    repo.open_pull("change", by="reporter", fork=fork.target).comment("/flow look")

    repo.expect("from a fork gets no private packages")
    assert asked[-1][-1] == f"Basic {BASIC}" and registry.requests() == asked
