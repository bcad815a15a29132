"""Reads an issue's or a pull request's number from what people type or paste."""

import re
from urllib.parse import urlsplit

from flowkeeper.console.context import RequestContext
from flowkeeper.console.errors import HttpError
from flowkeeper.console.viewer import WritableRepo
from flowkeeper.text.visible import INVISIBLE

_NAME, _NUMBER = r"(?P<name>[\w.-]+/[\w.-]+)", r"(?P<number>\d{1,9})"
_SHORT = re.compile(rf"(?:{_NAME}?\s?#\s?|gh-)?{_NUMBER}", re.IGNORECASE)
_LINK = re.compile(
    rf"(?:https?://)?(?:www\.)?(?P<host>[^/\s]+)/{_NAME}/(?:issues|pull)/{_NUMBER}(?:[/?#]\S*)?",
    re.IGNORECASE,
)
_LONGEST = 2000


def number_in(context: RequestContext, repo: WritableRepo, typed: str) -> int:
    text = re.sub(f"[{INVISIBLE}]", "", typed[:_LONGEST]).strip().strip("<>").rstrip(".")
    found = _SHORT.fullmatch(text) or _LINK.fullmatch(text)
    if not (found and int(found["number"])):
        raise HttpError(
            422, context.t("Give the issue or pull request as a number, such as 12, or paste its link.")
        )
    own_host = urlsplit(context.bot.settings.github_url).netloc
    named = found.groupdict().get("host", own_host), found["name"] or repo.name
    if "/".join(named).lower() != f"{own_host}/{repo.name}".lower():
        message = context.t(
            "That is not in {repository}. Choose its repository, or give another link.", repository=repo.name
        )
        raise HttpError(422, message)
    return int(found["number"])
