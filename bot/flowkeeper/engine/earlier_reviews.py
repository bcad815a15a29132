"""What one review of a pull request hands on to the next."""

from flowkeeper.engine.check_results import PostedFinding
from flowkeeper.engine.data import Data


class ReviewRecord(Data):
    head: str
    # Where the change that ended at `head` began.
    since: str
    # All that are not mended, from this review and those before it.
    findings: list[PostedFinding] = []
    failed: bool = False
    # It failed for something that is no finding, such as a score, so the next one reads everything again.
    is_unexplained: bool = False


class Delta(Data):
    """What the author has changed since the last review, without what came from the base."""

    # For each changed file, the lines of its hunks at the head.
    ranges: dict[str, list[tuple[int, int]]] = {}
    # Empty when it is too long to show.
    patch: str = ""


class EarlierReview(Data):
    """The last review, as a new run is given it. Its findings are on the lines of that run's head."""

    record: ReviewRecord
    # A push has asked for this run, and no person.
    follows_push: bool
    # None when the whole change is to be read.
    delta: Delta | None = None

    @property
    def open(self) -> list[PostedFinding]:
        """Agents know them by their places here, counted from 1."""
        return [each for each in self.record.findings if not each.is_dismissed]

    @property
    def dismissed(self) -> list[PostedFinding]:
        return [each for each in self.record.findings if each.is_dismissed]
