"""Starts and ends sandboxes."""

import copy
import os
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from uv import find_uv_bin

from flowkeeper.sandbox.bubblewrap import HOME, SCRATCH, WORKSPACE, Bubblewrap, Mount, Overlay
from flowkeeper.sandbox.cgroups import memory_cgroup
from flowkeeper.sandbox.errors import SandboxWontStart
from flowkeeper.sandbox.folders import SYSTEM_TOOLS
from flowkeeper.sandbox.image_root import ImageRoot, moved_certificates
from flowkeeper.sandbox.java import java_variables
from flowkeeper.sandbox.network import AddressGuard, Allowance, forwarded_ports
from flowkeeper.sandbox.programs import INTERPRETER
from flowkeeper.sandbox.proxy import Proxy
from flowkeeper.sandbox.relay import serving, to_host_port
from flowkeeper.sandbox.shell import PROJECT_TOOLS, Shell, versions_bin
from flowkeeper.sandbox.view import host_view
from flowkeeper.sandbox.watch import Watch
from flowkeeper.settings import Settings

if TYPE_CHECKING:
    from flowkeeper.sandbox.private_registries.gateway import RegistryGateway

SUPERVISOR = Mount(Path(__file__).with_name("supervisor.py"), "/run/flowkeeper/supervisor")
MEMORY = Mount(Path(__file__).with_name("memory.py"), "/run/flowkeeper/memory.py")
# Commands find it as $FLOW_UV. It is not on their PATH, where a project may want another version.
UV = Mount(Path(find_uv_bin()), "/run/flowkeeper/uv")
VIA_UV = Mount(Path(__file__).with_name("via-uv"), "/run/flowkeeper/via-uv")
# Yarn 2 and later reads only its own.
PROXY_VARIABLES = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "http_proxy",
    "https_proxy",
    "YARN_HTTP_PROXY",
    "YARN_HTTPS_PROXY",
]
TOOLS = [*((WORKSPACE, folder) for folder in PROJECT_TOOLS), (HOME, versions_bin("")), (HOME, ".tools/bin")]
LOOPBACK = "localhost,127.0.0.1,::1,0.0.0.0,sandbox"
START_SECONDS = 60
STOP_SECONDS = 10


