"""`flowkeeper doctor --live`: the checks that write to GitHub, and pay a model."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import structlog

from flowkeeper.cli.checks.context import Context, Diagnosis
from flowkeeper.cli.checks.live import models
from flowkeeper.cli.checks.live.scratch import FAILURES, explain, open_scratch
from flowkeeper.cli.checks.live.steps import LiveCheck


def check(context: Context, repository: str, show: Callable[[Diagnosis], None]) -> None:
    """No generator, since it has to report its clean-up while Ctrl-C is on its way out."""
    # The diagnoses say all that the service would log.
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    with TemporaryDirectory(prefix="flowkeeper-doctor-") as folder:
        try:
            live_check = LiveCheck(*open_scratch(context, repository, Path(folder)), Path(folder))
        except FAILURES as error:
            remedy = "Check the name, and that the App is installed there."
            show(Diagnosis("FAIL", "repository", f"{explain(error, remedy)}\nNothing was written to it."))
        else:
            try:
                for diagnosis in live_check.diagnoses():
                    show(diagnosis)
            finally:
                show(live_check.clean_up())
    for diagnosis in models.calls(context.settings):
        show(diagnosis)
