"""The models and the agent programs."""

import shutil
from collections.abc import Iterator

from flowkeeper.cli.checks.context import Context, Diagnosis
from flowkeeper.executors.models import describe, resolve, why_unusable
from flowkeeper.executors.providers import PROVIDERS, TIERS
from flowkeeper.executors.routes import UnusableModel, routes_for
from flowkeeper.executors.vendors.presets import Preset
from flowkeeper.sandbox.probe import SandboxStatus
from flowkeeper.settings import Settings


def model(context: Context) -> Iterator[Diagnosis]:
    settings = context.settings
    if reason := why_unusable(settings):
        yield Diagnosis("FAIL", "model", reason)
    elif settings.agent_command:
        yield Diagnosis("ok", "model", "none needed: FLOWKEEPER_AGENT_COMMAND plays every role")
    else:
        names = dict.fromkeys([*TIERS, *settings.models])
        chosen = "".join(f"{name}: {resolve(name, settings)}\n" for name in names)
        yield Diagnosis(
            "ok", "model", chosen if context.is_live else f"{chosen}Only `--live` calls the provider."
        )


def executors(context: Context) -> Iterator[Diagnosis]:
    if isinstance(context.presets, UnusableModel):
        yield Diagnosis("FAIL", "executor", str(context.presets))
    elif context.sandbox.works:
        for name, preset in context.presets.items():
            yield _executor(name, preset, context.settings, context.sandbox)


def _executor(name: str, preset: Preset, settings: Settings, sandbox: SandboxStatus) -> Diagnosis:
    try:
        routes = routes_for("balanced", settings, preset.providers)
    except UnusableModel:
        routes = []
    keys = dict.fromkeys(PROVIDERS[provider].key_variables[-1] for provider in preset.providers)
    access = f"uses {describe(routes)}" if routes else f"has no key ({' or '.join(keys)})"
    if path := sandbox.programs.get(preset.program):
        place = f"is at {path}"
    elif outside := shutil.which(preset.program):
        place = f"is at {outside}, but not in the sandbox (add its installation to FLOWKEEPER_SANDBOX_PATHS)"
    else:
        place = f"is not installed ({preset.install})"
    text = f"{name} {place}, and {access}"
    if path and routes:
        return Diagnosis("ok", "executor", text)
    is_chosen = name == settings.executor.lower() and not settings.agent_command
    return Diagnosis("FAIL" if is_chosen else "note", "executor", text)