class Launcher:
    """Looks at the host once. Any number of threads can then open sandboxes."""

    def __init__(self, settings: Settings) -> None:
        # It has to exist for the view to hide it.
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.overlay: Overlay | None = None
        self.image: ImageRoot | None = None
        self.view = host_view(settings)
        self._memory, self._processes = settings.sandbox_megabytes << 20, settings.sandbox_processes
        self.bubblewrap = None if settings.sandbox == "none" else Bubblewrap(self.view, self._memory)
        self._guard = AddressGuard(settings.private_hosts)
        self.ports = forwarded_ports(settings.sandbox_ports)

    def with_root(self, image: ImageRoot, env: dict[str, str]) -> "Launcher":
        """One whose sandboxes have this root, and these variables in place of the host's."""
        launcher = copy.copy(self)
        launcher.image, launcher.view = image, replace(self.view, env=env)
        return launcher

    def without_caches(self) -> "Launcher":
        launcher = copy.copy(self)
        launcher.view = replace(self.view, caches={})
        return launcher

    def inside(self, mount: Mount) -> str:
        """Where commands find a mount."""
        return mount.target if self.bubblewrap else str(mount.source)

    @contextmanager
    def open(
        self,
        folder: Path,
        mounts: Sequence[Mount],
        watch: Watch,
        *,
        allowance: Allowance | None = None,
        env: Mapping[str, str] | None = None,
        gateway: "RegistryGateway | None" = None,
    ) -> Iterator[Shell]:
        """The mounts include WORKSPACE and HOME. Files are left in `folder`, which the caller removes.

        When the block ends, so has every process of the sandbox.
        """
        staging = Path(tempfile.mkdtemp(dir=folder))
        paths = {mount.target: self.inside(mount) for mount in mounts}
        scratch, temporary = (SCRATCH, "/tmp") if self.bubblewrap else (str(staging), tempfile.gettempdir())
        programs = {"FLOW_UV": self.inside(UV), "FLOW_VIA_UV": self.inside(VIA_UV)}
        base_env = programs | self.view.env | {"HOME": paths[HOME], "TMPDIR": temporary}
        with ExitStack() as stack:
            ours, theirs = socket.socketpair()
            stack.enter_context(ours)
            cgroup = stack.enter_context(memory_cgroup(self._memory)) if self.bubblewrap else []
            with theirs:
                process = self._spawn(theirs, cgroup, mounts, staging)
            watch.sandboxes.add(process.pid)
            stack.callback(watch.sandboxes.discard, process.pid)
            stack.callback(_end, process, ours)
            _await_start(process, ours)
            tools = [f"{paths[mount]}/{folder}" for mount, folder in TOOLS]
            path = (self.image.env if self.image else base_env)["PATH"]
            project_env = {"PATH": ":".join([*tools, path]), **(env or {})}
            shell = Shell(paths[WORKSPACE], scratch, ours, watch, base_env, project_env, self.image)
            stack.callback(shell.stop)
            stack.enter_context(watch.on_cancel(shell.stop))
            if self.bubblewrap:
                base_env.update(stack.enter_context(self._connected(shell, allowance, gateway)))
            bundle = gateway.bundle if gateway else None
            base_env.update(java_variables(shell, base_env, isolated=bool(self.bubblewrap), bundle=bundle))
            if self.image:
                base_env.update(moved_certificates(base_env, self.view))
            yield shell

    @contextmanager
    def _connected(
        self, shell: Shell, allowance: Allowance | None, gateway: "RegistryGateway | None"
    ) -> Iterator[dict[str, str]]:
        """Opens the ways out of a sandbox, and gives the variables that name its proxy."""
        with ExitStack() as stack:
            # These go first, so that the proxy's free port can't be one of them.
            handlers = {inside: to_host_port(outside) for inside, outside in self.ports.items()}
            if gateway and allowance:
                handlers |= gateway.on_loopback(allowance, self._guard)
            for inside, handler in handlers.items():
                with shell.listen(inside) as listener:
                    stack.enter_context(serving(listener, handler))
            variables = {}
            if allowance:
                with shell.listen() as listener:
                    proxy = f"http://127.0.0.1:{listener.getsockname()[1]}"
                    handler = Proxy(allowance, self._guard, gateway=gateway).handle
                    stack.enter_context(serving(listener, handler))
                direct = ",".join([LOOPBACK, *allowance.local_names])
                variables = dict.fromkeys(PROXY_VARIABLES, proxy) | {"NO_PROXY": direct, "no_proxy": direct}
                variables |= gateway.be_trusted_by(shell) if gateway else {}
            yield variables

    def _spawn(
        self, line: socket.socket, cgroup: list[int], mounts: Sequence[Mount], staging: Path
    ) -> subprocess.Popen[bytes]:
        numbers = [line.fileno(), self._memory, self._processes, *cgroup]
        python = self.image.python if self.image else [str(INTERPRETER)]
        command = [*python, "-I", "-S", "-Xutf8", self.inside(SUPERVISOR), *map(str, numbers)]
        if self.bubblewrap:
            ours = [SUPERVISOR, MEMORY, UV, VIA_UV]
            command = self.bubblewrap.command(command, [*mounts, *ours], self.overlay, staging, self.image)
        workspace = next(mount.source for mount in mounts if mount.target == WORKSPACE)
        # A Python built with a shared library may need this to start at all.
        libraries = {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
        try:
            return subprocess.Popen(
                command,
                cwd=staging if self.bubblewrap else workspace,
                env=SYSTEM_TOOLS | libraries,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                pass_fds=[line.fileno(), *cgroup],
                start_new_session=True,
            )
        except OSError as error:
            raise SandboxWontStart(f"The sandbox did not start: {error}") from error


def _await_start(process: subprocess.Popen[bytes], line: socket.socket) -> None:
    line.settimeout(START_SECONDS)
    try:
        greeting = line.recv(1)
    except TimeoutError:
        raise SandboxWontStart(f"The sandbox did not start within {START_SECONDS} seconds.") from None
    if not greeting:
        errors = process.communicate()[1].decode(errors="replace").strip()
        raise SandboxWontStart(f"The sandbox did not start: {errors}")


def _end(process: subprocess.Popen[bytes], line: socket.socket) -> None:
    line.close()
    try:
        process.communicate(timeout=STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
