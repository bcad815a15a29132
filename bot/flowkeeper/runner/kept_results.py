"""The results of whole suites by tree, which a later proof on that tree takes in place of a listing."""

from contextlib import suppress
from pathlib import Path

from flowkeeper.engine.protocol import Case, SuiteReport, SuiteSpec
from flowkeeper.git.repository import Repository
from flowkeeper.runner.context import JobContext
from flowkeeper.runner.layers import Layer, digest

MAX_TREES = 16


class KeptResults:
    """They lie beside the setup that they ran on, and go with it."""

    def __init__(self, job: JobContext, spec: SuiteSpec, layer: Layer) -> None:
        self._job, self._spec, self._setup = job, spec, layer.record.setup
        entry = layer.folder.parent
        self._folder = entry.with_name(layer.record.taken_from or entry.name) / "results"

    @property
    def _file(self) -> Path:
        tree = Repository(self._job.repository).snapshot(self._spec.commit).tree
        return self._folder / digest([tree, self._spec.toolchain.model_dump_json(), self._setup.ended])

    def listing(self) -> SuiteReport | None:
        if self._spec.lists:
            with suppress(FileNotFoundError, ValueError):
                return SuiteReport.model_validate_json(self._file.read_bytes())
        return None

    def keep(self, report: SuiteReport) -> None:
        """Without its output, which may hold secrets."""
        is_in_doubt = report.cut_short or report.has_hung or report.unloadable or report.shares_services
        if is_in_doubt or self._spec.repeat or not (report.whole and report.cases):
            return
        cases = {
            name: Case(case.outcome, case.file, case.line, seconds=case.seconds)
            for name, case in report.cases.items()
        }
        kept = SuiteReport(
            exit_code=report.exit_code,
            whole=False,
            is_listing=True,
            is_kept=True,
            cases=cases,
            seconds=report.seconds,
        )
        # Other jobs may remove these files meanwhile, and a full disk must not cost the job its result.
        with suppress(OSError):
            self._folder.mkdir(exist_ok=True)
            self._file.write_text(kept.model_dump_json(exclude_defaults=True))
            for old in sorted(self._folder.iterdir(), key=lambda file: -file.stat().st_mtime)[MAX_TREES:]:
                old.unlink()
