"""What `flowkeeper doctor` checks. A check takes the `Site`, yields findings, and is listed here."""

from collections.abc import Callable, Iterator

from flowkeeper.cli.checks import agents, app, checkout, machine, service
from flowkeeper.cli.checks.site import Finding, Site
from flowkeeper.settings import SettingsError, load_settings

CHECKS: list[Callable[[Site], Iterator[Finding]]] = [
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
        site = Site(load_settings(), has_git=git.verdict == "ok")
    except SettingsError as error:
        yield Finding("FAIL", "settings", str(error))
        return
    for check in CHECKS:
        yield from check(site)
