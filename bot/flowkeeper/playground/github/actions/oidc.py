"""The issuer of the tokens with which a job proves who it is."""

from __future__ import annotations

import time
import uuid
from typing import TYPE_CHECKING, Any

import jwt
from jwt.algorithms import RSAAlgorithm

from flowkeeper.playground.github.keys import signing_key

if TYPE_CHECKING:
    from flowkeeper.playground.github.actions.jobs import Job
    from flowkeeper.playground.github.site import Site

ISSUER_PATH = "/_services/token"
LIFETIME_SECONDS = 300


class Issuer:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.key_id = "first"
        """Changing it rotates the key."""

    @property
    def url(self) -> str:
        return self.site.url + ISSUER_PATH

    def request_url(self, job: Job) -> str:
        # It has a query already, so that clients append `&audience=`.
        return f"{self.url}/jobs/{job.id}/idtoken?api-version=2.0"

    def discovery(self) -> dict[str, Any]:
        return {
            "issuer": self.url,
            "jwks_uri": f"{self.url}/.well-known/jwks",
            "subject_types_supported": ["public", "pairwise"],
            "response_types_supported": ["id_token"],
            "id_token_signing_alg_values_supported": ["RS256"],
            "scopes_supported": ["openid"],
        }

    def keys(self) -> dict[str, Any]:
        key = RSAAlgorithm.to_jwk(signing_key(self.key_id).public_key(), as_dict=True)
        public = {name: key[name] for name in ("kty", "n", "e")}
        return {"keys": [{**public, "kid": self.key_id, "alg": "RS256", "use": "sig"}]}

    def sign(self, job: Job, audience: str | None, /, **overrides: Any) -> str:
        now = int(time.time())
        claims = {
            **_identity(job),
            "iss": self.url,
            "aud": audience or f"{self.site.url}/{job.run.repo.owner.login}",
            "jti": str(uuid.uuid4()),
            "iat": now,
            "nbf": now - LIFETIME_SECONDS,
            "exp": now + LIFETIME_SECONDS,
            **overrides,
        }
        present = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(present, signing_key(self.key_id), "RS256", headers={"kid": self.key_id})


def _identity(job: Job) -> dict[str, str]:
    """Every one of these claims is a string, ids included."""
    run = job.run
    repo, owner, cause = run.repo, run.repo.owner, run.cause
    context = "pull_request" if cause.pull else f"ref:{cause.ref}"
    claims = {
        "sub": f"repo:{owner.login}@{owner.id}/{repo.name}@{repo.id}:{context}",
        "repository": repo.full_name,
        "repository_id": repo.id,
        "repository_owner": owner.login,
        "repository_owner_id": owner.id,
        "run_id": run.id,
        "run_number": run.number,
        "run_attempt": job.attempt,
        "check_run_id": job.id,
        "actor": cause.actor,
        "actor_id": job.site.user(cause.actor).id,
        "event_name": cause.event,
        "ref": cause.ref,
        "ref_type": "branch",
        "sha": cause.sha,
        "workflow": run.workflow.title,
        **dict.fromkeys(("workflow_ref", "job_workflow_ref"), run.workflow_ref),
        **dict.fromkeys(("workflow_sha", "job_workflow_sha"), cause.sha),
        "runner_environment": "github-hosted",
    }
    return {name: str(value) for name, value in claims.items()}
