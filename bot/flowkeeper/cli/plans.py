"""Finds the plan that a local run is to read: a file as it is on disk, or an earlier run's."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from flowkeeper.cli.exits import refuse
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.flow import Flow
from flowkeeper.engine.run import Run
from flowkeeper.git.repository import Repository
from flowkeeper.runs import earlier_runs
from flowkeeper.runs.apply import Runs
from flowkeeper.runs.refusals import CannotStart


@dataclass(frozen=True)
class FoundPlan:
    # Names the run and its branch.
    title: str = ""
    # A file's text, where the commit doesn't have it so.
    loose: str = ""
    run: Run | None = None


def find(
    flow: Flow, task: str, root: Path, config: RepoConfig, runs: Runs, repository: Repository, head: str
) -> FoundPlan:
    committed = None
    with suppress(earlier_runs.NoSuchPlan, earlier_runs.PlanTooLong):
        committed = earlier_runs.named_plan(repository, head, task, config)
    if file := _named_file(task, root, config):
        text = _read(file)
        return FoundPlan(file.stem, loose="" if committed and committed.text == text else text)
    if committed:
        return FoundPlan(Path(committed.path).stem)
    named = runs.get(task.split()[0]) if task else None
    here = (run for run in runs.all_about(0, 0) if run.spec.subject.repository == str(root))
    for run in [named.run] if named else here:
        if earlier_runs.kept([run], "plan", approved=flow.reads != "plan"):
            return FoundPlan(run.spec.subject.title, run=run)
    return FoundPlan()


def _named_file(task: str, root: Path, config: RepoConfig) -> Path | None:
    for name in earlier_runs.paths_meant(task, config):
        for folder in (Path.cwd(), root):
            # A sentence may be too long for a file's name.
            with suppress(OSError):
                if (folder / name).is_file():
                    return folder / name
    return None


def _read(file: Path) -> str:
    try:
        with file.open("rb") as opened:
            text = earlier_runs.plan_text(file.name, opened.read(earlier_runs.MAX_PLAN_BYTES + 1))
    except OSError as error:
        refuse(f"{file} can't be read: {error.strerror}.")
    except earlier_runs.PlanTooLong:
        raise CannotStart("long_plan_file", file.name, earlier_runs.MAX_PLAN_BYTES // 1000) from None
    return text or refuse(f"{file} is empty. Write the plan in it, and save it.")
