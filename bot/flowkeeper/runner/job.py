"""Runs jobs on this machine."""

import threading
import time
from contextlib import suppress
from pathlib import Path

from flowkeeper.engine.protocol import (
    MAX_MISSING,
    MAX_MISSING_CHARACTERS,
    AgentSpec,
    Heartbeat,
    JobError,
    JobResult,
    JobSpec,
    Progress,
    SuiteSpec,
)
from flowkeeper.engine.runtimes import MAX_VERSIONS_USED, VersionUsed
from flowkeeper.executors.run import run_agent
from flowkeeper.git.source import Source
from flowkeeper.message import Message, joined
from flowkeeper.runner.checks import check_change, report_of
from flowkeeper.runner.context import JobContext, JobHeartbeat, in_background
from flowkeeper.runner.disk_limits import DiskLimits, DiskUse
from flowkeeper.runner.eviction import Eviction
from flowkeeper.runner.failure import EXPECTED, JobFailed, problem_of
from flowkeeper.runner.images.cache import ImageCache
from flowkeeper.runner.images.root import in_image
from flowkeeper.runner.kept_results import KeptResults
from flowkeeper.runner.layers import Layer, LayerCache
from flowkeeper.runner.locks import clear_abandoned, job_folder
from flowkeeper.runner.private_packages import PrivatePackages
from flowkeeper.runner.tests import run_tests
from flowkeeper.runner.workspace import Workspace
from flowkeeper.sandbox.errors import OutOfTime
from flowkeeper.sandbox.launch import Launcher
from flowkeeper.sandbox.probe import working_launcher
from flowkeeper.sandbox.shell import Shell
from flowkeeper.sandbox.watch import Watch
from flowkeeper.settings import Settings
from flowkeeper.store.disk import Disk

# An agent that stops for one of these may have done good work so far.
KEEPS_WORK = {"cost", "daily-cost", "tokens", "calls", "time", "model", "model-busy", "agent"}
# For formatting, and again for collecting: neither may fail because the agent used up its time.
FINISHING_SECONDS = 300
NOT_SAVED = Message(
    "The agent's latest changes could not be saved, so only the work from before them is kept."
)


class Runner:
    """Any number of threads, and of processes with the same data folder, may run jobs at once."""

    def __init__(self, settings: Settings, disk: Disk | None = None) -> None:
        self._settings = settings
        self._root = settings.data_dir.resolve() / "workspaces"
        self._layers = LayerCache(self._root / "layers")
        self._images = ImageCache(settings, after_pull=self._clear)
        self._room = self._layers.room
        disk = disk or Disk(settings.data_dir)
        self.eviction = Eviction(disk, self._layers.entries, self._images.entries)
        self._limits = DiskLimits(disk, self.eviction, self._root / "jobs", settings.sandbox_gigabytes)
        self._starting, self._clearing = threading.Lock(), threading.Lock()
        self._launcher: Launcher | None = None

    def run(
        self, spec: JobSpec, repository: Path, heartbeat: Heartbeat, source: Source | None = None
    ) -> JobResult:
        """`repository` is bare and trusted, and holds the spec's commits.

        Preparing the workspace and doing the work may each take `spec.seconds`.
        """
        watch = Watch()
        watch.allow(spec.seconds)
        job_heartbeat = JobHeartbeat(heartbeat, watch)
        if spec.kind == "agent" and spec.checkpoint:
            job_heartbeat.bundle = spec.checkpoint.bundle
        missing: list[str] = []
        is_unsaved = False
        disk_use, key = DiskUse(watch), (repository, spec.kind, spec.commit)
        with in_background(job_heartbeat.beat_until):
            try:
                job_heartbeat.announce("preparing the workspace")
                watch.check()
                launcher = self._ready_launcher()
                packages = PrivatePackages.of(self._settings, spec, repository, source or Source(), launcher)
                with self._limits.folder_for(key, disk_use) as folder:
                    job = JobContext(
                        spec,
                        repository.resolve(),
                        folder,
                        launcher.without_caches() if packages.hides_caches else launcher,
                        self._images,
                        watch,
                        job_heartbeat,
                        source or Source(),
                        missing,
                        packages,
                    )
                    with in_image(job) as job, self._layers.use(job) as layer:
                        workspace = Workspace(job, layer)
                        result = _do_work(job, workspace, layer)
                        is_unsaved = workspace.has_agent_begun and _has_unsaved_changes(spec, result)
                        if is_unsaved and disk_use.problem and spec.kind == "agent":
                            with suppress(*EXPECTED):
                                bundle = workspace.collect_after_stop(spec, FINISHING_SECONDS)
                                result, is_unsaved = result.model_copy(update={"bundle": bundle}), False
                        result = _with_versions(result, layer.record.versions)
            except EXPECTED as error:
                result = JobResult(problem=problem_of(error, job_heartbeat.activity, watch.allowed))
        if disk_use.problem:
            # The workspace may hold half-written files, so the last checkpoint's are preferred.
            bundle = job_heartbeat.bundle if _has_checkpoints(spec) else result.bundle
            result = _stopped_for_disk(result, disk_use.problem, bundle, is_unsaved)
        if result.problem and result.problem.cause in ("sandbox", "toolchain"):
            # Look at the host afresh next time, so that a remedy needs no restart.
            self._launcher = None
        # A slice is only text, so what fits is left whole.
        named = [min(each, each[:MAX_MISSING_CHARACTERS], key=len) for each in missing[:MAX_MISSING]]
        return result.model_copy(update={"missing": named})

    def tidy(self, room: int) -> None:
        """Removes what killed jobs left, and keeps images and layers within so many bytes from now on."""
        self._room = room
        if self._root.exists():
            self._clear()

    def _clear(self) -> None:
        with self._clearing:
            clear_abandoned(self._root / "jobs")
            self._layers.room = max(self._room - self._images.evict(self._room, self._layers.entries()), 0)
            with job_folder(self._root / "jobs") as trash:
                self._layers.evict(trash)

    def _ready_launcher(self) -> Launcher:
        with self._starting:
            launcher = self._launcher
            if launcher is None:
                launcher = self._launcher = working_launcher(self._settings)
                # What sandboxes write belongs to our user, and no other account should run it.
                self._root.mkdir(mode=0o700, exist_ok=True)
                self._clear()
            return launcher


