"""The image of a repository's dev container."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from flowkeeper.definitions.catalog import MAX_FILE_BYTES
from flowkeeper.definitions.images import REFERENCE
from flowkeeper.message import Message

Read = Callable[[str], bytes | None]

DEVCONTAINER_FILES = [".devcontainer/devcontainer.json", ".devcontainer.json"]
# A text that is never closed is matched to the end, so no input is read more than once.
_TEXT = r'("(?:[^"\\]|\\.)*"?)'
_COMMENTS = re.compile(rf"{_TEXT}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMAS = re.compile(rf"{_TEXT}|,(?=\s*+[}}\]])", re.DOTALL)
_BUILT_BY = ["build", "dockerFile", "dockerComposeFile", "features"]


class Unusable(Exception):
    """The message gives the cause and the remedy."""


class Devcontainer(NamedTuple):
    path: str
    content: bytes

    def image(self) -> str:
        """Raises Unusable."""
        return _image(self.content)


def find_devcontainer(read: Read) -> Devcontainer | None:
    found = (Devcontainer(path, text) for path in DEVCONTAINER_FILES if (text := read(path)) is not None)
    return next(found, None)


def in_folder(root: Path) -> Read:
    """A checkout's configuration is that of its working tree, so its dev container is too."""

    def read(path: str) -> bytes | None:
        with suppress(OSError):
            if (root / path).is_file():
                with (root / path).open("rb") as file:
                    return file.read(MAX_FILE_BYTES)
        return None

    return read


def _image(content: bytes) -> str:
    text = content.decode("utf-8-sig", "replace")
    for pattern in (_COMMENTS, _LAST_COMMAS):
        # Line ends stay, so that an error names the right line.
        text = pattern.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)
    try:
        given = json.loads(text)
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", 1)
        raise Unusable(Message("It is not valid JSON at line {line}. Correct it.", line)) from None
    keys = given if isinstance(given, dict) else {}
    if key := next(filter(keys.get, _BUILT_BY), None):
        message = Message(
            "It has `{key}`, and Flowkeeper builds no images. Publish the built image, and name it under"
            " `image` in .github/flowkeeper.yml.",
            key,
        )
        raise Unusable(message)
    image = keys.get("image")
    if not (isinstance(image, str) and REFERENCE.fullmatch(image)):
        raise Unusable(Message("Its `image` is missing, has a variable, or is no image's name. Correct it."))
    return image
