"""Reading a repository's configuration, and the rules for its labels, starters and schedules."""

from collections.abc import Callable, Collection, Iterator, Mapping

from flowkeeper.definitions.automation import EVERY, Launch
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.cron import check_timing
from flowkeeper.definitions.document import Document
from flowkeeper.definitions.errors import FieldError, FieldErrors, Location
from flowkeeper.definitions.flow import COMMON_SIZES, Flow
from flowkeeper.definitions.names import no_flow, quoted, suggestion
from flowkeeper.definitions.role import Role
from flowkeeper.definitions.services import shared_ports
from flowkeeper.message import Message

MAX_SCHEDULES = 20
_COMMAND_KEYS = ("setup", "test", "format", "checks", "services")
_SWITCHES = ("true", "false", "yes", "no", "on", "off")


def read_config(document: Document) -> tuple[RepoConfig, list[str]]:
    """The configuration and its warnings."""
    config = document.validate(RepoConfig)
    document.refuse_any(_ill_formed(config))
    warnings = [
        document.warning(
            (key,), Message("`{key}` is not a switch: `{value}` will be run as a shell command.", key, value)
        )
        for key in _COMMAND_KEYS
        if isinstance(value := document.data.get(key), str) and value.lower() in _SWITCHES
    ]
    return config, warnings


def _ill_formed(config: RepoConfig) -> FieldErrors:
    own = [(("projects", index, "services"), each.services) for index, each in enumerate(config.projects)]
    yield from shared_ports([(("services",), config.services), *own])
    if len(config.schedules) > MAX_SCHEDULES:
        yield (
            ("schedules",),
            Message("A repository has at most {limit} schedules. Remove some.", MAX_SCHEDULES),
        )
    for name, schedule in config.schedules.items():
        try:
            check_timing(schedule)
        except FieldError as fault:
            yield ("schedules", name, *fault.at), fault.message
    for label, launch in config.labels.items():
        if label.strip().lower().startswith("flow:"):
            yield (
                ("labels", label),
                Message("{label} already starts the flow that it names. Take it out.", quoted(label)),
            )
        elif config.launch_of_label(label) is not launch:
            yield (
                ("labels", label),
                Message("{label} is listed twice: letter case is ignored. Keep one.", quoted(label)),
            )


def unknown_flows(config: RepoConfig, names: Collection[str]) -> FieldErrors:
    named: list[tuple[Location, str]] = [((*at, "flow"), launch.flow) for at, launch in _launches(config)]
    named += [(("starters", name), name) for name in config.starters if name != EVERY]
    for at, name in named:
        if name not in names:
            yield at, no_flow(name, names)


def unsuitable_flows(
    config: RepoConfig, flow_of: Callable[[str], Flow], roles_for: Callable[[Flow], Mapping[str, Role]]
) -> FieldErrors:
    for at, launch in _launches(config):
        flow = flow_of(launch.flow)
        sizes = dict.fromkeys([*flow.sizes, *COMMON_SIZES])
        if launch.size and launch.size not in sizes:
            yield (
                (*at, "size"),
                Message(
                    "`{flow}` has no size `{size}`. {hint}",
                    flow.name,
                    launch.size,
                    suggestion(launch.size, sizes),
                ),
            )
        if launch.depth and not flow.takes_depth:
            yield (*at, "depth"), Message("`{flow}` has no use for `depth`. Remove it.", flow.name)
        if launch is config.on_pull_request and changes_files(flow, roles_for(flow), config):
            yield (
                (*at, "flow"),
                Message(
                    "`{flow}` changes files, so it can't run on every pull request."
                    " Name one that changes nothing, such as `review` or `check`.",
                    flow.name,
                ),
            )


def _launches(config: RepoConfig) -> Iterator[tuple[Location, Launch]]:
    yield from ((("labels", label), launch) for label, launch in config.labels.items())
    yield from ((("schedules", name), schedule) for name, schedule in config.schedules.items())
    if config.on_pull_request:
        yield ("onPullRequest",), config.on_pull_request


def changes_files(flow: Flow, roles: Mapping[str, Role], config: RepoConfig) -> bool:
    return any(
        (stage.writes or (roles[stage.agent].writes if stage.agent else "none")) != "none"
        or (stage.keep == "plan" and config.plans)
        for stage in flow.stages
    )