def _with_versions(result: JobResult, versions: list[VersionUsed]) -> JobResult:
    suite, problems = (
        result.suite,
        [each.problem for each in versions if each.problem and not each.is_harmless],
    )
    if suite and suite.exit_code and problems:
        suite = suite.model_copy(update={"remedy": problems[0]})
    return result.model_copy(update={"suite": suite, "versions": versions[:MAX_VERSIONS_USED]})


def _has_checkpoints(spec: JobSpec) -> bool:
    if spec.kind != "agent":
        return False
    return spec.takes_checkpoints and not (spec.agent_config.preset or spec.agent_config.command)


def _has_unsaved_changes(spec: JobSpec, result: JobResult) -> bool:
    may_write = spec.kind == "agent" and spec.writes != "none"
    return may_write and bool(result.problem) and not (result.bundle or _has_checkpoints(spec))


def _with_loss(problem: JobError) -> JobError:
    return problem.model_copy(update={"message": joined(problem.message, NOT_SAVED)})


def _stopped_for_disk(
    result: JobResult, problem: JobError, bundle: bytes | None, is_unsaved: bool
) -> JobResult:
    if is_unsaved:
        problem = _with_loss(problem)
    spent = {"usage": result.usage, "model": result.model, "transcript": result.transcript}
    return JobResult(problem=problem, bundle=bundle or None).model_copy(update=spent)


def _do_work(job: JobContext, workspace: Workspace, layer: Layer) -> JobResult:
    spec = job.spec
    if spec.kind == "agent":
        if any(each.problem for each in layer.record.versions):
            job.heartbeat(Progress(versions=layer.record.versions[:MAX_VERSIONS_USED]))
        return _agent(job, spec, workspace)
    if spec.kind == "suite":
        return _suite(job, spec, workspace, KeptResults(job, spec, layer))
    with workspace.open() as shell:
        job.watch.allow(spec.seconds)
        linting = workspace.linting(shell) if spec.judges and spec.commit != spec.base else None
        if linting and spec.judges == "linters":
            chosen = [linter for linter in spec.toolchain.linters if linter.name in spec.commands]
            return JobResult(commands=list(map(linting.report, chosen)))
        reports = []
        try:
            if linting:
                return JobResult(commands=check_change(job, shell, linting, spec.commands))
            for command in spec.commands:
                reports.append(report_of(job, shell, command, spec.commit))
        except OutOfTime as error:
            return JobResult(
                commands=reports, problem=problem_of(error, job.heartbeat.activity, spec.seconds)
            )
        return JobResult(commands=reports)


def _suite(job: JobContext, spec: SuiteSpec, workspace: Workspace, kept: KeptResults) -> JobResult:
    if listing := kept.listing():
        return JobResult(suite=listing)
    started = time.monotonic()
    with workspace.open() as shell:
        job.watch.allow(spec.seconds)
        job.heartbeat.announce("running the tests")
        report = run_tests(shell, spec)
        known = {"seconds": time.monotonic() - started, "shares_services": bool(job.launcher.ports)}
    report = report.model_copy(update=known)
    kept.keep(report)
    return JobResult(suite=report)


def _agent(job: JobContext, spec: AgentSpec, workspace: Workspace) -> JobResult:
    result = JobResult()
    if job.missing:
        spec = spec.model_copy(
            update={"prompt": "\n\n".join([spec.prompt, "# What the workspace lacks", *job.missing])}
        )
    try:
        with workspace.open() as shell:
            job.watch.allow(spec.seconds)
            files = workspace.live_files(spec, shell) if spec.takes_checkpoints else None
            result = run_agent(spec, shell, job.heartbeat, files)
            if result.problem and result.problem.cause not in KEEPS_WORK:
                if result.problem.cause == "sandbox" and result.usage.calls and spec.writes != "none":
                    return result.model_copy(update={"problem": _with_loss(result.problem)})
                return result
            if not result.problem and spec.writes != "none":
                _format(job, shell)
                # With time to put the agent's files back when a formatter runs out of its own.
                job.watch.allow(2 * FINISHING_SECONDS)
                with suppress(JobFailed):
                    workspace.format(spec, shell, FINISHING_SECONDS)
        job.watch.allow(FINISHING_SECONDS)
        job.heartbeat.announce("collecting the changes")
        return workspace.collect(spec).added_to(result)
    except EXPECTED as error:
        # What the agent has spent is still owed.
        problem = problem_of(error, job.heartbeat.activity, job.watch.allowed)
        if workspace.has_agent_begun and spec.writes != "none" and problem.cause != "cancelled":
            problem = _with_loss(problem)
        return result.model_copy(update={"problem": problem})


def _format(job: JobContext, shell: Shell) -> None:
    job.watch.allow(FINISHING_SECONDS)
    with suppress(OutOfTime):
        for command in job.spec.toolchain.format:
            job.run(shell, "format", command)
