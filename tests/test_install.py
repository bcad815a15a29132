import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={folder}"]
    subprocess.run(build, cwd=ROOT, check=True)
    (wheel,) = folder.glob("*.whl")
    return wheel


def test_the_wheel_holds_every_file_that_the_program_reads(wheel):
    places = {"bot/flowkeeper": "", "flows": "builtin/flows/", "agents": "builtin/agents/"}
    expected = {
        f"flowkeeper/{place}{path.relative_to(ROOT / folder)}"
        for folder, place in places.items()
        for path in (ROOT / folder).rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }

    assert expected <= set(zipfile.ZipFile(wheel).namelist())
    for kind in ("flows/bugfix.yml", "agents/", "publish/templates/", "setup/templates/", "migrations/"):
        assert any(kind in name for name in expected), kind


def test_the_installed_command_works_outside_the_checkout(wheel, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "venv"], cwd=tmp_path, check=True)
    install = ["--python", "venv/bin/python", "install", "--no-deps", "--no-index", "--no-compile", wheel]
    subprocess.run([sys.executable, "-m", "pip", *install], cwd=tmp_path, check=True)
    # Our dependencies come last on its path, and our link to the checkout is not followed.
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    listed = subprocess.check_output(["venv/bin/flowkeeper", "flows", "--json"], cwd=tmp_path)

    assert {"bugfix", "task"} <= {flow["name"] for flow in json.loads(listed)}
    translate = "from flowkeeper.publish.i18n import phrases; print(ascii(phrases('ar').t('Cancel')))"
    assert "\\u" in subprocess.check_output(["venv/bin/python", "-c", translate], cwd=tmp_path, text=True)


@pytest.mark.parametrize("name", ["run", "export", "dev"])
def test_the_pins_cover_the_dependencies_and_name_no_address(name):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = project["dependencies"] + project["optional-dependencies"].get(name, [])
    text = (ROOT / f"requirements/{name}.txt").read_text()
    pins = dict(line.split()[0].split("==") for line in text.splitlines() if line[0].isalpha())

    for requirement in map(Requirement, wanted):
        pin = pins.get(canonicalize_name(requirement.name))
        assert pin and pin in requirement.specifier, f"Run `make pins` for {requirement}."
    assert "://" not in text


def test_the_converters_are_installed_for_the_service_and_the_tests_but_not_for_the_action():
    def installs_converters(script):
        pins = re.findall(r"--requirement \S*?(requirements/\w+\.txt)", (ROOT / script).read_text())
        return ["\ntypst==" in (ROOT / each).read_text() for each in pins]

    assert installs_converters("deploy/install") == [True]
    assert installs_converters("action/prepare") == [False]
    assert "!requirements/export.txt" in (ROOT / "deploy/Dockerfile.dockerignore").read_text()
    assert "\ntypst==" in (ROOT / "requirements/dev.txt").read_text()


def test_a_user_who_cannot_install_packages_is_given_the_command(tmp_path):
    (tmp_path / "scripts").mkdir()
    shutil.copy(ROOT / "scripts/prepare", tmp_path / "scripts")
    for name in ("bash", "dirname"):
        (tmp_path / name).symlink_to(shutil.which(name))
    for name, body in {
        "id": "echo 1000",
        "uname": "echo Linux",
        "sudo": "exit 1",
        "apt-get": "exit 1",
    }.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)

    variables = os.environ | {"PATH": str(tmp_path), "PYTHON": sys.executable}
    done = subprocess.run(
        [tmp_path / "scripts/prepare", "run"], env=variables, capture_output=True, text=True
    )

    assert done.returncode == 1
    assert "sudo apt-get update && sudo apt-get install -y git bubblewrap\n" in done.stderr
