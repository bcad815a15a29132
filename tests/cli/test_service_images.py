"""The local commands, in a checkout whose services are images."""

import pytest

from tests.support import shop
from tests.support.container_images import busybox
from tests.support.local_run import Checkout

CONFIG = ".github/flowkeeper.yml"
ASK = 'import socket\nsocket.create_connection(("web", 8001))\n'


@pytest.fixture(scope="module")
def web(registry):
    return registry.push("web:1", busybox(), Cmd=["httpd", "-fp", "8001"])


def checkout_with(folder, services):
    own = {CONFIG: f"{shop.CONFIG}services: {services}\n", "run_tests.py": ASK + shop.FILES["run_tests.py"]}
    checkout = Checkout(folder, shop.FILES | own)
    checkout.environment["FLOWKEEPER_PRIVATE_HOSTS"] = "127.0.0.1"
    return checkout


def test_a_fix_is_proven_beside_a_service_that_is_pinned_and_named(tmp_path, registry, web):
    checkout = checkout_with(tmp_path, f"{{web: '{web}'}}")
    checkout.commit(shop.GOOD_WORK["code"] | {"tests/test_total.py": shop.NEW_TEST})

    done = checkout.call("prove", "HEAD")

    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Service: {web}@{registry.digest(web)}" in " ".join(done.stderr.split())


def test_an_unknown_image_starts_no_run_and_doctor_names_it(tmp_path, registry, web):
    checkout = checkout_with(tmp_path, f"{{web: '{web}', db: '{registry.host}/mistyped'}}")

    refused = checkout.call("run", "bugfix", "The total is short.", *checkout.agent)
    said = " ".join(checkout.call("doctor").stdout.split())

    assert refused.returncode == 2 and "The registry has no image" in refused.stderr
    assert f"{web}@{registry.digest(web)}" in said
    assert "FAIL service The registry has no image" in said
