"""Lists of people: who approves a gate, and who starts a flow."""

from collections.abc import Collection, Iterable
from typing import Annotated

from pydantic import BeforeValidator, Field, model_validator

from flowkeeper.definitions.errors import FieldError
from flowkeeper.definitions.format import Format, OneOrMore, shaped
from flowkeeper.message import Message

# GitHub ignores letter case in both, and people write them with an `@`.
_Plain = BeforeValidator(lambda name: name.strip().lstrip("@").lower() if isinstance(name, str) else name)
Login = Annotated[
    str, _Plain, shaped(r"[a-z0-9][a-z0-9_-]{0,63}", Message("a user"), Message("a GitHub login"))
]
Team = Annotated[
    str,
    _Plain,
    shaped(
        r"([a-z0-9][a-z0-9_-]{0,63}/)?[a-z0-9][\w.-]{0,99}",
        Message("a team"),
        Message("`TEAM` or `ORG/TEAM`"),
    ),
]


class People(Format):
    users: Annotated[list[Login], OneOrMore] = []
    teams: Annotated[list[Team], OneOrMore] = []

    @model_validator(mode="before")
    @classmethod
    def _from_names(cls, data: object) -> object:
        """In a plain list, as in CODEOWNERS, a name with a slash is a team."""
        names = data.replace(",", " ").split() if isinstance(data, str) else data
        if not isinstance(names, list):
            return data
        teams = [name for name in names if isinstance(name, str) and "/" in name]
        return {"users": [name for name in names if name not in teams], "teams": teams}

    @property
    def names(self) -> list[str]:
        return [*self.users, *self.teams]

    def handles(self, repository: str) -> list[str]:
        """As they are mentioned in `owner/name`."""
        return [*self.users, *(with_organisation(team, repository) for team in self.teams)]

    def includes(self, login: str, teams: Collection[str]) -> bool:
        """`teams` are those that the person is in. With nobody named, every writer is included."""
        return not self.names or login.lower() in self.users or any(team in teams for team in self.teams)


class Approvers(People):
    count: int = Field(1, ge=1, le=10)

    @model_validator(mode="after")
    def _can_be_met(self) -> "Approvers":
        if self.users and not self.teams and self.count > len(set(self.users)):
            raise FieldError(
                Message("{number} approvals are needed, but fewer users are listed. Add some.", self.count),
                "count",
            )
        return self

    @property
    def limits(self) -> bool:
        return bool(self.names) or self.count > 1


def teams_in(lists: Iterable[People]) -> list[str]:
    return sorted({team for people in lists for team in people.teams})


def with_organisation(team: str, repository: str) -> str:
    return team if "/" in team else f"{repository.partition('/')[0]}/{team}"
