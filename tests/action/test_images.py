"""The Action, in a repository that names a private container image."""

import json

from tests.support import shop
from tests.support.container_images import PASSWORD, SHOP_CONFIG, USER, running_registry, shop_image
from tests.support.step import open_shop


def test_the_steps_credential_pulls_the_image_and_stays_out_of_the_log(tmp_path):
    with running_registry(tmp_path / "registry", private=True) as registry, open_shop(tmp_path) as team:
        name = shop_image(registry, "team/ci:1")
        team.create({".github/flowkeeper.yml": f"{SHOP_CONFIG}image: {name}\n"})
        team.repo.commit("main", shop.GOOD_WORK["code"])
        team.env = {"FLOWKEEPER_PRIVATE_HOSTS": "127.0.0.1"}
        login = {"username": USER, "password": PASSWORD, "repositories": "team/*", "public": True}
        logins = {registry.host: login}

        refused = team.step(flow="prove")
        ended = team.step(flow="prove", env={"FLOWKEEPER_IMAGE_LOGINS": json.dumps(logins)})

        assert f"{name}@{registry.digest(name)}" in ended.summary
    assert (refused.code, ended.outputs["proof"]) == (1, "proven")
    assert "doesn't exist, or is private" in refused.log
    assert PASSWORD not in ended.log + ended.summary
