"""Runs the services that are images, each in a root of its own within the job's sandbox."""

import posixpath
import re
import shlex
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from flowkeeper.engine.toolchain import ServiceImage
from flowkeeper.message import Message
from flowkeeper.runner.context import JobContext
from flowkeeper.runner.failure import EXPECTED, JobFailed, new_log
from flowkeeper.runner.images.errors import ImageError
from flowkeeper.runner.images.unpack import ImageConfig
from flowkeeper.runner.services import QUIET_SECONDS, ProjectService, RunningServices
from flowkeeper.sandbox.bubblewrap import GENERATED, HOME, SERVICE_ROOTS, Mount
from flowkeeper.sandbox.folders import copy, remove
from flowkeeper.sandbox.image_root import DEFAULT_PATH
from flowkeeper.sandbox.output import Output
from flowkeeper.sandbox.process import Process
from flowkeeper.sandbox.relay import serving, to_socket
from flowkeeper.sandbox.shell import Shell

LOOK_SECONDS = 0.1
NOT_FOUND = 127
SHELL = ["/bin/sh", "-c"]
READ = "cat /proc/net/tcp /proc/net/tcp6"
LISTENER = re.compile(r"(?m)^ *\d+: (\w+):(\w+) 0+:0000 0A ")
# PostgreSQL opens its port before it takes queries.
POSTGRES_CHECK = "! command -v pg_isready || pg_isready --host 127.0.0.1 --port {port}"


class ServiceImageError(JobFailed):
    def __init__(self, message: str) -> None:
        super().__init__("toolchain", message, is_of_service_image=True)


@dataclass(frozen=True)
class ServiceRoot:
    given: ServiceImage
    config: ImageConfig
    mount: Mount

    @property
    def program(self) -> list[str]:
        """As in Docker, another entrypoint also drops the image's command."""
        given, own = self.given, self.config
        return [
            *(given.entrypoint or own.entrypoint),
            *(given.command or ([] if given.entrypoint else own.cmd)),
        ]

    @property
    def own_check(self) -> list[str]:
        """The health check that the repository or else the image gives, if any."""
        if self.given.check:
            return [*SHELL, self.given.check]
        match self.config.healthcheck:
            case ["CMD", *program]:
                return program
            case ["CMD-SHELL", line]:
                return [*SHELL, line]
        return []

    def check(self, port: int) -> list[str]:
        """The program that succeeds once it can answer. Empty if an open port has to do."""
        is_postgres = "PGDATA" in self.config.variables
        return self.own_check or ([*SHELL, POSTGRES_CHECK.format(port=port)] if is_postgres else [])

    @contextmanager
    def start(self, shell: Shell, program: list[str], output: Output) -> Iterator[Process]:
        env = {"PATH": DEFAULT_PATH, "HOME": HOME, "HOSTNAME": "sandbox"} | self.config.variables
        places = ["/tmp", HOME, *self.config.volumes, self.config.working_dir]
        folders = [posixpath.join("/", place) for place in places]
        with shell.start_in(self.mount.target, folders, program, env | self.given.env, output) as process:
            yield process


@contextmanager
def service_roots(job: JobContext) -> Iterator[list[ServiceRoot]]:
    """Each is writable, and what is written goes with the job's folder. Raises ServiceImageError."""
    with ExitStack() as stack:
        roots = []
        for number, given in enumerate(job.spec.toolchain.service_images):
            job.heartbeat.announce(f"preparing the image {given.image.name}")
            try:
                unpacked = stack.enter_context(job.images.use(given.image, job.folder, job.watch))
            except ImageError as error:
                raise ServiceImageError(error.problem.message) from None
            job.watch.allow(job.spec.seconds)
            own, lower = job.folder / f"service-{number}", [unpacked.root] if job.launcher.overlay else []
            if not lower:
                copy(unpacked.root, own)
            (own / "etc").mkdir(parents=True, exist_ok=True)
            (own / "etc/hosts").write_text(_hosts(job))
            # Where the image has a link, it would move what is mounted there.
            for name in ("proc", "dev"):
                remove(own / name)
                (own / name).mkdir()
            mount = Mount(own, f"{SERVICE_ROOTS}/{number}", writable=True, lower=lower)
            roots.append(ServiceRoot(given, unpacked.config, mount))
        yield roots


def service_mounts(job: JobContext, roots: list[ServiceRoot]) -> list[Mount]:
    if not roots:
        return []
    (hosts := job.folder / "hosts").write_text(_hosts(job))
    return [*(root.mount for root in roots), Mount(hosts, "/etc/hosts")]


