"""What a stage's token may do at the model gateway."""

import hmac
from dataclasses import dataclass

from flowkeeper.engine.jobs import AgentWork
from flowkeeper.engine.protocol import AgentSpec, Route, Usage
from flowkeeper.engine.run import Run
from flowkeeper.jobs.claims import JobClaims
from flowkeeper.jobs.spec import spec_for
from flowkeeper.remote_runners.api import model_token
from flowkeeper.settings import Settings
from flowkeeper.store import dispatches, runs
from flowkeeper.store.database import Database
from flowkeeper.store.dispatches import HeldJob


@dataclass(frozen=True)
class StageGrant:
    job_claims: JobClaims
    run: Run
    held: HeldJob
    route: Route
    web_search: bool

    @property
    def job(self) -> str:
        return f"{self.run.id} {self.held.key}"

    def refusal(self) -> str | None:
        spent, allowed = self.job_claims.usage(self.run.id, self.held.key), self.held.allowed
        for limit in ("cost", "tokens", "calls"):
            if getattr(spent, limit) >= getattr(allowed, limit):
                return f"The stage has reached its limit on {limit}."
        if refusal := self.job_claims.daily_refusal(self.run):
            with self.job_claims.database.writing() as connection:
                dispatches.note_refusal(connection, self.run.id, self.held.key, refusal)
            return refusal.message
        return None

    def record(self, usage: Usage) -> None:
        self.job_claims.charge(self.run.id, self.held.key, self.route.model, usage)


def grant_for(settings: Settings, database: Database, job_claims: JobClaims, token: str) -> StageGrant | None:
    """None unless the token's job is running now."""
    with database.reading() as connection:
        dispatch = dispatches.get(connection, token.partition(".")[0])
        if dispatch is None or dispatch.held is None or dispatch.conclusion or dispatch.claimant:
            return None
        run, held = runs.require(connection, dispatch.run_id), dispatch.held
    job = run.jobs.get(held.key)
    if job is None or not isinstance(job.work, AgentWork):
        return None
    # Keys are never stored, so the routes are worked out again.
    spec = spec_for(settings, run.seen_by(job), job, job.work)
    assert isinstance(spec, AgentSpec)
    for number, route in enumerate(spec.agent_config.routes):
        if hmac.compare_digest(model_token(dispatch, held, number).encode(), token.encode()):
            return StageGrant(job_claims, run, held, route, spec.agent_config.web_search)
    return None
