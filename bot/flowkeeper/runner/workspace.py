"""A job's throwaway workspace: its layer, moved to the job's commit."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress

from flowkeeper.engine.protocol import AgentSpec, Problem
from flowkeeper.runner.bundle import make_bundle
from flowkeeper.runner.checkout import Checkout
from flowkeeper.runner.context import Job
from flowkeeper.runner.failure import Failed
from flowkeeper.runner.history import export_rest
from flowkeeper.runner.layers import HISTORY, Layer, writable_mounts
from flowkeeper.runner.leftovers import WORKBENCH, Leftovers
from flowkeeper.runner.live_files import LiveFiles
from flowkeeper.runner.registries import registry_hosts
from flowkeeper.runner.services import Services
from flowkeeper.runner.setup import check_programs, run_setup, stale_setups
from flowkeeper.sandbox.bubblewrap import Mount
from flowkeeper.sandbox.folders import copy
from flowkeeper.sandbox.network import Allowance, host_name
from flowkeeper.sandbox.overlay import touched_paths
from flowkeeper.sandbox.session import Session

# The repository may have put links or files in the way.
MAKE_ARTIFACT_FOLDER = f"""
for folder in {WORKBENCH} {WORKBENCH}/artifacts; do
  if [[ -L $folder || ( -e $folder && ! -d $folder ) ]]; then rm $folder; fi
done
artifacts={WORKBENCH}/artifacts
if [ -d $artifacts ]; then cd $artifacts; xargs -0 rm -rf --; else mkdir -p $artifacts; fi
"""


class Workspace:
    def __init__(self, job: Job, layer: Layer) -> None:
        self._job = job
        self._layer = layer
        self._leftovers = Leftovers(frozenset(layer.record.untracked))
        self._histories = [Mount(layer.folder / "history", HISTORY)]
        spec, overlay = job.spec, job.launcher.overlay
        if commits := {spec.commit, spec.base} - {spec.origin}:
            self._histories.append(Mount(job.folder / "history", f"{HISTORY}-of-job"))
            export_rest(job.repository, commits, *(mount.source for mount in self._histories))
        writable = writable_mounts(job, layer.folder if overlay else None)
        for mount in writable:
            if overlay:
                mount.source.mkdir()
            else:
                copy(layer.folder / mount.source.name, mount.source)
        self._index = Mount(layer.folder / "index", "/run/flowkeeper/index")
        self._mounts = [*writable, *self._histories, self._index]

    @contextmanager
    def open(self) -> Iterator[Session]:
        """The sandbox for the job's work, with its services up."""
        job, spec = self._job, self._job.spec
        set_up_again, installs = stale_setups(job), spec.network == "setup"
        # Before anything of the job's own commit is in the workspace.
        registries = registry_hosts(job, self._layer, self._mounts) if set_up_again or installs else []
        setup_hosts = [*self._layer.record.hosts, *registries]
        # Setup gets a sandbox of its own, so that its network and its processes end with it.
        if set_up_again:
            allowance = self._allowance(setup_hosts)
            with job.sandbox(self._mounts, spec.base, allowance) as session:
                self._enter(session)
                with self._mendable():
                    run_setup(job, session, allowance, set_up_again)
        allowance = self._allowance(setup_hosts if installs else [])
        with (
            job.sandbox(self._mounts, spec.base, allowance if allowance.hosts else None) as session,
            ExitStack() as stack,
        ):
            if set_up_again:
                self._leftovers |= self._checkout(session).restore(spec.commit)
            else:
                self._enter(session)
            self._lay_artifacts(session)
            with self._mendable():
                Services(job, session, stack).start()
            if spec.toolchain.services and spec.kind == "agent":
                self._leftovers |= self._checkout(session).leftovers()
            yield session

    def bundle(self) -> bytes | None:
        """Call it after the work's sandbox has ended, so that nothing of the agent's still runs."""
        job, spec = self._job, self._job.spec
        workspace = self._mounts[0]
        touched = touched_paths(workspace.source, workspace.lower[0]) if workspace.lower else ["."]
        within = [path for path in touched if path.partition("/")[0] not in (".git", WORKBENCH)]
        if not within:
            return None
        with job.sandbox(self._mounts, spec.base) as session:
            checkout = self._checkout(session, f"{session.scratch}/git")
            return make_bundle(checkout, spec, job.launcher.inside(self._index), self._leftovers, within)

    def live_files(self, spec: AgentSpec, session: Session) -> LiveFiles:
        checkout = self._checkout(session, f"{session.scratch}/checkpoint")
        return LiveFiles(checkout, spec, self._job.launcher.inside(self._index), self._leftovers)

    def _mendable(self) -> AbstractContextManager[None]:
        """An agent must be able to start on a change that broke setup, or nothing could mend it."""
        spec = self._job.spec
        return suppress(Failed) if spec.kind == "agent" and spec.commit != spec.origin else nullcontext()

    def _enter(self, session: Session) -> None:
        check_programs(self._job, session)
        self._checkout(session).move(self._job.spec.origin, self._job.spec.commit)

    def _checkout(self, session: Session, git_dir: str = ".git") -> Checkout:
        return Checkout(session, [self._job.launcher.inside(mount) for mount in self._histories], git_dir)

    def _allowance(self, hosts: list[str]) -> Allowance:
        return Allowance(frozenset([*map(host_name, self._job.spec.toolchain.hosts), *hosts]))

    def _lay_artifacts(self, session: Session) -> None:
        spec = self._job.spec
        if not spec.artifacts and spec.kind != "agent":
            return
        for name in spec.artifacts:
            if name in ("", ".", "..") or "/" in name or "\0" in name:
                raise Failed(Problem(cause="internal", message=f"The artifact {name!r} is not a file name."))
        self._checkout(session).script(MAKE_ARTIFACT_FOLDER, stdin="\0".join(spec.artifacts).encode())
        for name, text in spec.artifacts.items():
            session.write(f"{WORKBENCH}/artifacts/{name}", text.encode())
