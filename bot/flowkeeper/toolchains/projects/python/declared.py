"""How a project says that it is tested: to tox, nox or Hatch, in its CI workflow, or in a Makefile."""

import re
from dataclasses import dataclass

from flowkeeper.toolchains.projects.project import Files
from flowkeeper.toolchains.projects.python import hatch, nox, tox
from flowkeeper.toolchains.projects.python.calls import RunnerCall, calls_in
from flowkeeper.toolchains.projects.python.requirements import Requirements, requested_by
from flowkeeper.toolchains.projects.python.steps import ProjectCommand, from_script, opened

# Other variables may name servers and folders that only the project's CI has.
USEFUL_VARIABLE = re.compile(r"DJANGO_\w+|\w*SETTINGS\w*|SECRET_KEY|PYTHONPATH|TZ")


@dataclass(frozen=True)
class Declared:
    requirements: Requirements
    # All of one runner.
    calls: list[RunnerCall]
    # tox, nox and Hatch start from an empty environment, so their lists are whole.
    is_complete: bool = False

    @property
    def env(self) -> dict[str, str]:
        given = self.calls[0].step.env if self.calls else {}
        values = {name: re.sub(r":?\$\{?PYTHONPATH\}?:?", "", value) for name, value in given.items()}
        return {
            name: value
            for name, value in values.items()
            if USEFUL_VARIABLE.fullmatch(name) and re.fullmatch(r"[^${}`\0]+", value)
        }


def declared_in(files: Files, minor: int) -> Declared:
    ci, makefile = (
        _of_ci(files),
        opened([ProjectCommand(["make", "test"]), ProjectCommand(["just", "test"])], files),
    )
    managers = [
        opened(steps, files) for steps in (tox.steps(files, minor), nox.steps(files), hatch.steps(files))
    ]
    # A tox.ini that CI no longer uses may be years out of date.
    sources = [*managers, ci, makefile] if _calls_a_manager(ci) else [ci, *managers, makefile]
    for steps in sources:
        if calls := calls_in(steps, files):
            calls = [call for call in calls if call.runner == calls[0].runner]
            return Declared(requested_by(steps, files), calls, is_complete=steps in managers)
    return Declared(requested_by(next(filter(None, [*managers, ci]), []), files), [])


def _of_ci(files: Files) -> list[ProjectCommand]:
    """The first job that calls a runner. Later ones are often for other databases, or the oldest versions."""
    jobs: dict[str, list[ProjectCommand]] = {}
    for line in files.ci:
        jobs.setdefault(line.job, []).extend(from_script(line.command, line.env, line.folder or "."))
    each = [opened(steps, files) for steps in jobs.values()]
    testing = [*filter(_calls_a_manager, each), *(steps for steps in each if calls_in(steps, files)), *each]
    return testing[0] if testing else []


def _calls_a_manager(steps: list[ProjectCommand]) -> bool:
    """Installing one counts, as the call itself often holds an expression and is left out."""
    return any({"tox", "nox", "hatch"} & set(step.words) for step in steps)
