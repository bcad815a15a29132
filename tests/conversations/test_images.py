"""Runs in a container image, from a real registry."""

import json

import pytest

from tests.support import shop
from tests.support.container_images import SHOP_CONFIG, shop_image
from tests.support.conversation import conversations, running_bench
from tests.support.dispatching import FILES, play_the_runner

CONFIG, DEVCONTAINER = ".github/flowkeeper.yml", ".devcontainer/devcontainer.json"


@pytest.fixture(scope="module")
def pulling_bench(tmp_path_factory, no_model_variables, database):
    with running_bench(tmp_path_factory.mktemp("pulling"), private_hosts="127.0.0.1") as running:
        yield running


@pytest.fixture
def new_repo(pulling_bench):
    with conversations(pulling_bench) as make:
        yield make


def test_a_run_keeps_its_image_when_the_tag_moves_and_the_receipt_names_it(new_repo, registry):
    name = shop_image(registry, "team/ci:1")
    digest = registry.digest(name)
    repo = new_repo({CONFIG: f"{SHOP_CONFIG}image: {name}\nchecks: grep 1 /version\n"})

    repo.start()
    shop_image(registry, "team/ci:1", version="2")
    repo.pull.comment("/flow approve")

    assert "Receipt: proven" in repo.pull.body
    assert f"Image: `{name}@{digest}`" in repo.pull.body
    assert "Checks passed" in repo.pull.body
    repo.expect("ready to merge?")


def test_a_pull_request_has_no_say_in_its_dev_container(new_repo, registry):
    name = shop_image(registry, "team/dev:1")
    repo = new_repo({CONFIG: SHOP_CONFIG, DEVCONTAINER: f'// Ours.\n{{"image": "{name}",}}'})
    repo.commit("change", shop.GOOD_WORK["code"] | {DEVCONTAINER: json.dumps({"image": f"{name}-own"})})
    pull = repo.open_pull("change", title="Count the first price")

    pull.comment("/flow prove")

    check = pull.checks["flow / proof"]
    assert check.conclusion == "success"
    assert f"{name}@{registry.digest(name)}" in check.summary


def test_a_dispatched_stage_pulls_the_image_that_the_server_pinned(new_repo, registry, tmp_path):
    name = shop_image(registry, "team/far:1", version="From the image.")
    flow = "name: look\nstages: [{id: look, runsOn: actions, pre: [{run: 'cat /version && false'}]}]"
    files = FILES | {".github/flowkeeper/flows/look.yml": flow}
    repo = new_repo(files, config=f"image: {name}\n", private=True)
    play_the_runner(repo, tmp_path, private_hosts="127.0.0.1")

    repo.report_bug().comment("/flow look")

    repo.expect("From the image.")
    assert len(list(tmp_path.glob("*/workspaces/images/*/root/version"))) == 1


def test_an_unknown_image_is_refused_before_any_model_is_asked(new_repo, registry):
    repo = new_repo(config=f"image: {registry.host}/team/mistyped:1\n")

    repo.report_bug().comment("/flow bugfix")

    repo.expect("Nothing was started. The registry has no image")
    assert repo.agents.prompts("analyze") == []


def test_a_dev_container_that_cannot_be_had_is_passed_over_with_a_warning(new_repo, registry):
    files = {DEVCONTAINER: json.dumps({"image": f"{registry.host}/team/gone"})}
    repo, opted_out = new_repo(files), new_repo(files, config="image: none\n")

    for each in (repo, opted_out):
        each.report_bug().comment("/flow bugfix --dry-run")

    said = repo.expect("is not used, so commands run on the machine's own system. The registry has no image")
    assert "image: none" in said
    assert "devcontainer" not in opted_out.expect("This is what")
