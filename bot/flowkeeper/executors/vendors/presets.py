"""The preset format, and the presets that there are: ours, then the operator's over them."""

from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from flowkeeper.definitions.config import Variable
from flowkeeper.definitions.document import read_document
from flowkeeper.definitions.errors import DefinitionError, FieldError
from flowkeeper.definitions.format import Format, OneOrMore, shaped
from flowkeeper.definitions.names import NAME, NAME_RULE, quoted, suggestion
from flowkeeper.executors.providers import ALIASES, PROVIDERS
from flowkeeper.executors.routes import UnusableModel
from flowkeeper.executors.vendors.templates import check_rule, check_template
from flowkeeper.message import Message
from flowkeeper.settings import Settings

SHIPPED = Path(__file__).with_name("shipped")
RESERVED = ("builtin", "command")


def _provider(name: str) -> str:
    provider = ALIASES.get(name.lower(), name.lower())
    if provider not in PROVIDERS:
        raise FieldError(
            Message("There is no provider {name}. {hint}", quoted(name), suggestion(provider, PROVIDERS))
        )
    if PROVIDERS[provider].is_cloud:
        raise FieldError(Message("Only the built-in agent can use the models of {name}.", quoted(provider)))
    return provider


Template = Annotated[str, AfterValidator(check_template)]
Rule = Annotated[str, AfterValidator(check_rule)]
InnerPath = Annotated[
    str,
    shaped(
        r"(?!(.*/)?\.\.?(/|$))[^/\0~]+(/[^/\0]+)*/?",
        Message("a path here"),
        Message("a relative one, without `.` or `..`"),
    ),
    AfterValidator(lambda path: path.rstrip("/")),
]


class Preset(Format):
    program: Annotated[
        str,
        shaped(r"[^\s\0]+", Message("a program"), Message("its name or path, with the rest in `arguments`")),
    ]
    install: str
    # Whose protocol the program speaks.
    providers: Annotated[list[Annotated[str, AfterValidator(_provider)]], OneOrMore, Field(min_length=1)]
    # One that comes out empty is left out.
    arguments: list[Template] = []
    env: dict[Variable, Template] = {}
    # Written under `folder` before the program starts.
    files: dict[InnerPath, Template] = {}
    # The repository's own settings for the program.
    hide: Annotated[list[InnerPath], OneOrMore] = []
    # Each is tried on every line of output that is a JSON object. Without `answer`, the output is the answer.
    answer: Rule | None = None
    answer_in_pieces: bool = False
    failure: Rule | None = None
    activity: Rule | None = None


def load(settings: Settings) -> dict[str, Preset]:
    """By executor name. Raises UnusableModel, with the file and line at fault."""
    try:
        return _shipped() | (_read_folder(settings.presets_dir) if settings.presets_dir else {})
    except DefinitionError as error:
        raise UnusableModel(str(error)) from None
    except OSError as error:
        raise UnusableModel(
            f"{error.filename} can't be read: {error.strerror}. Check FLOWKEEPER_PRESETS_DIR."
        ) from None


@cache
def _shipped() -> dict[str, Preset]:
    return _read_folder(SHIPPED)


def _read_folder(folder: Path) -> dict[str, Preset]:
    found: dict[str, Preset] = {}
    for path in sorted(folder.iterdir()):
        # Editors and Kubernetes keep hidden files beside the real ones.
        if path.name.startswith(".") or path.suffix.lower() not in (".yml", ".yaml"):
            continue
        name = path.stem.lower()
        if name in found or name in RESERVED:
            raise DefinitionError(
                str(path), None, Message("The name {name} is taken. Rename the file.", quoted(name))
            )
        if not NAME.fullmatch(name):
            raise DefinitionError(str(path), None, Message("Rename the file, with {rule}.", NAME_RULE))
        found[name] = read_document(str(path), path.read_bytes()).validate(Preset)
    return found
