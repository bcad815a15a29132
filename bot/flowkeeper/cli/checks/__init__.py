"""What `flowkeeper doctor` checks. A check takes the `Context`, yields findings, and is listed here."""

from collections.abc import Callable, Iterator

from flowkeeper.cli.checks import agents, app, checkout, machine, service
from flowkeeper.cli.checks.context import Context, Finding
from flowkeeper.settings import SettingsError, load_settings

CHECKS: list[Callable[[Context], Iterator[Finding]]] = [
    machine.variables,
    machine.data_folder,
    machine.sandbox,
    agents.model,
    agents.executors,
    service.database,
    app.registration,
    checkout.definitions,
]


def findings() -> Iterator[Finding]:
    yield (git := machine.git())
    try:
        context = Context(load_settings(), has_git=git.verdict == "ok")
    except SettingsError as error:
        yield Finding("FAIL", "settings", str(error))
        return
    for check in CHECKS:
        yield from check(context)
