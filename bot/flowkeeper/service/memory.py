"""What a new run is given from earlier ones on its issue, or from a plan file."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass

from flowkeeper.definitions.config import RepoConfig
from flowkeeper.engine.charter import Passage
from flowkeeper.engine.run import Run
from flowkeeper.git.repository import Repository
from flowkeeper.text.visible import visible_text

MAX_PLAN_BYTES = 200_000


class NoSuchPlan(Exception):
    """Its text is the path."""


class PlanTooLong(Exception):
    """Its text is the path."""


@dataclass(frozen=True)
class PlanFile:
    path: str
    text: str


def kept(earlier: Sequence[Run], what: str, *, approved: bool = True) -> Passage | None:
    """The newest plan or note of these runs, which are newest first. An approved one has passed its gate."""
    for run in earlier:
        for stage in reversed(run.plan.stages) if not run.is_embargoed else ():
            state = run.stages[stage.id]
            if stage.keep == what and state.artifact and (state.status == "passed" or not approved):
                return Passage.model_validate(
                    {
                        "source": what,
                        "author": run.charter.starter,
                        "text": visible_text(state.artifact),
                        "trusted": not run.charter.has_outside_text,
                    }
                )
    return None


def named_plan(repository: Repository, commit: str, request: str, config: RepoConfig) -> PlanFile | None:
    """The file that the request begins with: by its path, or by its name in the folder of plans."""
    paths, line = set(repository.paths(commit)), request.strip().partition("\n")[0]
    word = next(iter(line.split()), "")
    for written in (line, word):
        name = posixpath.normpath(written.strip(" `'\"“”").rstrip(".,:;`").replace("\\", "/")).lstrip("/")
        in_folder = [f"{config.plans}/{name}", f"{config.plans}/{name}.md"] if config.plans else []
        if path := next((each for each in (name, *in_folder) if each in paths), None):
            return PlanFile(path, read_plan(repository, commit, path))
    if word.strip("`'\"“”.,:;").lower().endswith((".md", ".txt", ".markdown")):
        raise NoSuchPlan(word.strip("`"))
    return None


def read_plan(repository: Repository, commit: str, path: str) -> str:
    content = repository.read(commit, path, MAX_PLAN_BYTES + 1) or b""
    if len(content) > MAX_PLAN_BYTES:
        raise PlanTooLong(path)
    return visible_text(content.decode("utf-8-sig", errors="replace")).strip()
