"""Lets the host's programs run in a sandbox whose root is an image, whatever libc that has.

The host's view is mounted under HOST. Each program is started through the host's own loader, by a script.
"""

import os
import re
import shlex
import shutil
import subprocess
from functools import cache
from pathlib import Path

from flowkeeper.sandbox.errors import SandboxError
from flowkeeper.sandbox.folders import SYSTEM_TOOLS
from flowkeeper.sandbox.image_root import LENT
from flowkeeper.sandbox.programs import INTERPRETER
from flowkeeper.sandbox.view import HOST, HostView

# What our own scripts and git's may call.
PROGRAMS = [
    "bash", "git", "basename", "cat", "chmod", "cmp", "cp", "cut", "diff", "dirname", "env", "expr", "find",
    "grep", "head", "ln", "ls", "mkdir", "mktemp", "mv", "readlink", "rm", "rmdir", "sed", "sleep", "sort",
    "tail", "tee", "touch", "tr", "uname", "wc", "xargs",
]  # fmt: skip
# The loader's path and a script's interpreter are this near a program's start.
HEAD_BYTES = 4096


def on_host(path: Path) -> str:
    return f"{HOST}{path.resolve()}"


class LentPrograms:
    """Writes the scripts into a folder that is to be mounted at LENT. Those in its `bin` are for a PATH."""

    def __init__(self, view: HostView, folder: Path) -> None:
        self._path, self._folder = view.env["PATH"], folder
        programs = {name: found for name in PROGRAMS if (found := self._find(name))}
        if not {"bash", "git"} <= programs.keys():
            raise SandboxError("A container image needs bash and git on the machine that runs Flowkeeper.")
        self._loader = _loader(INTERPRETER, programs["bash"], programs["git"])
        self.python = self._command(INTERPRETER)
        for name, program in programs.items():
            self._write(f"bin/{name}", self._command(program))
        self._write("python", self.python)
        self._lend_git(programs["git"])

    def add_mounted(self, name: str, program: Path, place: str) -> str:
        """A program that every sandbox has at `place`. Gives the path to call it by."""
        self._write(name, [*self._loader, place] if _is_dynamic(program) else [place])
        return f"{LENT}/{name}"

    def add_agent(self, name: str) -> None:
        """These read or restart their own file, which under a loader is the loader's. So they try without."""
        program, node = self._find(name), self._find("node")
        if program is None or "/" in name:
            return
        if not (node and re.match(rb"#!.*\bnode\b", _head(program))):
            self._write(f"bin/{name}", [on_host(program)])
            return
        direct = shlex.join([on_host(node), on_host(program)])
        attempt = f'! {shlex.quote(on_host(node))} --version > /dev/null 2>&1 || exec {direct} "$@"\n'
        self._write(f"bin/{name}", [*_loader(node), on_host(node), on_host(program)], attempt)

    def _lend_git(self, git: Path) -> None:
        """Git starts itself and its helpers from one folder, so they need scripts too."""
        helpers = _git_helpers(git)
        templates = on_host(git.resolve().parents[1] / "share/git-core/templates")
        settings = f"export GIT_EXEC_PATH={LENT}/git-core GIT_TEMPLATE_DIR={shlex.quote(templates)}\n"
        for folder in ("bin", "git-core"):
            self._write(f"{folder}/git", self._command(git), settings)
        for helper in helpers:
            if _is_dynamic(helper):
                self._write(f"git-core/{helper.name}", self._command(helper))
            else:
                (self._folder / "git-core" / helper.name).symlink_to(on_host(helper))

    def _find(self, name: str) -> Path | None:
        return Path(found) if (found := shutil.which(name, path=self._path)) else None

    def _command(self, program: Path) -> list[str]:
        if not _is_dynamic(program):
            return [on_host(program)]
        # One file may be many programs, told apart by the name that it is called by.
        is_renamed = program.resolve().name != program.name and program.name in PROGRAMS
        return [*self._loader, *(["--argv0", program.name] if is_renamed else []), on_host(program)]

    def _write(self, name: str, command: list[str], before: str = "") -> None:
        script = self._folder / name
        script.parent.mkdir(parents=True, exist_ok=True)
        script.write_text(f'#!/bin/sh\n{before}exec {shlex.join(command)} "$@"\n')
        script.chmod(0o755)


def _head(program: Path) -> bytes:
    with program.open("rb") as file:
        return file.read(HEAD_BYTES)


def _is_dynamic(program: Path) -> bool:
    head = _head(program)
    return head.startswith(b"\x7fELF") and b"/ld-" in head


@cache
def _loader(*programs: Path) -> list[str]:
    """The start of a command that runs a program with the libraries of these."""
    libraries = {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
    listing = subprocess.run(["ldd", *programs], env=SYSTEM_TOOLS | libraries, capture_output=True, text=True)
    files = [Path(path) for path in re.findall(r"(/.*) \(0x", re.sub(r".* => ", "", listing.stdout))]
    loader = next((file for file in files if file.name.startswith("ld-")), None)
    if loader is None:
        raise SandboxError("A container image needs the host's dynamic loader, which `ldd` did not name.")
    folders = dict.fromkeys(on_host(file.parent) for file in files)
    # A program's own search path would lead into the image.
    own_path = ["--inhibit-rpath", ""] if "musl" not in loader.name else []
    return [on_host(loader), *own_path, "--library-path", ":".join(folders)]


@cache
def _git_helpers(git: Path) -> list[Path]:
    """Without the commands that are only git itself under another name."""
    folder = subprocess.run([git, "--exec-path"], env={}, capture_output=True, text=True).stdout.strip()
    size = git.stat().st_size
    return [each for each in Path(folder).glob("git-*") if each.is_file() and each.stat().st_size != size]
