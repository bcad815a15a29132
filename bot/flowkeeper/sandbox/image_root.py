"""An unpacked container image as a sandbox's root: how it is mounted, and its variables."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from flowkeeper.sandbox.view import CERTIFICATE_VARIABLES, HOST, HostView

BASH = "/bin/bash"
# The scripts that start the host's programs.
LENT = "/run/flowkeeper/lent"
LENT_BASH = f"{LENT}/bin/bash"
DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
MAX_LINKS = 40
# These would send the image's programs to the host's toolchains.
HOST_ONLY = re.compile(
    r"(LD_LIBRARY_|PKG_CONFIG_)?PATH|JAVA_HOME.*|GRAALVM_HOME|GOROOT|DOTNET_ROOT|RUSTUP_(HOME|TOOLCHAIN)"
    r"|pythonLocation|Python3?_ROOT_DIR|UV_PYTHON"
)
# The image is read-only, so what its tools download goes to their usual places in the home folder.
WRITTEN_TO = re.compile(
    r"CARGO_HOME|GO(BIN|CACHE)|GRADLE_USER_HOME|MAVEN_CONFIG|BUNDLE_APP_CONFIG|GEM_HOME|PNPM_HOME"
    r"|XDG_\w+|\w+_CACHE(_DIR|_FOLDER)?|(?i:npm_config_cache)"
)
# Setup could not install there. Without setup, they lead to the packages that the image came with.
INSTALLED_TO = re.compile(
    r"GO(PATH|MODCACHE)|VIRTUAL_ENV|UV_PROJECT_ENVIRONMENT|UV_SYSTEM_PYTHON|PIP_(TARGET|PREFIX|USER)"
    r"|POETRY_VIRTUALENVS_\w+|PIPENV_SYSTEM"
)
PROXIES = re.compile(r"(?i)\w+_proxy")


@dataclass(frozen=True)
class ImageRoot:
    name: str
    folder: Path
    # The image's own, for the repository's commands.
    env: dict[str, str]
    # The scripts of `LentPrograms`, and how its Python is started.
    lent: Path
    python: list[str]
    # For the repository's commands.
    bash: str
    # The operator's folders that keep their paths, since the image has nothing there.
    kept_paths: list[Path]

    def arguments(self, targets: list[str]) -> Iterator[str]:
        """Bubblewrap's, for all of the image but these places, where it then mounts something else.

        The folders on the way to them are made anew, so no link of the image's can move a mount.
        """
        places = {*map(PurePosixPath, targets), *map(PurePosixPath, self.kept_paths)}
        yield from _around(self.folder, PurePosixPath("/"), places)
        yield from ("--ro-bind", str(self.lent), LENT)
        for path in self.kept_paths:
            yield from ("--symlink", f"{HOST}{path.resolve()}", str(path))


def _around(folder: Path, inside: PurePosixPath, targets: set[PurePosixPath]) -> Iterator[str]:
    for entry in sorted(folder.iterdir()):
        place = inside / entry.name
        if place in targets:
            continue
        if any(place in target.parents for target in targets):
            if not entry.is_symlink() and entry.is_dir():
                yield from _around(entry, place, targets)
        elif entry.is_symlink():
            yield from ("--symlink", os.readlink(entry), str(place))  # noqa: PTH115
        else:
            yield from ("--ro-bind", str(entry), str(place))


def find_in(root: Path, path: str) -> Path | None:
    """What the path leads to if `root` is the root."""
    done: list[str] = []
    left, links = path.split("/"), 0
    while left and links <= MAX_LINKS:
        name = left.pop(0)
        if name in ("", ".", ".."):
            done = done[:-1] if name == ".." else done
        elif os.path.islink(step := root.joinpath(*done, name)):  # noqa: PTH114
            target, links = str(step.readlink()), links + 1
            done, left = [] if target.startswith("/") else done, [*target.split("/"), *left]
        else:
            done.append(name)
    return None if left or not os.path.lexists(found := root.joinpath(*done)) else found


def free_in(root: Path, paths: list[Path]) -> list[Path]:
    """The outermost of the paths at which the image has nothing, with only its plain folders on the way."""

    def is_free(path: Path) -> bool:
        for step in [*reversed(path.parents[:-1]), path]:
            own = root / step.relative_to("/")
            if own.is_symlink() or not own.is_dir():
                return not os.path.lexists(own)
        return False

    free = [path for path in dict.fromkeys(paths) if is_free(path)]
    return [path for path in free if not set(path.parents) & set(free)]


def own_variables(given: Mapping[str, str], home: str, *, has_setup: bool) -> dict[str, str]:
    dropped = [PROXIES, WRITTEN_TO, *[INSTALLED_TO] * has_setup]
    env = {name: value for name, value in given.items() if not any(each.fullmatch(name) for each in dropped)}
    if cargo := re.search(r"([^:]+)/\.cargo/bin", env.get("PATH", "")):
        # rustup would look in our home folder, and not in the one where it was installed.
        env.setdefault("RUSTUP_HOME", f"{cargo[1]}/.rustup")
    if gems := given.get("GEM_HOME"):
        # The closing colon keeps Ruby's default folders.
        env |= {"GEM_HOME": f"{home}/.gem", "GEM_PATH": f"{given.get('GEM_PATH', gems)}:"}
    return env | {"PATH": env.get("PATH") or DEFAULT_PATH}


def host_variables(view: HostView, own: Mapping[str, str]) -> dict[str, str]:
    """Those of the host's that also hold in an image, where they win over its own."""
    env = {name: value for name, value in view.env.items() if not HOST_ONLY.fullmatch(name)}
    # Our own options for Java are added to this one.
    env = {name: own[name] for name in ["JAVA_TOOL_OPTIONS"] if name in own} | env
    return {name: value for name, value in env.items() if name != "LANG" or name not in own}


def moved_certificates(env: Mapping[str, str], view: HostView) -> dict[str, str]:
    """The variables that name the host's certificates, with the paths that those have beside an image."""
    return {
        name: ":".join(f"{HOST}{Path(part).resolve()}" for part in env[name].split(":"))
        for name in CERTIFICATE_VARIABLES
        if env.get(name, "").startswith("/") and env[name] == view.env.get(name)
    }
