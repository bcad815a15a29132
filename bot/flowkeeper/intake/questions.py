"""Which comments that hold no command are words for the bot."""

import re

from flowkeeper.intake.near_misses import addressed
from flowkeeper.text.visible import visible_text

_COURTESY = re.compile(
    r"[^\w?\u061f]*+(?:(?:thanks?(?: you)?|thx|ok(?:ay)?|lgtm|agreed|got it|(?<=\+)1"
    r"|(?:good|nice) (?:catch|point)|will (?:do|fix)|makes sense|sounds good"
    r"|شكرا|شكرًا|شكراً|تم"
    r"|(?:done|fixed|resolved|addressed)(?: in [0-9a-f]{7,40})?)\b[^\w?\u061f]*+){0,4}",
    re.IGNORECASE,
)
_QUOTE = re.compile(r"^ {0,3}>.*", re.MULTILINE)
_QUESTION_MARKS = "?", "\u061f"


def mentioned_question(body: str | None, own_login: str | None) -> str | None:
    """What follows a mention that begins a line. It is empty when the mention stands alone."""
    said = addressed(body, own_login)
    return None if said is None or (said and _COURTESY.fullmatch(said)) else said


def asks_outright(body: str | None, own_login: str | None) -> bool:
    """Beside a command, words after a mention may be only a remark, unless they end as a question does."""
    return (addressed(body, own_login) or "").partition("\n")[0].rstrip().endswith(_QUESTION_MARKS)


def holds_question(body: str, words_after: str) -> bool:
    """It follows the mention or the command, or else stands right above one that ends the comment."""
    above = visible_text(body).strip().rpartition("\n")[0]
    return bool(visible_text(words_after).strip()) or above.rstrip().endswith(_QUESTION_MARKS)


def expects_answer(reply: str | None) -> bool:
    """For a reply in a review thread that names no bot. One that begins with a mention is for that person."""
    words = _QUOTE.sub("", visible_text(reply or "")).strip()
    return not (words.startswith("@") or _COURTESY.fullmatch(words))
