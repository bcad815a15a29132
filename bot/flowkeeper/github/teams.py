"""Who is in which team."""

from collections.abc import Iterable
from dataclasses import dataclass

from flowkeeper.definitions.people import with_organisation
from flowkeeper.github.client import segment
from flowkeeper.github.repo import Repo, ignoring


@dataclass(frozen=True)
class Membership:
    teams: list[str]
    # Teams that don't exist, or that the App may not look into.
    unreadable: list[str]


def membership(repo: Repo, login: str, teams: Iterable[str]) -> Membership:
    answers = {team: _is_member(repo, login, team) for team in teams}
    if None in answers.values():
        # A token keeps the permissions that it was minted with, and one may have been granted since.
        repo.grant(fresh=True)
        answers |= {team: _is_member(repo, login, team) for team, answer in answers.items() if answer is None}
    return Membership(
        teams=[team for team, answer in answers.items() if answer],
        unreadable=[team for team, answer in answers.items() if answer is None],
    )


def _is_member(repo: Repo, login: str, team: str) -> bool | None:
    organisation, slug = with_organisation(team, repo.name).split("/")
    path = f"/orgs/{organisation}/teams/{slug}"
    with ignoring(403, 404):
        # Someone who has only been invited is `pending`.
        return bool(repo.request("GET", f"{path}/memberships/{segment(login)}").body["state"] == "active")
    # A team that can't be seen answers as one that lacks the member does.
    with ignoring(403, 404):
        repo.request("GET", f"{path}/members", {"per_page": 1})
        return False
    return None
