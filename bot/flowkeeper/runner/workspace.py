"""A job's throwaway workspace: its layer, moved to the job's commit."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial

from flowkeeper.engine.protocol import AgentSpec
from flowkeeper.git.policy import MAX_FILE_BYTES
from flowkeeper.message import Message
from flowkeeper.runner import submodules
from flowkeeper.runner.bundle import Collected, LiveFiles, collect
from flowkeeper.runner.checkout import Checkout, Collector
from flowkeeper.runner.context import JobContext
from flowkeeper.runner.failure import JobFailed
from flowkeeper.runner.file_stats import Stats, stats_at_start, touched_paths, touched_since
from flowkeeper.runner.formatting import format_change
from flowkeeper.runner.history import export_rest
from flowkeeper.runner.images.services import ImageServices, service_mounts, service_names, service_roots
from flowkeeper.runner.installer_hosts import registry_hosts
from flowkeeper.runner.layers import HISTORY, Layer, lay_over
from flowkeeper.runner.leftovers import WORKBENCH, Leftovers, covering, is_never_a_change
from flowkeeper.runner.linting import Linting
from flowkeeper.runner.services import Services
from flowkeeper.runner.setup import check_programs, differing_setups, run_setup
from flowkeeper.runner.survey import WorkspaceSurvey, may_have_staged
from flowkeeper.sandbox.bubblewrap import Mount
from flowkeeper.sandbox.folders import files_over, remove
from flowkeeper.sandbox.git_wrapper import with_wrapper, wrapper_mount
from flowkeeper.sandbox.network import Allowance, host_name
from flowkeeper.sandbox.shell import Shell
from flowkeeper.sandbox.watch import Watch

# The repository may have put links or files in the way.
MAKE_ARTIFACT_FOLDER = f"""
for folder in {WORKBENCH} {WORKBENCH}/artifacts; do
  if [[ -L $folder || ( -e $folder && ! -d $folder ) ]]; then rm $folder; fi
