"""Finds out, by trying, what sandbox this system can give."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from flowkeeper.sandbox.bubblewrap import HOME, WORKSPACE, Mount, Overlay
from flowkeeper.sandbox.errors import SandboxError, SandboxWontStart
from flowkeeper.sandbox.folders import temporary
from flowkeeper.sandbox.launch import Launcher
from flowkeeper.sandbox.programs import PROGRAMS
from flowkeeper.sandbox.remedies import remedy, this_system
from flowkeeper.sandbox.shell import Shell
from flowkeeper.sandbox.watch import Watch
from flowkeeper.settings import Settings

OVERLAYS: list[Overlay] = ["unshare", "bwrap"]
# Replacing a folder needs extended attributes, which some file systems accept an overlay without.
OVERLAY_PROBE = "rm -r folder && mkdir folder && [ ! -e folder/file ]"
LOCATE = 'while read -r name; do command -v -- "$name" || echo; done'


@dataclass(frozen=True)
class SandboxStatus:
    works: bool
    # When it doesn't work. A cause that lies in the settings names its own remedy.
    cause: str = ""
    remedy: str = ""
    # False under FLOWKEEPER_SANDBOX=none.
    isolated: bool = False
    workspaces: Literal["overlay", "copy"] = "copy"
    # How each limit that this system enforces is set, by what it limits.
    limits: dict[str, str] = field(default_factory=dict)
    # Where commands find each toolchain program, by name.
    programs: dict[str, str] = field(default_factory=dict)


def probe(settings: Settings, more_programs: Iterable[str] = ()) -> SandboxStatus:
    try:
        launcher = working_launcher(settings)
        with temporary(settings.data_dir) as folder:
            programs = programs_of(launcher, folder, more_programs)
    except SandboxWontStart as error:
        return SandboxStatus(works=False, cause=str(error), remedy=remedy(this_system()))
    except SandboxError as error:
        return SandboxStatus(works=False, cause=str(error))
    except OSError as error:
        advice = "Set FLOWKEEPER_DATA_DIR to a folder that this user can write to, with room to spare."
        return SandboxStatus(works=False, cause=f"The sandbox could not be prepared: {error}.", remedy=advice)
    return SandboxStatus(
        works=True,
        isolated=launcher.bubblewrap is not None,
        workspaces="overlay" if launcher.overlay else "copy",
        limits=_limits(launcher, settings),
        programs=programs,
    )


def programs_of(launcher: Launcher, folder: Path, more_programs: Iterable[str]) -> dict[str, str]:
    with launcher.open(folder, _mounts(folder), Watch()) as shell:
        return locate(shell, [*PROGRAMS, *more_programs])


def working_launcher(settings: Settings) -> Launcher:
    """A launcher with the best kind of overlay that works in the data folder, if any does."""
    launcher = Launcher(settings)
    for overlay in OVERLAYS if launcher.bubblewrap else []:
        launcher.overlay = overlay
        if _overlay_works(launcher, settings.data_dir):
            return launcher
    launcher.overlay = None
    return launcher


def locate(shell: Shell, names: Iterable[str]) -> dict[str, str]:
    """The path of each of these programs that the shell can find."""
    names = list(names)
    listing = shell.run(LOCATE, stdin="".join(f"{name}\n" for name in names).encode(), split_errors=True)
    return {name: path for name, path in zip(names, listing.output.splitlines(), strict=False) if path}


def _mounts(folder: Path, *lower: Path) -> list[Mount]:
    for name in ("workspace", "home"):
        (folder / name).mkdir()
    return [Mount(folder / "workspace", WORKSPACE, True, lower), Mount(folder / "home", HOME, True)]


def _overlay_works(launcher: Launcher, parent: Path) -> bool:
    with temporary(parent) as folder:
        (folder / "lower/folder").mkdir(parents=True)
        (folder / "lower/folder/file").touch()
        try:
            with launcher.open(folder, _mounts(folder, folder / "lower"), Watch()) as shell:
                return shell.run(OVERLAY_PROBE).exit_code == 0
        except SandboxWontStart:
            return False


def _limits(launcher: Launcher, settings: Settings) -> dict[str, str]:
    limits = {"time": f"{settings.stage_seconds:,} s a stage", "output": "the start and the end are kept"}
    limits["disk"] = f"{settings.sandbox_gigabytes:g} GB a job"
    if launcher.bubblewrap:
        limits["memory"] = f"{settings.sandbox_megabytes:,} MB a job"
        limits["processes"] = f"{settings.sandbox_processes:,} a job"
        if launcher.bubblewrap.bounds_temporary_files:
            limits["temporary files"] = f"{launcher.bubblewrap.temporary_bytes['/tmp'] >> 20:,} MB in /tmp"
    return limits
