"""The runs that the filters ask for, for the page and for the API."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection

from flowkeeper.console.board import activity
from flowkeeper.console.board.filters import Filters, cursor
from flowkeeper.console.board.teams import teams_of
from flowkeeper.console.context import RequestContext
from flowkeeper.engine.protocol import Usage
from flowkeeper.engine.run import Run
from flowkeeper.github.teams import Membership
from flowkeeper.publish.status import proof_verdict, stage_status
from flowkeeper.runs.summary import RunCounts, RunList, RunSummary, StageSummary
from flowkeeper.store import board, claims
from flowkeeper.store.board import Key, RunVersion, Search, View
from flowkeeper.store.claims import MAX_DETAIL, StoredClaim
from flowkeeper.store.database import snapshot
from flowkeeper.store.runs import awaited_by, phase_of
from flowkeeper.text.secrets import redact

COUNTED: tuple[View, ...] = ("mine", "waiting", "running", "queued", "finished", "failed")
OVERVIEW: tuple[View, ...] = ("waiting", "running", "queued", "finished")
ROWS_IN_OVERVIEW = 6


@dataclass(frozen=True)
class Found:
    """All that a list depends on. Finding it reads no run's state, so a live page can ask often."""

    ids: list[str]
    run_versions: dict[str, RunVersion]
    places: dict[str, int | None]
    counts: RunCounts
    next: str | None
    teams: Membership


def stamp(context: RequestContext, filters: Filters) -> Found:
    teams = teams_of(context)
    with snapshot(context.bot.database) as connection:
        return _find(connection, context, filters, teams, grouped=True)


def listing(context: RequestContext, filters: Filters, *, grouped: bool = False) -> RunList:
    """With `grouped` and no state asked for, it has the first few of each phase."""
    teams = teams_of(context)
    with snapshot(context.bot.database) as connection:
        found = _find(connection, context, filters, teams, grouped=grouped)
        runs = sorted(board.load(connection, found.ids), key=lambda run: found.ids.index(run.id))
        claimed = claims.under_way(connection, runs)
    rows = [
        _summary(context, run, found.run_versions[run.id], found.places[run.id], claimed[run.id], teams.teams)
        for run in runs
    ]
    return RunList(runs=rows, counts=found.counts, next=found.next, unchecked_teams=teams.unreadable)


def _find(
    connection: Connection, context: RequestContext, filters: Filters, teams: Membership, *, grouped: bool
) -> Found:
    repositories = [repo.id for repo in context.repos(filters.repository)]
    number, after = filters.read(context)
    login, places = context.viewer.login.lower(), context.bot.stage_queue.places()
    search = Search(connection, repositories, login, teams.teams, filters.flow, number, places)
    counts = {view: search.count(view) for view in COUNTED}

    def keys_of(view: View, most: int, after: Key | None = None) -> list[Key]:
        return search.queue(most, after) if view == "queued" else search.newest(view, most, after)

    if grouped and filters.view == "all":
        keys = [key for view in OVERVIEW if counts[view] for key in keys_of(view, ROWS_IN_OVERVIEW)]
        following = None
    else:
        keys = keys_of(filters.view, filters.limit + 1, after)
        keys, following = keys[: filters.limit], cursor(keys[-2]) if len(keys) > filters.limit else None
    ids = [key.id for key in keys]
    run_versions, own_places = board.run_versions(connection, ids), {each: places.get(each) for each in ids}
    return Found(ids, run_versions, own_places, RunCounts.model_validate(counts), following, teams)


def _summary(
    context: RequestContext,
    run: Run,
    run_version: RunVersion,
    place: int | None,
    claimed: Sequence[StoredClaim],
    teams: Sequence[str],
) -> RunSummary:
    renderer, secrets, subject = context.renderer, context.bot.known_secrets, run.spec.subject
    phase, awaited, login = phase_of(run, place), awaited_by(run), context.viewer.login.lower()
    place = place if phase == "queued" else None
    unreported = (each.usage for each in claimed if each.job not in run.spend)
    detail = redact(activity.detail(renderer, run, claimed), secrets)
    return RunSummary(
        id=run.id,
        url=f"{context.bot.settings.base_url}/runs/{run.id}",
        title=redact(subject.title, secrets),
        repository=context.repo_of(run).name,
        number=subject.number,
        pull=run.branch.pull,
        flow=run.spec.flow.name,
        phase=phase,
        status=run.status,
        ending=run.ending,
        stages=[
            StageSummary(id=stage.id, title=renderer.title_of(stage), status=stage_status(run, stage))
            for stage in run.plan.stages
        ],
        doing=activity.headline(renderer, run, place, claimed, merged=run_version.merged),
        detail=detail.strip().partition("\n")[0][:MAX_DETAIL],
        waits_for=[name for name, kind in awaited.items() if kind != "approved"],
        waits_for_me=awaited.get(login) != "approved" and not awaited.keys().isdisjoint([login, *teams]),
        place=place,
        proof=proof_verdict(run),
        merged=run_version.merged,
        usage=run.usage + sum(unreported, Usage()),
        started_by=run.spec.starter,
        started_at=run.spec.started_at,
        updated_at=datetime.fromtimestamp(max(run_version.updated_at, run_version.claimed_at or 0), UTC),
    )
