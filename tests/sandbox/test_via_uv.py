"""uv does pip's work, unless it can't do the same."""

import zipfile

import pytest

from flowkeeper.toolchains.commands import VIA_UV
from tests.support.projects import write_files
from tests.support.shell import shell_in

INDEX = "file:///workspace/index"
WHEEL = "shop-1-py3-none-any.whl"
CONTENT = {
    "shop.py": "",
    "shop-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: shop\nVersion: 1\n",
    "shop-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "shop-1.dist-info/RECORD": "",
}
PIP_CONF = f"mkdir -p ~/.config/pip && printf '[global]\\nindex-url = {INDEX}' > ~/.config/pip/pip.conf;"
INSTALL = f"{VIA_UV} .venv/bin/pip install"


@pytest.fixture
def shell(tmp_path):
    # pip would not read the project's settings for uv.
    write_files(tmp_path, {"index/shop/index.html": f'<a href="{WHEEL}">{WHEEL}</a>', "uv.toml": "broken"})
    with zipfile.ZipFile(tmp_path / "index/shop" / WHEEL, "w") as wheel:
        for name, text in CONTENT.items():
            wheel.writestr(name, text)
    with shell_in(tmp_path) as shell:
        assert shell.run(f"{VIA_UV} python3 -m venv .venv").exit_code == 0
        yield shell


@pytest.mark.parametrize(
    ("command", "installer"),
    [
        (f"PIP_INDEX_URL={INDEX} {INSTALL} shop", "uv"),
        (f"PIP_INDEX_URL={INDEX} {INSTALL} --no-warn-conflicts shop", "pip"),
        (f"PIP_NO_DEPS=1 {INSTALL} -i {INDEX} shop", "pip"),
        (f"{PIP_CONF} {INSTALL} -i {INDEX} shop", "pip"),
    ],
    ids=["pip's index", "what uv refuses", "another variable", "a file of settings"],
)
def test_who_installs(shell, tmp_path, command, installer):
    done = shell.run(command)

    [packages] = tmp_path.glob(".venv/lib/*/site-packages")
    assert done.exit_code == 0, done.output
    assert (packages / "shop-1.dist-info/INSTALLER").read_text().strip() == installer
    assert list(packages.glob("__pycache__/shop.*.pyc"))
    assert [path.read_text().strip() for path in packages.glob("pip-*/INSTALLER")] == ["uv"]


def test_a_failure_is_told_once_in_pips_words(shell):
    done = shell.run(f"{INSTALL} -i {INDEX} shop==2")

    assert done.exit_code == 1
    assert "No matching distribution found for shop==2" in done.output and "No solution" not in done.output


def test_a_folder_is_built_again_after_an_edit(shell, tmp_path):
    backend = f"""
        import shutil, zipfile

        def build_wheel(folder, *_, **__):
            with zipfile.ZipFile(shutil.copy("../index/shop/{WHEEL}", folder), "a") as wheel:
                wheel.write("own.py")
            return "{WHEEL}"
    """
    manifest = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    write_files(tmp_path, {"own/backend.py": backend, "own/pyproject.toml": manifest, "list.txt": "./own"})

    for text in ("1", "22"):
        write_files(tmp_path, {"own/own.py": f"print({text})"})
        done = shell.run(f"{VIA_UV} python3 -m venv .venv && {INSTALL} -r list.txt")
        assert shell.run("python -m own").output == f"{text}\n", done.output
