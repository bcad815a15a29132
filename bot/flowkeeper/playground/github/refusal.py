"""The ways in which GitHub says no."""

from collections.abc import Iterable
from typing import Self, TypeVar

T = TypeVar("T")


class Refusal(Exception):
    """An error reply over HTTP, and an exception for a caller in the same process."""

    def __init__(self, status: int, message: str, detail: str | None = None) -> None:
        super().__init__(f"{message}: {detail}" if detail else message)
        self.status = status
        self.message = message
        self.detail = detail

    @classmethod
    def not_found(cls) -> Self:
        return cls(404, "Not Found")

    @classmethod
    def invalid(cls, detail: str) -> Self:
        return cls(422, "Validation Failed", detail)

    @classmethod
    def not_accessible(cls) -> Self:
        return cls(403, "Resource not accessible by integration")


def found(value: T | None) -> T:
    if value is None:
        raise Refusal.not_found()
    return value


def find(records: Iterable[T], **wanted: object) -> T:
    """The first that has these attributes."""
    matching = (each for each in records if all(getattr(each, key) == wanted[key] for key in wanted))
    return found(next(matching, None))


def check_length(name: str, text: str | None, limit: int) -> None:
    if text and len(text) > limit:
        raise Refusal.invalid(f"{name} is too long (maximum is {limit} characters)")
