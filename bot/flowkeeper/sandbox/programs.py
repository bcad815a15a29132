"""Finds the toolchains on the host's PATH, and the least that a sandbox must see for them to work."""

# os.path answers False for a path that we may not look at, where pathlib raises.
# ruff: noqa: PTH110, PTH112, PTH113

import os
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

# Each needs nothing but its own file.
STANDALONE = ["uv", "uvx", "bun", "deno", "just", "rg"]
PROGRAMS = [
    "git", "make", "cc", "gcc", "cmake", "python", "python3", "pip", "pip3", "poetry", "pdm", "hatch", "tox",
    "node", "npm", "npx", "corepack", "pnpm", "yarn", "go", "gofmt", "cargo", "rustc",
    "java", "javac", "mvn", "gradle", "ruby", "bundle", *STANDALONE,
]  # fmt: skip
RUSTUP_PROXIES = ["rustup", "rustdoc", "rustfmt", "cargo-fmt", "cargo-clippy", "clippy-driver"]
VERSIONED_PYTHONS = [f"python3.{minor}" for minor in range(8, 20)]
SYSTEM_PATH = [Path(folder) for folder in ("/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin")]
INSTALLATION_MARKS = ["lib", "pkg", "package.json"]
# Where packages, SDKMAN!, IntelliJ and Gradle put JDKs. A relative one is in the home folder.
JDK_FOLDERS = [
    "/usr/lib/jvm", "/Library/Java/JavaVirtualMachines", ".sdkman/candidates/java", ".jdks", ".gradle/jdks",
]  # fmt: skip
INTERPRETER = Path(sys.executable).resolve()


@dataclass
class HostPrograms:
    path: list[Path] = field(default_factory=list)
    # Files and folders to show.
    shown: list[Path] = field(default_factory=list)
    # Paths whose symbolic links must lead where they do on the host.
    linked: list[Path] = field(default_factory=list)
    # Folders that a toolchain must be able to write to. They hold only what is shown in them.
    blank: list[Path] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)


def host_path() -> list[Path]:
    folders = map(Path, os.get_exec_path())
    return [folder for folder in dict.fromkeys(folders) if folder.is_absolute() and os.path.isdir(folder)]


def find_toolchains() -> HostPrograms:
    found = HostPrograms(shown=list(_installation(INTERPRETER)))
    spare = _versions_in(_uv_pythons())
    _add_jdks(found)
    for folder in host_path():
        if folder.name == "shims":
            # A shim needs its manager and the user's settings. The versions behind it need neither.
            _add_prefixes(found, _chosen_versions(folder.parent))
            spare += _versions_in(folder.parent / "versions")
        else:
            _add_folder(found, folder)
    found.path += SYSTEM_PATH
    _add_prefixes(found, spare)
    _add_rustup(found)
    return found


def _add_folder(found: HostPrograms, folder: Path) -> None:
    """A folder such as ~/bin may hold anything, so only the programs that we know are taken from it."""
    programs = [folder / name for name in PROGRAMS + VERSIONED_PYTHONS if shutil.which(folder / name)]
    if programs or folder.is_relative_to("/usr"):
        found.path.append(folder)
    for program in programs:
        found.linked.append(program)
        found.shown += _installation(program.resolve())


def _add_prefixes(found: HostPrograms, prefixes: list[Path]) -> None:
    found.shown += prefixes
    found.path += [prefix / "bin" for prefix in prefixes]


def _add_rustup(found: HostPrograms) -> None:
    home = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
    if rustup := shutil.which("rustup"):
        found.shown += [Path(rustup).with_name(name) for name in RUSTUP_PROXIES]
        found.shown += [home / "toolchains", home / "settings.toml"]
        found.blank.append(home.resolve())
        found.env["RUSTUP_HOME"] = str(home)


def _add_jdks(found: HostPrograms) -> None:
    """Each is named by a variable such as JAVA_HOME_21. JAVA_HOME's goes first, as Maven would choose it."""
    chosen = [Path(home)] if (home := os.environ.get("JAVA_HOME", "")).startswith("/") else []
    folders = [folder for name in JDK_FOLDERS if os.access(folder := Path.home() / name, os.R_OK)]
    installed = [jdk for folder in folders for form in ("*", "*/Contents/Home") for jdk in folder.glob(form)]
    for jdk in [*chosen, *sorted(installed, reverse=True)]:
        if not (os.path.isfile(jdk / "bin/javac") and os.access(jdk / "release", os.R_OK)):
            continue
        if version := re.search(rb'(?m)^JAVA_VERSION="(?:1\.)?(\d+)', (jdk / "release").read_bytes()):
            found.shown.append(jdk)
            found.env.setdefault(f"JAVA_HOME_{int(version[1])}", str(jdk))
            if jdk in chosen:
                found.path.append(jdk / "bin")


def _installation(program: Path) -> Iterator[Path]:
    """What belongs to the program at this real path."""
    yield program
    if program.name in STANDALONE:
        return
    prefix = program.parent.parent
    home = Path.home().resolve()
    if "Cellar" in program.parts:
        # Homebrew's packages load each other's libraries.
        yield Path(*program.parts[: program.parts.index("Cellar")])
    elif prefix in (home, home / ".local") or home.is_relative_to(prefix):
        if program.parent.name == "bin":
            yield from (prefix / "lib", prefix / "include")
    elif program.parent.name in ("bin", "dist") and any(
        os.path.exists(prefix / mark) for mark in INSTALLATION_MARKS
    ):
        yield prefix
        python = prefix / "bin/python"
        if os.path.exists(prefix / "pyvenv.cfg") and not python.resolve().is_relative_to(prefix):
            yield python
            yield from _installation(python.resolve())


def _uv_pythons() -> Path:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    return Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or data / "uv/python")


def _versions_in(folder: Path) -> list[Path]:
    """Newest first."""
    prefixes = [found.parent for found in folder.glob("*/bin")] if os.access(folder, os.R_OK) else []
    return sorted(
        prefixes, key=lambda prefix: [part.zfill(8) for part in prefix.name.split(".")], reverse=True
    )


def _chosen_versions(root: Path) -> list[Path]:
    """The global choice of pyenv, or of a manager built like it. `3.12` means the newest 3.12."""
    names = os.environ.get(f"{root.name.lstrip('.').upper()}_VERSION", "").replace(":", " ").split()
    if not names and os.path.isfile(root / "version"):
        names = (root / "version").read_text().split()
    installed = _versions_in(root / "versions")
    return [prefix for name in names for prefix in installed if f"{prefix.name}.".startswith(f"{name}.")]