done
artifacts={WORKBENCH}/artifacts
if [ -d $artifacts ]; then cd $artifacts; xargs -0 rm -rf --; else mkdir -p $artifacts; fi
"""


class Workspace:
    def __init__(self, job: JobContext, layer: Layer) -> None:
        self._job = job
        self._layer = layer
        self._leftovers = Leftovers(frozenset(layer.record.untracked))
        self._histories = [Mount(layer.folder / "history", HISTORY)]
        spec, overlay = job.spec, job.launcher.overlay
        self._submodules, job.missing[:] = layer.record.submodules, layer.record.missing
        if commits := {spec.commit, spec.base} - {spec.origin}:
            self._histories.append(Mount(job.folder / "history", f"{HISTORY}-of-job"))
            export_rest(job.repository, commits, spec.origin, *(mount.source for mount in self._histories))
            self._submodules = submodules.export_changes(job, job.folder / "history", self._submodules)
        writable = lay_over(job, layer)
        self._index = Mount(layer.folder / "index", "/run/flowkeeper/index")
        self._mounts = [*writable, *self._histories, self._index]
        self._wraps_git = bool(overlay) and spec.kind == "agent"
        if self._wraps_git:
            self._mounts.append(wrapper_mount(job.folder / "bin"))
        self._stats: Stats = {}
        self._prepared: list[str] = []
        self.has_agent_begun = False

    @contextmanager
    def open(self) -> Iterator[Shell]:
        """The sandbox for the job's work, with its services up."""
        job, spec = self._job, self._job.spec
        set_up_again = differing_setups(job.repository, spec.origin, spec.commit, spec.toolchain)
        installs = spec.network == "setup"
        if installs and spec.kind == "agent":
            job.packages.check_credentials()
        # Before anything of the job's own commit is in the workspace.
        registries = registry_hosts(job, self._layer.folder, self._mounts) if set_up_again or installs else []
        setup_hosts = [*self._layer.record.hosts, *registries, *job.packages.hosts]
        # Setup gets a sandbox of its own, so that its network and its processes end with it.
        if set_up_again:
            allowance = self._allowance(setup_hosts)
            with job.sandbox(self._mounts, spec.base, allowance) as shell:
                self._enter(shell)
                with self._mendable():
                    run_setup(job, shell, allowance, set_up_again)
        allowance = self._allowance(setup_hosts if installs else [])
        allowance.local_names = service_names(job)
        with ExitStack() as stack:
            roots = stack.enter_context(service_roots(job))
            mounts = [*self._mounts, *service_mounts(job, roots)]
            shell = stack.enter_context(
                job.sandbox(mounts, spec.base, allowance if allowance.hosts else None)
            )
            if set_up_again:
                self._leftovers |= self._checkout(shell).restore(spec.commit)
            else:
                self._enter(shell)
            self._lay_artifacts(shell)
            ImageServices(job, shell, stack).start(roots)
            with self._mendable():
                Services(job, shell, stack).start()
            if spec.kind == "agent":
                self._note_start(shell)
            yield with_wrapper(shell) if self._wraps_git else shell

    def collect(self, spec: AgentSpec) -> Collected:
        """Call it after the work's sandbox has ended, so that nothing of the agent's still runs."""
        touched, within = self._touched(), self._within()
        if spec.writes == "none" and all(map(is_never_a_change, touched)):
            return Collected()
        if not within and not may_have_staged(touched):
            return Collected()
        with self._job.sandbox(self._mounts, spec.base) as shell:
            return collect(self._collector(shell, spec), touched, within)

    def collect_after_stop(self, spec: AgentSpec, seconds: float) -> bytes | None:
        """The bundle of an agent that was killed for the disk, without files too large to be pushed."""
        workspace, *others = (mount.source for mount in self._mounts if mount.writable)
        # A sandbox needs a little room to start.
        for folder in others:
            remove(folder)
            folder.mkdir()
        touched, within = self._touched(), self._within()
        large = [
            path
            for path in files_over(workspace, MAX_FILE_BYTES)
            if covering(touched, os.fsencode(path)) and not path.startswith(".git/")
        ]
        for path in large:
            remove(workspace / path)
        # Nothing has put back the settings that were moved aside for a vendor's program.
        hidden = (spec.agent_config.preset or {}).get("hide", [])
        watch = Watch()
        watch.allow(seconds)
        with replace(self._job, watch=watch).sandbox(self._mounts, spec.base) as shell:
            as_before = [os.fsencode(os.path.normpath(path)) for path in (*large, *hidden)]
            return collect(self._collector(shell, spec), touched, within, as_before).bundle

    def changed_files(self, spec: AgentSpec, shell: Shell) -> list[str]:
        """Those that the agent has written so far, and that would be kept."""
        survey = WorkspaceSurvey(self._collector(shell, spec), self._touched(), self._within())
        return sorted(map(os.fsdecode, survey.written))

    def format(self, spec: AgentSpec, shell: Shell, seconds: float) -> None:
        checkout = self._checkout(shell, f"{shell.scratch}/format")
        format_change(self._job, shell, checkout, partial(self.changed_files, spec, shell), seconds)

    def linting(self, shell: Shell) -> Linting:
        return Linting(self._job, shell, self._checkout(shell))

    def live_files(self, spec: AgentSpec, shell: Shell) -> LiveFiles:
        return LiveFiles(self._collector(shell, spec), self._touched)

    def _note_start(self, shell: Shell) -> None:
        """Whatever is in the workspace by now is not the agent's work."""
        checkout = self._checkout(shell)
        if self._job.spec.toolchain.services:
            self._leftovers |= checkout.leftovers()
        if patterns := self._leftovers.patterns:
            # The agent's own `git add -A` then stages only its work, and `git add -f` is a choice.
            checkout.script("cat >> .git/info/exclude", stdin=patterns)
        self._stats, self._prepared = stats_at_start(self._mounts[0].source), self._within()
        self.has_agent_begun = True

    def _touched(self) -> frozenset[bytes]:
        return touched_since(self._stats, self._mounts[0].source)

    def _within(self) -> list[str]:
        """With what was there at the start: a file that the layer lacks leaves no whiteout when it goes."""
        workspace = self._mounts[0]
        paths = touched_paths(workspace.source, workspace.lower[0]) if workspace.lower else ["."]
        own = (path for path in paths if path.partition("/")[0] not in (".git", WORKBENCH))
        return sorted({*self._prepared, *own})

    def _collector(self, shell: Shell, spec: AgentSpec) -> Collector:
        checkout = self._checkout(shell, f"{shell.scratch}/git")
        return Collector(checkout, spec, self._job.launcher.inside(self._index), self._leftovers)

    def _mendable(self) -> AbstractContextManager[None]:
        """An agent must be able to start on a change that broke setup, or nothing could mend it."""
        spec = self._job.spec
        return suppress(JobFailed) if spec.kind == "agent" and spec.commit != spec.origin else nullcontext()

    def _enter(self, shell: Shell) -> None:
        job, checkout, at_origin = self._job, self._checkout(shell), self._layer.record.submodules
        check_programs(shell, ["git", *job.spec.toolchain.needs])
        submodules.remove(checkout, at_origin, self._submodules)
        checkout.move(job.spec.origin, job.spec.commit)
        histories = [job.launcher.inside(mount) for mount in self._histories]
        submodules.check_out(job, shell, histories, at_origin, self._submodules)

    def _checkout(self, shell: Shell, git_dir: str = ".git") -> Checkout:
        return Checkout(shell, [self._job.launcher.inside(mount) for mount in self._histories], git_dir)

    def _allowance(self, hosts: list[str]) -> Allowance:
        return Allowance(frozenset([*map(host_name, self._job.spec.toolchain.hosts), *hosts]))

    def _lay_artifacts(self, shell: Shell) -> None:
        spec = self._job.spec
        if not spec.artifacts and spec.kind != "agent":
            return
        for name in spec.artifacts:
            if name in ("", ".", "..") or "/" in name or "\0" in name:
                raise JobFailed("internal", Message("The artifact {name} is not a file name.", repr(name)))
        self._checkout(shell).script(MAKE_ARTIFACT_FOLDER, stdin="\0".join(spec.artifacts).encode())
        for name, text in spec.artifacts.items():
            shell.write(f"{WORKBENCH}/artifacts/{name}", text.encode())
