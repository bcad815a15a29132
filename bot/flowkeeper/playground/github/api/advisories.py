"""Endpoints for repository security advisories."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from flowkeeper.playground.github.advisories import Advisory
from flowkeeper.playground.github.api.call import Call, Endpoints
from flowkeeper.playground.github.api.repos import REPO
from flowkeeper.playground.github.payloads.accounts import Json, timestamp, user_json
from flowkeeper.playground.github.refusal import Refusal, find

PERMISSION = "repository_advisories"

Description = Annotated[str, Field(min_length=1, max_length=65_535)]

endpoints = Endpoints(REPO + "/security-advisories")
NEVER_SET = """
    closed_at collaborating_teams credits credits_detailed cve_id cvss cwe_ids cwes private_fork published_at
    publisher severity submission vulnerabilities withdrawn_at
"""


class AdvisoryFilter(BaseModel):
    state: Literal["triage", "draft", "published", "closed"] | None = None


class NewAdvisory(BaseModel):
    summary: str = Field(min_length=1, max_length=1024)
    description: Description
    vulnerabilities: list[Json]


class AdvisoryChange(BaseModel):
    description: Description | None = None
    collaborating_users: list[str] | None = None


def _advisory(call: Call, level: str) -> Advisory:
    advisories = call.repo(PERMISSION, level).advisories
    return find(advisories, ghsa_id=call["ghsa_id"])


@endpoints.on("GET", "")
def list_advisories(call: Call) -> list[Json]:
    state, newest_first = call.query(AdvisoryFilter).state, reversed(call.repo(PERMISSION).advisories)
    return call.page([each for each in newest_first if state in (None, each.state)], _advisory_json)


@endpoints.on("POST", "", 201)
def create_advisory(call: Call) -> Json:
    repo, new = call.repo(PERMISSION, "write"), call.body(NewAdvisory)
    return _advisory_json(Advisory(repo, new.summary, new.description, call.actor))


@endpoints.on("GET", "/{ghsa_id}")
def get_advisory(call: Call) -> Json:
    return _advisory_json(_advisory(call, "read"))


@endpoints.on("PATCH", "/{ghsa_id}")
def change_advisory(call: Call) -> Json:
    advisory, change = _advisory(call, "write"), call.body(AdvisoryChange)
    if change.collaborating_users is not None:
        accounts = [call.site.find_user(login) for login in change.collaborating_users]
        if not all(account and account.type == "User" for account in accounts):
            raise Refusal.invalid("Only users can collaborate on an advisory")
        advisory.collaborators = list(filter(None, accounts))
    advisory.description = change.description or advisory.description
    return _advisory_json(advisory)


def _advisory_json(advisory: Advisory) -> Json:
    site = advisory.site
    return {
        **dict.fromkeys(NEVER_SET.split()),
        **dict.fromkeys(("created_at", "updated_at"), timestamp(advisory.created_at)),
        "ghsa_id": advisory.ghsa_id,
        "identifiers": [{"type": "GHSA", "value": advisory.ghsa_id}],
        "url": f"{advisory.repo.api_url}/security-advisories/{advisory.ghsa_id}",
        "html_url": site.url + advisory.path,
        "summary": advisory.summary,
        "description": advisory.description,
        "state": advisory.state,
        "author": user_json(site, advisory.user),
        "collaborating_users": [user_json(site, account) for account in advisory.collaborators],
    }
