"""One run of the tests, as a run's state keeps it."""

import zlib
from functools import lru_cache
from typing import Self

from pydantic import Field

from flowkeeper.engine.data import Data
from flowkeeper.engine.jobs import SuiteWork
from flowkeeper.engine.protocol import LONGEST_TEST_SECONDS, Repeat, SuiteReport

# The state is read and written at every event, and most events look at no report.
MAX_UNPACKED_CASES = 100
REPORTS_KEPT_OPEN = 12


class StoredReport(Data):
    tree: str
    files: list[str]
    stored: SuiteReport | bytes = Field(alias="report")
    project: str = ""
    test_seconds: int = LONGEST_TEST_SECONDS
    repeat: Repeat | None = None
    tests: list[str] = []
    is_listing: bool = False
    is_guess: bool = False
    is_beside: bool = False
    # It failed beside other runs, where it had to pass.
    is_void: bool = False

    @classmethod
    def of(cls, work: SuiteWork, report: SuiteReport) -> Self:
        is_long = len(report.cases or ()) > MAX_UNPACKED_CASES
        stored = zlib.compress(report.model_dump_json(exclude_defaults=True).encode()) if is_long else report
        names = "files", "tests", "project", "test_seconds", "repeat", "is_guess", "is_beside"
        asked = {name: getattr(work, name) for name in names}
        is_void = work.must_pass and bool(report.exit_code) and not report.is_listing
        return cls(tree=work.on.tree, report=stored, is_listing=report.is_listing, is_void=is_void, **asked)

    def is_for(self, work: SuiteWork) -> bool:
        """Whatever came of it."""
        if (self.tree, self.project, self.repeat) != (work.on.tree, work.project, work.repeat):
            return False
        if self.is_listing:
            return work.lists
        return (self.files, self.tests) == (work.files, work.tests) or (not work.files and self.report.whole)

    def answers(self, work: SuiteWork) -> bool:
        if self.is_void or not self.is_for(work):
            return False
        if self.is_guess and self.test_seconds > work.test_seconds < self.report.slowest:
            return False
        return self.test_seconds >= work.test_seconds or not self.report.has_hung

    @property
    def report(self) -> SuiteReport:
        return _unpacked(self.stored) if isinstance(self.stored, bytes) else self.stored


def forget_open_reports() -> None:
    _unpacked.cache_clear()


@lru_cache(REPORTS_KEPT_OPEN)
def _unpacked(packed: bytes) -> SuiteReport:
    return SuiteReport.model_validate_json(zlib.decompress(packed))
