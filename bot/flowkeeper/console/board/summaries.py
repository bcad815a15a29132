"""A run as one row of the board."""

from collections.abc import Sequence
from datetime import UTC, datetime

from flowkeeper.console.board import doing
from flowkeeper.console.context import RequestContext
from flowkeeper.engine.protocol import Usage
from flowkeeper.engine.run import Run
from flowkeeper.publish import status
from flowkeeper.publish.status import stage_status
from flowkeeper.runs.summary import RunSummary, StageSummary
from flowkeeper.store.board import RunVersion
from flowkeeper.store.claims import MAX_DETAIL, StoredClaim
from flowkeeper.store.runs import awaited_by, phase_of
from flowkeeper.text.secrets import redact


def summary(
    context: RequestContext,
    run: Run,
    run_version: RunVersion,
    place: int | None,
    claimed: Sequence[StoredClaim],
    teams: Sequence[str],
) -> RunSummary:
    look, secrets, subject = context.look, context.bot.known_secrets, run.spec.subject
    phase, awaited, login = phase_of(run, place), awaited_by(run), context.viewer.login.lower()
    place = place if phase == "queued" else None
    unreported = (each.usage for each in claimed if each.job not in run.spend)
    return RunSummary(
        id=run.id,
        url=f"{context.bot.settings.base_url}/runs/{run.id}",
        title=redact(subject.title, secrets),
        # The spec has the name from before any renaming.
        repository=context.viewer.places[subject.repository_id].name,
        number=subject.number,
        pull=run.branch.pull,
        flow=run.spec.flow.name,
        phase=phase,
        status=run.status,
        ending=run.ending,
        stages=[
            StageSummary(id=stage.id, title=doing.stage_title(look, stage), status=stage_status(run, stage))
            for stage in run.plan.stages
        ],
        doing=look.t("The change was merged")
        if run_version.merged
        else doing.doing(look, run, place, claimed),
        detail=redact(doing.detail(look, run, claimed), secrets).strip().partition("\n")[0][:MAX_DETAIL],
        waits_for=[name for name, kind in awaited.items() if kind != "approved"],
        waits_for_me=awaited.get(login) != "approved" and not awaited.keys().isdisjoint([login, *teams]),
        place=place,
        proof=status.proof_verdict(run),
        merged=run_version.merged,
        usage=run.usage + sum(unreported, Usage()),
        started_by=run.spec.starter,
        started_at=run.spec.started_at,
        updated_at=datetime.fromtimestamp(max(run_version.updated_at, run_version.claimed_at or 0), UTC),
    )
