"""The operator's models as a whole. An SDK takes seconds to import, so that waits until it is asked for."""

import gc
import threading
from functools import cache

from flowkeeper.engine.protocol import AgentConfig, Route
from flowkeeper.executors.agent_config import agent_config_for
from flowkeeper.executors.providers import CLOUD_SECRETS, PROVIDERS, TIERS, provider_of, variable
from flowkeeper.executors.routes import UnusableModel, may_use_a_cloud, named_variables
from flowkeeper.settings import Settings

_IMPORTING = threading.Lock()


def resolve(name: str, settings: Settings) -> str:
    """What a tier or a name in `settings.models` gives, for people. Raises UnusableModel."""
    return describe(_agent_config(name, settings).routes)


def describe(routes: list[Route]) -> str:
    models = [route.model for route in routes]
    return ", then ".join(
        f"{route.model} ({route.key_variable})"
        if route.key_variable and models.count(route.model) > 1
        else route.model
        for route in routes
    )


def why_unusable(settings: Settings) -> str | None:
    """Why the operator's own choice of agent couldn't run, with the remedy."""
    try:
        configured(settings)
    except UnusableModel as error:
        return str(error)
    return None


def secret_values(settings: Settings | None = None) -> list[str]:
    """The providers' usual keys and the secrets that the settings name, for redaction."""
    names = {name for provider in PROVIDERS.values() for name in provider.key_variables}
    names |= named_variables(settings) if settings else set()
    # Where no cloud is used, these may hold a word of the project's, such as a local MinIO's `minioadmin`.
    names |= set(CLOUD_SECRETS) if not settings or may_use_a_cloud(settings) else set()
    return sorted({*filter(None, map(variable, names)), *(settings.registry_secrets if settings else ())})


def warm_up(settings: Settings) -> None:
    """Imports the providers in use, ahead of a stage that someone is waiting for."""
    if why_unusable(settings):
        return
    for agent_config in configured(settings):
        if agent_config.executor == "builtin":
            import_provider(agent_config.routes[0].model)


def import_provider(model: str) -> None:
    # The SDKs have circular imports, which can deadlock threads that enter them at different points.
    with _IMPORTING:
        _import_provider(model)


@cache
def _import_provider(model: str) -> None:
    from flowkeeper.executors.builtin.cloud_models import import_sdk
    from flowkeeper.executors.builtin.providers import connect

    if provider_of(model).is_cloud:
        import_sdk(model)
    else:
        connect(Route(model=model))
    # A full collection would otherwise walk all of it, and stop every thread meanwhile.
    gc.freeze()


def configured(settings: Settings) -> list[AgentConfig]:
    return [_agent_config(name, settings) for name in (*TIERS, *settings.models)]


def _agent_config(name: str, settings: Settings) -> AgentConfig:
    # A model with a name of its own may be meant for another executor, and the built-in one speaks to all.
    return agent_config_for(settings, name, None if name in TIERS else "builtin")
