"""What a new run is given from earlier ones on its issue, or from a plan file."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from flowkeeper.definitions.config import RepoConfig
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import Passage
from flowkeeper.git.repository import Repository
from flowkeeper.text.visible import visible_text

MAX_PLAN_BYTES = 200_000
MAX_PATH_CHARACTERS = 1000
_MARKS = " `'\"“”"
_QUOTED = re.compile(r"[`'\"“][^`'\"“”]+[`'\"”]")
_LIKE_A_PLAN = re.compile(r"\S+\.(md|txt|markdown)|[\w.-]+(/[\w.-]+)+", re.I)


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
                        "author": run.spec.starter,
                        "text": visible_text(state.artifact),
                        "trusted": not run.spec.has_outside_text,
                    }
                )
    return None


def named_plan(repository: Repository, commit: str, request: str, config: RepoConfig) -> PlanFile | None:
    """The file that the request begins with: by its path, or by its name in the folder of plans."""
    paths = set(repository.paths(commit))
    for path in (each.lstrip("/") for each in paths_meant(request, config)):
        if path in paths:
            return PlanFile(path, read_plan(repository, commit, path))
    # Otherwise a slip in the path would have the issue's own plan carried out.
    line, start = _openings(request)
    if _LIKE_A_PLAN.fullmatch(line) or ("." in start and _LIKE_A_PLAN.fullmatch(start)):
        raise NoSuchPlan(line if _LIKE_A_PLAN.fullmatch(line) else start)
    return None


def paths_meant(request: str, config: RepoConfig) -> Iterator[str]:
    line, start = _openings(request)
    for name in dict.fromkeys(map(posixpath.normpath, (line, start))):
        # A sentence may begin with a word that is also the name of a script.
        if start == line or re.search(r"[./ ]", name):
            yield name
        if config.plans:
            yield from (f"{config.plans}/{name.lstrip('/')}{suffix}" for suffix in ("", ".md"))


def _openings(request: str) -> tuple[str, str]:
    """The first line, and its first word or quotation, each without the punctuation around it."""
    line = request.strip().partition("\n")[0][:MAX_PATH_CHARACTERS].replace("\\", "/")
    quoted = _QUOTED.match(line)
    start = quoted[0] if quoted else next(iter(line.split()), "")
    line, start = (text.lstrip(_MARKS).rstrip(f"{_MARKS}.,:;\r") for text in (line, start))
    return line, start


def read_plan(repository: Repository, commit: str, path: str) -> str:
    return plan_text(path, repository.read(commit, path, MAX_PLAN_BYTES + 1) or b"")


def saved_plan(repository: Repository, commit: str, run: Run) -> str:
    """The file in which the run keeps its plan. Empty if there is none that can be read."""
    path = next(filter(None, map(run.plan.saves, run.plan.stages)), None)
    try:
        return read_plan(repository, commit, path) if path else ""
    except PlanTooLong:
        return ""


def plan_text(path: str, content: bytes) -> str:
    if len(content) > MAX_PLAN_BYTES:
        raise PlanTooLong(path)
    return visible_text(content.decode("utf-8-sig", errors="replace")).strip()
