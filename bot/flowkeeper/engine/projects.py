"""Which projects of a monorepo a change concerns, and their commands and results as the repository's."""

import re
from collections.abc import Collection, Iterable, Mapping
from posixpath import join

from flowkeeper.engine.protocol import Case, SuiteReport
from flowkeeper.engine.toolchain import Subproject, Suite, Toolchain

ROOT = "."
EXIT_CODE = "the test command"


def holds(folder: str, path: str) -> bool:
    return folder in (ROOT, path) or path.startswith(f"{folder}/")


def owner_of(path: str, folders: Iterable[str]) -> str | None:
    """The innermost of the folders that holds the path."""
    holding = (folder for folder in folders if holds(folder, path))
    return max(holding, key=lambda folder: (folder != ROOT, len(folder)), default=None)


def touched(toolchain: Toolchain, paths: Iterable[str]) -> list[str]:
    """Those with a changed file, and all that use them. A file that none claims may affect any."""
    everything = [project.path for project in toolchain.projects]
    found: set[str] = set()
    for path in paths:
        claiming = set(filter(None, [owner_of(path, everything)])) | _users(toolchain, [path])
        if not claiming and not path.lower().endswith(".md"):
            return everything
        found |= claiming
    while further := _users(toolchain, found) - found:
        found |= further
    return [path for path in everything if path in found]


def _users(toolchain: Toolchain, paths: Collection[str]) -> set[str]:
    return {
        project.path
        for project in toolchain.projects
        if any(holds(used, path) for used in project.uses for path in paths)
    }


def named_in(toolchain: Toolchain, text: str) -> list[str]:
    """Those that the text gives a path in."""
    return [
        project.path
        for project in toolchain.projects
        if project.path != ROOT and re.search(rf"(?<![\w-]){re.escape(project.path)}[/`]", text)
    ]


def commands_for(toolchain: Toolchain, folders: Collection[str]) -> Toolchain:
    """The shared commands and those of these projects, all run from the root. Only one alone has a test."""
    if not toolchain.projects:
        return toolchain
    chosen = [project for project in toolchain.projects if project.path in folders]
    parts = [toolchain, *map(_from_root, chosen)]
    lists = "setup", "build", "format", "checks", "services", "needs", "suites", "runtimes"
    inputs = [part.setup_inputs for part in parts if part.setup]
    images = [each for part in parts for each in part.service_images]
    return toolchain.model_copy(
        update={
            **{name: [each for part in parts for each in getattr(part, name)] for name in lists},
            "service_images": [each for at, each in enumerate(images) if each not in images[:at]],
            "test": parts[1].test if len(chosen) == 1 else None,
            "env": {name: value for part in reversed(parts) for name, value in part.env.items()},
            "setup_inputs": None if None in inputs else [glob for globs in inputs for glob in globs or []],
            "linters": [
                linter
                for linter in toolchain.linters
                if any(
                    holds(each.path, linter.folder) or holds(linter.folder or ROOT, each.path)
                    for each in chosen
                )
            ],
            "projects": [],
        }
    )


def _from_root(project: Subproject) -> Toolchain:
    own, folder = project.toolchain, project.path
    if folder == ROOT:
        return own

    def moved(part: Toolchain | Suite, *lists: str) -> dict[str, object]:
        enter, inputs = f"cd {folder} && ", part.setup_inputs
        return {
            **{name: [enter + command for command in getattr(part, name)] for name in lists},
            "test": part.test and enter + part.test,
            "setup_inputs": inputs and [join("/", folder, "**", glob.lstrip("/")) for glob in inputs],
        }

    suites = [suite.model_copy(update=moved(suite, "setup", "build")) for suite in own.suites]
    return own.model_copy(
        update=moved(own, "setup", "build", "format", "checks", "services") | {"suites": suites}
    )


def cases_of(report: SuiteReport) -> dict[str, Case]:
    """Beside other tests, an exit code counts as one. As an error, it can never prove a fix."""
    whole = {EXIT_CODE: Case(outcome="error" if report.exit_code else "passed")}
    return whole if report.cases is None else report.cases


def joined(reports: Mapping[str, SuiteReport]) -> SuiteReport:
    """Each project's tests, under ids that begin with its path."""
    cases: dict[str, Case] = {}
    unloadable: dict[str, str] = {}
    for folder, report in reports.items():
        cases |= {joined_id(folder, name): case for name, case in cases_of(report).items()}
        unloadable |= {joined_id(folder, name): error for name, error in report.unloadable.items()}
    has_exit_codes_only = reports and all(report.cases is None for report in reports.values())
    # Only the end of a long log is shown, so failures go last.
    in_order = sorted(reports.items(), key=lambda each: bool(each[1].exit_code))
    return SuiteReport(
        exit_code=in_order[-1][1].exit_code if reports else 0,
        whole=any(report.whole for report in reports.values()),
        cases=None if has_exit_codes_only else cases,
        unloadable=unloadable,
        cut_short=any(report.cut_short for report in reports.values()),
        shares_services=any(report.shares_services for report in reports.values()),
        unloadable_by_project=[
            joined_id(at, name) for at, each in reports.items() for name in each.unloadable_by_project
        ],
        remedy=max((report.remedy for report in reports.values()), default=""),
        seconds=sum(report.seconds for report in reports.values()),
        log="\n\n".join(f"In {folder}:\n{report.log}" for folder, report in in_order),
    )


def joined_id(folder: str, name: str) -> str:
    return f"{folder}: {name.removeprefix(f'{folder}/')}"


def own_ids(folder: str, names: Iterable[str]) -> list[str]:
    """The ends of the ids that the project's own report gives these tests."""
    return [name.removeprefix(f"{folder}: ") for name in names if name.startswith(f"{folder}: ")]
