"""Reading a repository's configuration."""

from flowkeeper.definitions.automation_rules import ill_formed
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.document import Document
from flowkeeper.definitions.errors import Findings
from flowkeeper.message import Message

_COMMAND_KEYS = ("setup", "test", "format", "checks", "services")
_SWITCHES = ("true", "false", "yes", "no", "on", "off")


def read_config(document: Document) -> tuple[RepoConfig, list[str]]:
    """The configuration and its warnings."""
    config = document.validate(RepoConfig)
    refuse_any(document, ill_formed(config))
    warnings = [
        document.warning(
            (key,), Message("`{key}` is not a switch: `{value}` will be run as a shell command.", key, value)
        )
        for key in _COMMAND_KEYS
        if isinstance(value := document.data.get(key), str) and value.lower() in _SWITCHES
    ]
    return config, warnings


def refuse_any(document: Document, faults: Findings) -> None:
    for at, message in faults:
        raise document.error(at, message)
