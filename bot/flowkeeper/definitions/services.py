"""The entries of `services`: commands, and images as a GitHub Actions workflow would list them."""

import math
import re
import shlex
from collections.abc import Iterable, Iterator
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, BeforeValidator, TypeAdapter, model_validator

from flowkeeper.definitions.errors import FieldError, FieldErrors, Location
from flowkeeper.definitions.format import Command, Format, OneOrMore, shaped
from flowkeeper.definitions.images import REFERENCE, ImageName
from flowkeeper.definitions.names import quoted, suggestion
from flowkeeper.message import Message

LEAST_READY_SECONDS = 120
# Docker's defaults.
_HEALTH = {"--health-interval": "30s", "--health-timeout": "30s", "--health-retries": "3"}
_DURATIONS = ["--health-interval", "--health-timeout", "--health-start-period", "--health-start-interval"]
# The sandbox settles these itself.
_WITHOUT_EFFECT = ["--name", "--user", "--tmpfs", "--shm-size", "--cpus", "--memory", "--ulimit", "--restart"]
_OPTIONS = ["--health-cmd", "--health-retries", *_DURATIONS, "--entrypoint", *_WITHOUT_EFFECT]
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = r"(\d{1,6}(?:\.\d+)?)(ms|s|m|h)"
_PORT = re.compile(r"(?:(?:127\.0\.0\.1:|0\.0\.0\.0:)?(\d{1,5}):)?(\d{1,5})(?:/tcp)?")
_NAME = r"[A-Za-z][A-Za-z0-9_-]{0,62}"
_NOT_TAKEN = {
    "credentials": Message(
        "A service takes no `credentials`. Remove them, and ask the operator for an entry in"
        " FLOWKEEPER_IMAGE_LOGINS."
    ),
    "volumes": Message(
        "A service takes no `volumes`, because its data is new for each job. Remove them, and load any data"
        " with a command in `services`."
    ),
}


def _literal(text: str) -> str:
    if "${{" in text:
        message = Message(
            "{value} has an expression that only a workflow fills in. Write the value itself.", quoted(text)
        )
        raise FieldError(message)
    return text


def _words(line: object) -> object:
    try:
        return shlex.split(line) if isinstance(line, str) else line
    except ValueError:
        raise FieldError(Message("{value} has a quote that is not closed. Close it.", quoted(line))) from None


def _options(words: Iterable[str]) -> Iterator[tuple[str, str]]:
    left = iter(words)
    for word in left:
        name, equals, value = word.partition("=")
        if not name.startswith("-"):
            raise FieldError(
                Message("{word} is not an option. Put a value with spaces in quotes.", quoted(word))
            )
        if name not in _OPTIONS:
            hint = suggestion(name, _OPTIONS) if "health" in name else Message("Remove it.")
            raise FieldError(Message("A service can't take the option {name}. {hint}", quoted(name), hint))
        value = value if equals else next(left, "")
        shape = {"--health-retries": r"\d{1,6}", **dict.fromkeys(_DURATIONS, f"0|({_DURATION_PART})+")}
        if not re.fullmatch(shape.get(name, r"(?s)(?!--).+"), value):
            example = "5" if name.endswith("retries") else "10s" if name in _DURATIONS else "VALUE"
            raise FieldError(Message("`{name}` needs a value, such as `{example}`.", name, example))
        yield name, value


def _known_options(words: list[str]) -> list[str]:
    list(_options(words))
    return words


def _seconds(duration: str) -> float:
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_DURATION_PART, duration))


def _port_pair(text: str) -> tuple[int, int]:
    found = _PORT.fullmatch(_literal(text).strip())
    if not found:
        raise FieldError(
            Message("{value} can't be a port. Use `5432` or `15432:5432`, for TCP.", quoted(text))
        )
    pair = int(found[1] or found[2]), int(found[2])
    if not all(1024 <= port <= 65535 for port in pair):
        message = Message(
            "{value} has a port outside 1024 to 65535, which a service can't open. Have it use another.",
            quoted(text),
        )
        raise FieldError(message)
    return pair


