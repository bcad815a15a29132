"""What `flowkeeper doctor` checks. A check takes the `Context`, yields diagnoses, and is listed here."""

from collections.abc import Callable, Iterator

from flowkeeper.cli.checks import agents, app, checkout, machine, registries, service
from flowkeeper.cli.checks.context import Context, Diagnosis
from flowkeeper.settings import SettingsError, load_settings

CHECKS: list[Callable[[Context], Iterator[Diagnosis]]] = [
    machine.variables,
    machine.data_folder,
    machine.sandbox,
    registries.private_registries,
    agents.model,
    agents.executors,
    service.database,
    app.registration,
    checkout.definitions,
]


def examine(show: Callable[[Diagnosis], None], scratch: str | None = None) -> None:
    """`scratch` is the repository for the live checks."""
    show(git := machine.git())
    try:
        context = Context(load_settings(), has_git=git.verdict == "ok", is_live=scratch is not None)
    except SettingsError as error:
        show(Diagnosis("FAIL", "settings", str(error)))
        return
    for check in CHECKS:
        for diagnosis in check(context):
            show(diagnosis)
    if scratch:
        # The models' libraries take seconds to import.
        from flowkeeper.cli.checks import live

        live.check(context, scratch, show)
