"""How a repository wants Flowkeeper's branches named and its commits written."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, TypeAdapter, ValidationError

from flowkeeper.definitions.errors import FieldError
from flowkeeper.definitions.format import shaped

DEFAULT_PREFIX = "flow/"

BranchPrefix = Annotated[
    str,
    shaped(
        r"(?=.{1,60}$)(?!refs(/|$)|.*\.lock(/|$))\w[\w-]*([./]\w[\w-]*)*/?",
        "a branch prefix",
        "a short name such as `bot/` or `fix-`",
    ),
    AfterValidator(lambda prefix: prefix if prefix.endswith(("/", "-", "_")) else f"{prefix}/"),
]
CommitPrefix = Annotated[str, shaped(r"[^\0\r\n]{1,60}", "a commit prefix", "a few words, such as `chore:`")]
_IDENTITY = re.compile(r"[^<>\0\r\n]{1,100} <[^<>\s@]+@[^<>\s@]+>")


def _switch_or_identity(value: object) -> bool | str:
    if isinstance(value, str) and _IDENTITY.fullmatch(value.strip()):
        return value.strip()
    try:
        return TypeAdapter(bool).validate_python(value)
    except ValidationError:
        raise FieldError("A sign-off is `true`, for the App's own, or `NAME <EMAIL>`.") from None


SignOff = Annotated[bool | str, BeforeValidator(_switch_or_identity)]