def service_names(job: JobContext) -> list[str]:
    return [each.name for each in job.spec.toolchain.service_images if each.name]


def _hosts(job: JobContext) -> str:
    return GENERATED["hosts"] + "".join(f"127.0.0.1 {name}\n" for name in service_names(job))


class ImageServices(RunningServices):
    def start(self, roots: list[ServiceRoot]) -> None:
        """Each is ready before the next one starts."""
        for root in roots:
            name = root.given.image.name
            self._job.heartbeat.announce(f"service: {name}")
            taken, published = set(self._listening()), root.given.ports
            for port in taken & {*published, *published.values()}:
                message = Message(
                    "The service `{command}` needs port {port}, which another service or"
                    " FLOWKEEPER_SANDBOX_PORTS has taken. Give it another.",
                    name,
                    str(port),
                )
                raise ServiceImageError(message)
            if not root.program:
                message = Message(
                    "The image `{image}` names nothing to run. Give the service a `command`.", name
                )
                raise ServiceImageError(message)
            process = self._stack.enter_context(root.start(self._shell, root.program, new_log()))
            service = ProjectService(name, process, is_image=True, cause="toolchain")
            self._started.append(service)
            self._await_ready(root, service, taken)
            for port, own in published.items():
                if port != own and port not in self._listening():
                    self._publish(port, own)
        self._check()
        for service in self._started:
            service.cause = "setup"
        self._keep_watch()

    def _await_ready(self, root: ServiceRoot, service: ProjectService, taken: set[int]) -> None:
        given, started = root.given, time.monotonic()
        wanted = set(given.ports.values())
        needs_port = bool(root.config.exposed_ports) or not root.own_check
        since: dict[int, float] = {}
        said = None
        while True:
            self._follow(LOOK_SECONDS / len(self._started))
            self._check()
            now, listening = time.monotonic(), self._listening()
            since = {port: since.get(port, now) for port in listening.keys() - taken}
            # An entrypoint may fill the database through a server of its own, which Docker would not reach.
            reachable = {port for port in since if listening[port] or now - since[port] >= QUIET_SECONDS}
            if wanted <= reachable and (reachable or not needs_port):
                said = self._failure(root, service, min(wanted or reachable, default=0))
                if said is None:
                    return
            if now - started >= given.ready_seconds:
                raise _not_ready(service, given, wanted - reachable, set(since) - wanted, said)

    def _failure(self, root: ServiceRoot, service: ProjectService, port: int) -> str | None:
        """What the health check printed, unless it passed."""
        if not (check := root.check(port)):
            return None
        deadline = time.monotonic() + root.given.check_seconds
        with root.start(self._shell, check, new_log()) as process:
            while (exit_code := process.wait(LOOK_SECONDS)) is None and time.monotonic() < deadline:
                self._check()
            if exit_code is None:
                process.kill()
            said = f"$ {check[-1] if check[:2] == SHELL else shlex.join(check)}\n{process.output.text}"
        if exit_code == NOT_FOUND:
            what = Message("has a health check that needs a program which the image lacks")
            raise service.fail(what, Message("Give it another with `--health-cmd`."), said)
        return None if exit_code == 0 else said

    def _listening(self) -> dict[int, bool]:
        """Each open port, and whether it is open on every address."""
        done = self._shell.run(READ, env=self._shell.own_path, limit=8 << 20, split_errors=True)
        found = LISTENER.findall(done.output)
        # Zeros sort last, and so win.
        return {int(port, 16): not address.strip("0") for address, port in sorted(found, reverse=True)}

    def _publish(self, port: int, own: int) -> None:
        def connect() -> socket.socket:
            try:
                return self._shell.connect(own)
            except EXPECTED as error:
                # The job may be ending, which its own thread finds out.
                raise ConnectionError from error

        self._stack.enter_context(serving(self._shell.listen(port), to_socket(connect)))


def _not_ready(
    service: ProjectService, given: ServiceImage, closed: set[int], others: set[int], said: str | None
) -> JobFailed:
    seconds = given.ready_seconds
    if said is not None:
        what = Message("did not pass its health check within {number} seconds", seconds)
        remedy = Message("Correct its `--health-cmd`, or give it longer with `--health-start-period`.")
        return service.fail(what, remedy, said)
    if closed and others:
        what = Message("opened port {other}, but not {port}", str(min(others)), str(min(closed)))
    elif closed:
        what = Message("did not open port {port} within {number} seconds", str(min(closed)), seconds)
    else:
        what = Message("opened no port within {number} seconds", seconds)
    remedy = Message("Correct its `ports` or its `command`, or give it longer with `--health-start-period`.")
    return service.fail(what, remedy)
