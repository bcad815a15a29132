"""The command line that makes a sandbox."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from flowkeeper.sandbox.errors import SandboxWontStart
from flowkeeper.sandbox.image_root import ImageRoot
from flowkeeper.sandbox.view import HOST, HostView

# Who mounts an overlay: `unshare` around bubblewrap, or bubblewrap itself (from 0.11).
Overlay = Literal["unshare", "bwrap"]

WORKSPACE = "/workspace"
HOME = "/home/sandbox"
SCRATCH = "/scratch"
# Each mount in this folder is a root of its own, for `Shell.start_in`.
SERVICE_ROOTS = "/run/flowkeeper/services"
# Not root, whoever starts us: PostgreSQL and some agents refuse to run as root.
USER_ID = "1000"
TEMPORARY_BYTES = {"/tmp": 4 << 30, "/var/tmp": 1 << 30, "/dev/shm": 1 << 30, SCRATCH: 1 << 30}
# Whatever an image has at these is left out.
OUR_PLACES = ["/proc", "/dev", "/run/flowkeeper", WORKSPACE, HOME, *TEMPORARY_BYTES]
GENERATED = {
    "passwd": f"root:x:0:0::/root:/bin/false\nsandbox:x:{USER_ID}:{USER_ID}::{HOME}:/bin/bash\n"
    "nobody:x:65534:65534::/:/bin/false\n",
    "group": f"root:x:0:\nsandbox:x:{USER_ID}:\nnogroup:x:65534:\n",
    "hosts": "127.0.0.1 localhost sandbox\n::1 ip6-localhost\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
}


@dataclass(frozen=True)
class Mount:
    source: Path
    target: str
    writable: bool = False
    # With these, `source` holds only the changes to them. Each lies on the next.
    lower: Sequence[Path] = ()


class Bubblewrap:
    def __init__(self, view: HostView, memory: int) -> None:
        program = shutil.which("bwrap")
        if program is None:
            raise SandboxWontStart("bubblewrap (the program `bwrap`) is not installed.")
        self._program = program
        self._view = view
        # These files count as memory. If they could take all of it, no command could start to remove them.
        self.temporary_bytes = {folder: min(size, memory // 2) for folder, size in TEMPORARY_BYTES.items()}
        self._options = subprocess.run([program, "--help"], capture_output=True, text=True).stdout.split()

    @property
    def bounds_temporary_files(self) -> bool:
        return "--size" in self._options

    def command(
        self,
        program: list[str],
        mounts: Sequence[Mount],
        overlay: Overlay | None,
        staging: Path,
        image: ImageRoot | None,
    ) -> list[str]:
        """To be run in `staging`, an empty folder on the mounts' file system that outlasts the sandbox."""
        arguments = [self._program, *self._isolation(), *self._system()]
        if image:
            arguments += [*image.arguments(OUR_PLACES), *self._host(staging, HOST)]
        else:
            arguments += [*_generated(staging), *self._host(staging, "")]
        before = []
        for number, mount in enumerate(mounts):
            source = str(mount.source)
            if not mount.lower:
                arguments += ["--bind" if mount.writable else "--ro-bind", source, mount.target]
                continue
            work, merged = staging / f"work-{number}", staging / f"merged-{number}"
            work.mkdir()
            if overlay == "bwrap":
                arguments += [word for lower in mount.lower[::-1] for word in ("--overlay-src", str(lower))]
                arguments += ["--overlay", source, str(work), mount.target]
            else:
                merged.mkdir()
                before.append(_mount_overlay(mount.lower, mount.source, work, merged))
                arguments += ["--bind", str(merged), mount.target]
        for root in (mount.target for mount in mounts if mount.target.startswith(SERVICE_ROOTS)):
            arguments += self._service_root(root)
        arguments += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", WORKSPACE, "--", *program]
        if not before:
            return arguments
        script = " && ".join([*before, 'exec "$@"'])
        return ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, "sh", *arguments]

    def _isolation(self) -> Iterator[str]:
        yield from ("--unshare-all", "--unshare-user", "--uid", USER_ID, "--gid", USER_ID)
        yield from ("--hostname", "sandbox", "--cap-drop", "ALL")
        yield from ("--as-pid-1", "--die-with-parent", "--new-session")
        if "--disable-userns" in self._options:
            yield "--disable-userns"

    def _system(self) -> Iterator[str]:
        # Started by root, the sandbox's user owns the kernel's settings under /proc.
        yield from ("--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev")
        for folder, size in self.temporary_bytes.items():
            if self.bounds_temporary_files:
                yield from ("--size", str(size))
            yield from ("--tmpfs", folder)

    def _service_root(self, root: str) -> Iterator[str]:
        # Only the supervisor has this. It takes it from every command.
        yield from ("--cap-add", "CAP_SYS_CHROOT")
        yield from ("--proc", f"{root}/proc", "--remount-ro", f"{root}/proc", "--dev", f"{root}/dev")
        if self.bounds_temporary_files:
            yield from ("--size", str(self.temporary_bytes["/dev/shm"]))
        yield from ("--tmpfs", f"{root}/dev/shm", "--remount-ro", f"{root}/dev")

    def _host(self, staging: Path, beneath: str) -> Iterator[str]:
        view, empty = self._view, staging / "empty"
        empty.touch()
        # A folder goes before what lies in it, so a toolchain can be shown inside a hidden home.
        for path in sorted(view.shown + view.hidden):
            place = f"{beneath}{path}"
            if path in view.shown:
                yield from ("--ro-bind-try", str(path), place)
            elif path.is_dir():
                yield from ("--tmpfs", place)
            elif path.exists():
                yield from ("--ro-bind", str(empty), place)
        for link, target in view.links.items():
            yield from ("--symlink", beneath + target if target[0] == "/" else target, f"{beneath}{link}")


def _generated(staging: Path) -> Iterator[str]:
    for name, text in GENERATED.items():
        (staging / name).write_text(text)
        yield from ("--ro-bind", str(staging / name), f"/etc/{name}")


def _mount_overlay(lower: Sequence[Path], upper: Path, work: Path, merged: Path) -> str:
    # Links and relative paths keep the commas and colons of a folder's name out of the options.
    links = {f"{merged.name}-lower-{number}": folder for number, folder in enumerate(lower)}
    for name, folder in links.items():
        merged.with_name(name).symlink_to(folder)
    upper_name = os.path.relpath(upper, work.parent)
    options = [f"lowerdir={':'.join(links)}", f"upperdir={upper_name}", f"workdir={work.name}"]
    # Without `volatile`, every unmount waits for the whole disk to be flushed.
    options += ["userxattr", "volatile"]
    return shlex.join(["mount", "-n", "-t", "overlay", "-o", ",".join(options), "overlay", merged.name])
