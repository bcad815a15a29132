"""Repository security advisories."""

from flowkeeper.playground.github.advisories import Advisory
from flowkeeper.playground.github.payloads.accounts import Json, timestamp, user_json

NEVER_SET = """
    closed_at collaborating_teams credits credits_detailed cve_id cvss cwe_ids cwes private_fork published_at
    publisher severity submission vulnerabilities withdrawn_at
"""


def advisory_json(advisory: Advisory) -> Json:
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
