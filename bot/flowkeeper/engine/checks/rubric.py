"""`rubric`: an agent scores each area, and the sum decides."""

import re

from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.check_failures import CheckFailure, Failed
from flowkeeper.engine.check_results import RUBRIC, Scores
from flowkeeper.engine.run import Run

_SCORE = re.compile(
    rf"^[ \t|*_`#\d.)-]{{0,12}}({'|'.join(RUBRIC)})[ \t|*_`:]{{1,20}}(\d{{1,3}}) ?/ ?(\d{{1,3}})\b",
    re.I | re.M,
)


def points_in(artifact: str) -> dict[str, int]:
    """Raises Failed."""
    given = {area.lower(): (int(points), int(most)) for area, points, most in _SCORE.findall(artifact)}
    points = {
        area: given[area][0]
        for area, most in RUBRIC.items()
        if area in given and given[area][0] <= given[area][1] == most
    }
    if missing := [area for area in RUBRIC if area not in points]:
        raise Failed(CheckFailure(name="no-score", names=missing))
    return points


def score(run: Run, stage: Stage) -> None:
    artifact = run.stages[stage.id].artifact
    run.check_results.scores = scores = Scores(tree=run.trees.work.tree, points=points_in(artifact))
    if scores.band == "rework":
        raise Failed(CheckFailure(name="low-score", log=artifact))