Text = Annotated[
    str,
    BeforeValidator(lambda value: "" if value is None else value, json_schema_input_type=str | None),
    shaped(r"[^\0]*", Message("a variable's value"), Message("text without a NUL character")),
    AfterValidator(_literal),
]
Words = Annotated[list[Text], BeforeValidator(_words, json_schema_input_type=list[Text] | str)]
Port = Annotated[str, AfterValidator(lambda text: "{}:{}".format(*_port_pair(text)))]
# Some images read names such as `discovery.type`.
Setting = Annotated[
    str, shaped(r"[\w.-]+", Message("a variable's name"), Message("letters, digits, `_`, `.` and `-`"))
]
Name = Annotated[str, shaped(_NAME, Message("a service's name"), Message("letters, digits, `_` and `-`"))]


class Health(NamedTuple):
    # Empty if none was given.
    command: str
    check_seconds: int
    ready_seconds: int


class ServiceConfig(Format):
    image: Annotated[
        ImageName, BeforeValidator(lambda name: _literal(name) if isinstance(name, str) else name)
    ]
    name: Name | None = None
    env: dict[Setting, Text] = {}
    ports: Annotated[list[Port], OneOrMore] = []
    entrypoint: Words = []
    command: Words = []
    options: Annotated[Words, AfterValidator(_known_options)] = []

    @model_validator(mode="before")
    @classmethod
    def _without_dockers_own(cls, data: object) -> object:
        for key in _NOT_TAKEN.keys() & data.keys() if isinstance(data, dict) else ():
            raise FieldError(_NOT_TAKEN[key], key)
        return data

    @property
    def published(self) -> dict[int, int]:
        """The service's own port, by the one that commands use."""
        return dict(map(_port_pair, self.ports))

    @property
    def program(self) -> list[str]:
        """What replaces the image's entrypoint, if anything does."""
        return (
            self.entrypoint
            or [value for name, value in _options(self.options) if name == "--entrypoint"][-1:]
        )

    @property
    def health(self) -> Health:
        given = dict(_options(self.options))
        options = _HEALTH | given
        timeout = _seconds(options["--health-timeout"]) or _seconds(_HEALTH["--health-timeout"])
        tries = int(options["--health-retries"]) * _seconds(options["--health-interval"])
        patience = _seconds(options.get("--health-start-period", "")) + tries
        seconds = max(math.ceil(patience), LEAST_READY_SECONDS)
        return Health(given.get("--health-cmd", ""), math.ceil(timeout), seconds)


_COMMAND = TypeAdapter[str](Command)
_IMAGES_BY_NAME = TypeAdapter(dict[Name, ServiceConfig])


def _entry(value: object) -> "str | ServiceConfig":
    """A union would report the faults of both kinds."""
    # A command with a colon and a space in it reads as a key and a value.
    if isinstance(value, ServiceConfig) or (isinstance(value, dict) and " " not in "".join(value)):
        return ServiceConfig.model_validate(value)
    command = _COMMAND.validate_python(value)
    if (found := REFERENCE.fullmatch(command)) and (found[3] or found[4]):
        raise FieldError(Message("This would be run as a command. Write `image: {name}`.", command))
    return command


def _entries(value: object) -> object:
    """A workflow lists its services by name."""
    if not isinstance(value, dict) or isinstance(value.get("image"), str) or " " in "".join(value):
        return [value] if isinstance(value, str | dict) else value
    given = {name: {"image": each} if isinstance(each, str) else each for name, each in value.items()}
    named = _IMAGES_BY_NAME.validate_python(given)
    return [each.model_copy(update={"name": each.name or name}) for name, each in named.items()]


_Entry = Annotated[
    str | ServiceConfig, BeforeValidator(_entry, json_schema_input_type=Command | ServiceConfig)
]
Services = Annotated[
    list[_Entry],
    BeforeValidator(_entries, json_schema_input_type=list[_Entry] | _Entry | dict[str, ServiceConfig | str]),
]


def shared_ports(lists: Iterable[tuple[Location, list[str | ServiceConfig]]]) -> FieldErrors:
    """All of a job's services are on one loopback. The same entry in two projects is one service."""
    owners: dict[int, ServiceConfig] = {}
    for at, entries in lists:
        for index, entry in enumerate(entries):
            if isinstance(entry, str):
                continue
            for port in sorted({*entry.published, *entry.published.values()}):
                if owners.setdefault(port, entry) != entry:
                    message = Message(
                        "Two services use port {port}, and all share one loopback. Have {image} listen on"
                        " another, through its `env` or `command`, and put that in its `ports`.",
                        str(port),
                        quoted(entry.image),
                    )
                    yield (*at, index), message
