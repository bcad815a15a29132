"""Python's versions, which uv installs."""

from shlex import quote

from packaging.version import Version

from flowkeeper.engine.runtimes import VersionChoice
from flowkeeper.message import Message
from flowkeeper.toolchains.versions import ranges
from flowkeeper.toolchains.versions.installer import Build, Installer, NotInstalled, Run, starters

# Where uv itself looks, so that a project's own `uv sync` finds them.
FOLDER = '"$HOME"/.local/share/uv/python'
DESCRIBE = """"$program" -ISc 'import sys
print(sys.version.split()[0], "freethreaded" if "t" in sys.abiflags else sys.implementation.name)'"""
# For Poetry and uv, which all the projects of a repository share.
KEEP_DEFAULT = """
if ! type -P machine-python3 && default=$(type -P python3); then
  mkdir -p ~/.tools/bin
  printf '#!/bin/sh\\nexec "%s" "$@"\\n' "$default" > ~/.tools/bin/machine-python3
  chmod +x ~/.tools/bin/machine-python3
fi"""


def _install(run: Run, choice: VersionChoice, parts: list[str]) -> None:
    lowest = ranges.lowest(choice.range)
    assert lowest, "a request has no choice that allows nothing"
    kind, series = "pypy" if choice.label == "pypy" else "cpython", f"=={lowest.major}.{lowest.minor}.*"
    wanted = kind + choice.range
    if choice.label == "freethreaded" or lowest.pre:
        # uv takes no range for these.
        wanted = f"{lowest}" + "t" * (choice.label == "freethreaded")
    elif kind == "cpython" and ranges.allows(choice.range, Version("3.999")):
        # uv would take the newest, which the project's locked packages may not support yet.
        wanted += f",{series}"
    install = f'"$FLOW_UV" python install --no-config --no-bin --install-dir {FOLDER} '
    try:
        run(install + quote(wanted))
    except NotInstalled as error:
        if not (error.is_unknown and len(lowest.release) > 2):
            raise
        other = quote(kind + series)
        run(f'"$FLOW_UV" python find --no-config --system {other} || {install}{other}')
        raise NotInstalled(Message("uv has no build of that patch release.")) from None


def _use(build: Build) -> str:
    """A virtual environment, so that a bare `pip install` has somewhere to put packages and programs."""
    create = f'{quote(build.program)} -m venv --without-pip --system-site-packages "$bin/.."'
    # The machine's own would run under another Python.
    modules = {"pip": "pip", "pip3": "pip", "pytest": "pytest"}
    commands = {name: f'exec "${{0%/*}}/python3" -m {module}' for name, module in modules.items()}
    return f"{KEEP_DEFAULT}\n{create}\n{starters(commands)}"


INSTALLER = Installer(
    title="Python",
    program="python3",
    oldest="3.8",
    unreleased_in=lambda year: f"3.{year - 2009}",
    others=f"type -aP python3 python3.{{8..19}} python3.{{13..19}}t pypy3; ls -d {FOLDER}/*/bin/python3",
    describe=DESCRIBE,
    install=_install,
    says_unknown="No download found",
    use=_use,
    mirror_variable="UV_PYTHON_INSTALL_MIRROR",
    is_overruled='[ -n "$UV_PYTHON" ]',
)
