"""The Action's inputs, which action.yml passes in the environment."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

from flowkeeper.definitions.format import GATE_CHOICES, Depth, Tier
from flowkeeper.engine.spec import Options
from flowkeeper.settings import web_address
from flowkeeper.text.visible import visible_text

_CHOICES: dict[str, Mapping[str, object]] = {
    "gates": GATE_CHOICES,
    "speed": {tier: tier for tier in get_args(Tier)},
    "depth": {depth: depth for depth in get_args(Depth)},
    "rubric": {"true": True, "false": False},
}


class BadStep(Exception):
    """The workflow asks for something that can't be done. The message names the remedy."""


@dataclass(frozen=True)
class DispatchInputs:
    server: str
    job: str


@dataclass(frozen=True)
class FlowInputs:
    flow: str
    task: str
    options: Options


def read_inputs(environ: Mapping[str, str]) -> DispatchInputs | FlowInputs:
    names = "flow", "task", "gates", "speed", "size", "depth", "rubric", "server", "job"
    given = {name: text for name in names if (text := environ.get(_variable(name), "").strip())}
    if given.keys() & {"server", "job"}:
        return _dispatch(given)
    if "flow" not in given:
        raise BadStep(
            "Give `flow`, as in `with: {flow: review}`, or `server` and `job` for a dispatched stage."
        )
    options: dict[str, object] = {"size": given.get("size", "").lower() or None}
    for name in filter(given.get, _CHOICES):
        choice, choices = given[name].lower(), _CHOICES[name]
        if choice not in choices:
            raise BadStep(f"`{name}` should be one of {', '.join(choices)}, not {choice[:50]!r}.")
        options[name] = choices[choice]
    task = visible_text(given.get("task", "")).strip()
    return FlowInputs(given["flow"].lower(), task, Options.model_validate(options))


def read_token(environ: Mapping[str, str]) -> str:
    if token := environ.get(_variable("token"), "").strip():
        return token
    raise BadStep("`github-token` is empty. Leave it out to use the job's own, or check the secret's name.")


def _variable(name: str) -> str:
    return f"FLOWKEEPER_ACTION_{name.upper()}"


def _dispatch(given: dict[str, str]) -> DispatchInputs:
    if others := [f"`{name}`" for name in given if name not in ("server", "job")]:
        raise BadStep(
            f"{', '.join(others)} can't go with `server` or `job`: the server says what a dispatched stage "
            "does. Remove one or the other."
        )
    if "job" not in given:
        raise BadStep("`server` needs `job`: the input of that name that the workflow was dispatched with.")
    if "server" not in given:
        raise BadStep("`job` needs `server`: the address of the Flowkeeper that dispatches this workflow.")
    try:
        return DispatchInputs(web_address(given["server"]), given["job"])
    except ValueError as error:
        raise BadStep(f"`server` {error}.") from None
