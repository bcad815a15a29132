"""The local commands, in a checkout that names a container image."""

import json

import pytest

from tests.support import shop
from tests.support.container_images import SHOP_CONFIG, running_registry, shop_image
from tests.support.local_run import Checkout

CONFIG, DEVCONTAINER = ".github/flowkeeper.yml", ".devcontainer/devcontainer.json"


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    with running_registry(tmp_path_factory.mktemp("registry")) as registry:
        yield shop_image(registry, "team/dev:1")


@pytest.fixture
def checkout(tmp_path, image):
    files = shop.FILES | {CONFIG: SHOP_CONFIG, DEVCONTAINER: json.dumps({"image": image})}
    checkout = Checkout(tmp_path, files)
    checkout.environment["FLOWKEEPER_PRIVATE_HOSTS"] = "127.0.0.1"
    return checkout


def test_the_operators_agent_command_fixes_a_bug_in_the_image(checkout, image):
    code, result = checkout.run("bugfix", "The total is short.", "--gates=off", *checkout.agent)

    assert (code, result["status"]) == (0, "done"), checkout.errors
    assert f"{image}@sha256:" in checkout.errors


def test_a_dev_container_that_lacks_the_toolchain_is_left_with_a_warning(checkout):
    checkout.commit({CONFIG: "setup: python3 --version\ntest: python3 run_tests.py {TESTS} --junit {REPORT}"})
    checkout.commit(shop.GOOD_WORK["code"])

    done = checkout.call("prove", "HEAD")

    assert done.returncode == 0, done.stdout
    assert "is not used, so commands run on the machine's own system" in " ".join(done.stderr.split())
    assert "Image:" not in done.stdout


def test_doctor_looks_for_the_toolchain_in_the_image(checkout, image):
    checkout.commit({CONFIG: f"image: {image}", "go.mod": "module shop\n", "shop_test.go": "package shop\n"})

    said = " ".join(checkout.call("doctor").stdout.split())

    assert f"{image}@sha256:" in said
    assert f"needs go, which the image `{image}` doesn't have" in said


def test_validate_says_what_becomes_of_the_dev_container(checkout, image):
    assert f"commands run in the image {image}" in checkout.call("validate").stdout

    checkout.write(checkout.root, {DEVCONTAINER: '{"build": {"dockerfile": "Dockerfile"}}'})
    done = checkout.call("validate")

    assert done.returncode == 0
    assert "It has `build`, and Flowkeeper builds no images" in done.stderr
