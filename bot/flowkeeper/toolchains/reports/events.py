"""The JSON lines that our own plugins and reporters append to the file named by $FLOWKEEPER_EVENTS."""

from typing import Literal

from pydantic import BaseModel, ValidationError

from flowkeeper.toolchains.progress import SuiteProgress
from flowkeeper.toolchains.reports.results import Outcome


class ReporterEvent(BaseModel):
    event: Literal["start", "end", "died", "unloadable"]
    # The test's id is "file::name", or the name alone where there is no file.
    name: str = ""
    # Absolute, or from the folder that the command runs in.
    file: str = ""
    line: int | None = None
    # Given whole, for an id of another form.
    id: str = ""
    # The name, or the id, of the running test that this one is part of.
    parent: str = ""
    # An end with no outcome only stops the test's clock.
    outcome: Outcome | None = None
    message: str = ""
    seconds: float = 0
    hung: bool = False


def read(line: str, progress: SuiteProgress) -> None:
    try:
        event = ReporterEvent.model_validate_json(line)
    except ValidationError:
        # A runner that is killed may leave half a line.
        return
    results = progress.results
    file = results.relative(event.file)
    prefix = f"{file}::" if file and not event.id else ""
    name = event.id or prefix + event.name
    if event.event == "unloadable":
        results.cannot_load(event.id or file or event.name or event.file, event.message)
    elif event.event == "died":
        if name in progress.running:
            progress.running[name].died = True
    elif event.event == "start":
        progress.start(name, file, event.line, event.parent and prefix + event.parent)
    else:
        progress.end(name)
        if event.outcome:
            results.add(
                name, event.outcome, file, event.line, event.message, seconds=event.seconds, hung=event.hung
            )
