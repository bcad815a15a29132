"""One run of the tests, as a run's state keeps it."""

import zlib
from functools import lru_cache
from typing import Self

from pydantic import ConfigDict, Field

from flowkeeper.engine.jobs import SuiteWork
from flowkeeper.engine.protocol import Data, SuiteReport

# The state is read and written at every event, and most events look at no report.
MAX_UNPACKED_CASES = 100
REPORTS_KEPT_OPEN = 12


class Trial(Data):
    model_config = ConfigDict(serialize_by_alias=True)

    tree: str
    files: list[str]
    stored: SuiteReport | bytes = Field(alias="report")
    project: str = ""

    @classmethod
    def of(cls, work: SuiteWork, report: SuiteReport) -> Self:
        is_long = len(report.cases or ()) > MAX_UNPACKED_CASES
        stored = zlib.compress(report.model_dump_json(exclude_defaults=True).encode()) if is_long else report
        return cls(tree=work.on.tree, files=work.files, report=stored, project=work.project)

    @property
    def report(self) -> SuiteReport:
        return _unpacked(self.stored) if isinstance(self.stored, bytes) else self.stored


def forget_open_reports() -> None:
    _unpacked.cache_clear()


@lru_cache(REPORTS_KEPT_OPEN)
def _unpacked(packed: bytes) -> SuiteReport:
    return SuiteReport.model_validate_json(zlib.decompress(packed))
