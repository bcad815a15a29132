"""The routes of a tier, from the operator's settings and the keys in the environment."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from pydantic import AnyHttpUrl, ValidationError

from flowkeeper.definitions.names import nearest, quoted
from flowkeeper.engine.protocol import Route
from flowkeeper.executors.clouds.locations import why_unlocated
from flowkeeper.executors.providers import ALIASES, PROVIDERS, provider_name, provider_of, variable
from flowkeeper.message import Message
from flowkeeper.settings import Settings

_BETWEEN_ENTRIES = re.compile(r"[,\n]")
_OPTION = re.compile(r"\s(\w+)\s*=\s*")
_VARIABLE = re.compile(r"\$?\{?([A-Z_][A-Z0-9_]*)\}?")
_EXAMPLE = f"anthropic:{PROVIDERS['anthropic'].tiers['balanced']}"
_NO_MODEL = Message(
    "No model is configured. Set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY; or"
    " name a model of your own server or cloud in FLOWKEEPER_MODEL, as in ollama:NAME, bedrock:ID,"
    " vertex:NAME or azure:DEPLOYMENT; or set FLOWKEEPER_AGENT_COMMAND."
)


class UnusableModel(Exception):
    """The message names the cause and the remedy."""


@dataclass(frozen=True)
class ListedModel:
    """One model of a list, written as `provider:name [key=VARIABLE]... [url=ADDRESS]`."""

    model: str
    key_variables: tuple[str, ...] = ()
    url: str | None = None


def routes_for(name: str, settings: Settings, providers: Collection[str] | None = None) -> list[Route]:
    """For a tier or a name in `settings.models`. Raises UnusableModel.

    With `providers`, only theirs, or else their default models. That may leave none.
    """
    listed = entries(settings.models.get(name) or settings.model or "")
    if providers is None:
        chosen = listed or _defaults(name, PROVIDERS)
        if not chosen:
            raise UnusableModel(_NO_MODEL)
    else:
        chosen = [entry for entry in listed if provider_name(entry.model) in providers]
        chosen = chosen or _defaults(name, providers)
    return list(dict.fromkeys(route for entry in chosen for route in _routes(entry)))


def entries(written: str) -> list[ListedModel]:
    """Raises UnusableModel, which never quotes an option's value: a key may have been pasted there."""
    return [_entry(text) for text in _BETWEEN_ENTRIES.split(written) if text.strip()]


def named_variables(settings: Settings) -> set[str]:
    """Every variable that the settings name as a key, even beside a mistake."""
    written = " ".join(["", settings.model or "", *settings.models.values()])
    return {found[1] for value in _OPTION.split(written)[2::2] if (found := _VARIABLE.match(value))}


def may_use_a_cloud(settings: Settings) -> bool:
    try:
        listed = entries(",".join([settings.model or "", *settings.models.values()]))
    except UnusableModel:
        return True
    return any(provider_of(entry.model).is_cloud for entry in listed)


def _entry(text: str) -> ListedModel:
    head, *options = _OPTION.split(f" {text}")
    model = _model(head.strip())
    variables, url = [], None
    for option, value in zip(options[::2], map(str.strip, options[1::2]), strict=True):
        if option == "key":
            variables.append(_key_variable(model, value))
        elif option == "url" and url is None:
            url = _address(value, f"The `url=` of `{model}`")
        else:
            raise UnusableModel(f"After `{model}`, write only `key=VARIABLE` and at most one `url=ADDRESS`.")
    return ListedModel(model, tuple(variables), url)


def _model(written: str) -> str:
    prefix, _, name = (part.strip() for part in written.partition(":"))
    if not name:
        raise UnusableModel(
            f"Each model in FLOWKEEPER_MODEL and `models` is written as provider:name, such as `{_EXAMPLE}`."
            " For a second key, repeat `key=`."
        )
    first_word, *more = name.split()
    provider = ALIASES.get(prefix.lower(), prefix.lower())
    shown = quoted(f"{prefix}:{first_word}")
    if provider not in PROVIDERS:
        hint = f" Did you mean `{near}`?" if (near := nearest(provider, PROVIDERS)) else ""
        raise UnusableModel(
            f"The model {shown} names an unknown provider.{hint} Use one of {', '.join(PROVIDERS)};"
            " for any other OpenAI-compatible server, use `openai:NAME` and set OPENAI_BASE_URL."
        )
    if more:
        raise UnusableModel(f"Put a comma after the model {shown}, or `key=VARIABLE` or `url=ADDRESS`.")
    if provider == "openrouter" and "/" not in name:
        raise UnusableModel(f"The model {shown} lacks its maker. Write it as `openrouter:MAKER/NAME`.")
    return f"{provider}:{name}"


def _key_variable(model: str, value: str) -> str:
    if found := _VARIABLE.fullmatch(value):
        return found[1]
    raise UnusableModel(
        f"The `key=` of `{model}` takes the name of one variable, in capitals, and not the key itself."
    )


def _address(url: str, source: str) -> str:
    try:
        AnyHttpUrl(url)
    except ValidationError:
        raise UnusableModel(
            f"{source} isn't a valid address. Write it like http://localhost:8000/v1."
        ) from None
    return url


def _defaults(name: str, providers: Collection[str]) -> list[ListedModel]:
    """Only the first provider with a key: no code goes to a second one unless the operator lists it."""
    for prefix, provider in PROVIDERS.items():
        if prefix in providers and provider.key and name in provider.tiers:
            return [ListedModel(f"{prefix}:{provider.tiers[name]}")]
    return []


def _routes(entry: ListedModel) -> list[Route]:
    provider = PROVIDERS[provider_name(entry.model)]
    url = entry.url or (provider.url and _address(provider.url, provider.url_variable))
    if reason := why_unlocated(entry.model, url):
        raise UnusableModel(reason)
    if not provider.key_variables and (entry.key_variables or entry.url):
        raise UnusableModel(
            f"The model `{entry.model}` takes no `key=` or `url=`. Set GOOGLE_APPLICATION_CREDENTIALS,"
            f" and {provider.url_variable} for another address."
        )
    if entry.key_variables:
        return [_keyed(entry.model, (name,), url) for name in entry.key_variables]
    # The provider's usual key is for its usual address, and goes to no other unless it is named.
    is_own_server = provider.self_hosted and (url or provider_name(entry.model) == "ollama")
    if is_own_server and (entry.url or not provider.key):
        return [Route(model=entry.model, url=url)]
    if entry.url:
        raise UnusableModel(f"The model `{entry.model}` has a `url=`, so name its key with `key=VARIABLE`.")
    if provider.is_cloud and not provider.key:
        return [Route(model=entry.model, url=url)]
    return [_keyed(entry.model, provider.key_variables, url)]


def _keyed(model: str, variables: tuple[str, ...], url: str | None) -> Route:
    for name in variables:
        if key := variable(name):
            if not (key.isascii() and key.isprintable()):
                message = f"{name} holds a character that no key has, such as a curly quote. Set it again."
                raise UnusableModel(message)
            return Route(model=model, key=key, key_variable=name, url=url)
    raise UnusableModel(
        Message("The model `{model}` needs a key. Set {variables}.", model, " or ".join(variables))
    )
