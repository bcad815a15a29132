"""What a run knows of the files that people attached to its task and its notes. Their bytes are blobs."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from flowkeeper.engine.data import Data
from flowkeeper.message import Message, first_names

# In an agent's workspace.
FOLDER = ".workbench/attachments"
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_UPLOAD = re.compile(rf"/files/\d+/|{UUID}")

Problem = Literal["private", "unshown", "missing", "failed", "too-large", "format", "damaged", "too-many"]
_REASONS: dict[Problem, str] = {
    "private": Message("GitHub doesn't let an App download it here. Paste its text instead."),
    "unshown": Message("GitHub lets an App download it only while a comment here shows it as an image."),
    "missing": Message("GitHub no longer has it, or it belongs to a private repository."),
    "failed": Message("Its download failed. Attach it again."),
    "too-large": Message("It is over the size limit for an attachment."),
    "format": Message("It is neither a text file nor a PNG, JPEG, GIF or WebP image."),
    "damaged": Message("The image is cut short. Attach it again."),
    "too-many": Message("The run has reached its limit on attachments."),
}


class Attachment(Data):
    address: str
    # A file name that no other of the run's has.
    name: str
    # A writer attached it, and did not just quote it.
    trusted: bool
    is_image: bool = False
    size: int = 0
    # Why no agent gets it.
    problem: Problem | None = None
    # How many jobs have tried to download it.
    tries: int = 0
    # The last model that was offered the image and didn't take it.
    refused_by: str = ""

    @property
    def key(self) -> str:
        """What all the addresses of one upload have in common."""
        found = _UPLOAD.search(self.address)
        return found[0] if found else self.address

    @property
    def path(self) -> str:
        return f"{FOLDER}/{self.name}"

    @property
    def reason(self) -> str:
        return _REASONS[self.problem] if self.problem else ""


def warnings_about(attachments: Iterable[Attachment]) -> list[str]:
    """One for each reason."""
    names = defaultdict(list)
    for each in attachments:
        if each.problem:
            names[each.reason].append(each.name)
        elif each.refused_by:
            names[Message("The model `{model}` doesn't take it.", each.refused_by)].append(each.name)
    return [
        Message("An attachment didn't reach the agent: {names}. {reason}", _listed(named), reason)
        for reason, named in names.items()
    ]


def _listed(names: list[str]) -> str:
    first, more = first_names(names)
    shown = ", ".join(f"`{name}`" for name in first)
    return Message("{names} and {number} others", shown, more) if more else shown
