"""Who holds each job, and what it has spent so far."""

import time

from sqlalchemy import Connection, func, insert, select, update

from flowkeeper.engine.protocol import Usage
from flowkeeper.store.tables import claims


def take(connection: Connection, run_id: str, job: str, installation: int) -> tuple[int, Usage]:
    """The new fence, and what earlier claims of the job spent before they died."""
    this = claims.c.run_id == run_id, claims.c.job == job
    earlier = connection.execute(select(claims).where(*this)).first()
    if earlier:
        connection.execute(update(claims).where(*this).values(fence=earlier.fence + 1))
        return earlier.fence + 1, Usage.model_validate_json(earlier.usage)
    row = {"run_id": run_id, "job": job, "fence": 1, "installation": installation}
    connection.execute(insert(claims).values(**row, **_spent(Usage())))
    return 1, Usage()


def renew(connection: Connection, run_id: str, job: str, fence: int, usage: Usage) -> bool:
    """False when a later claim has taken the job over."""
    held = claims.c.run_id == run_id, claims.c.job == job, claims.c.fence == fence
    return connection.execute(update(claims).where(*held).values(**_spent(usage))).rowcount == 1


def is_held(connection: Connection, run_id: str, job: str, fence: int) -> bool:
    latest = select(claims.c.fence).where(claims.c.run_id == run_id, claims.c.job == job)
    return bool(connection.scalar(latest) == fence)


def usage(connection: Connection, run_id: str, job: str) -> Usage:
    spent = select(claims.c.usage).where(claims.c.run_id == run_id, claims.c.job == job)
    return Usage.model_validate_json(connection.execute(spent).scalar_one())


def charge(connection: Connection, run_id: str, job: str, more: Usage) -> Usage:
    """For calls metered at the gateway, which count whoever holds the job by now. Returns the total."""
    total = usage(connection, run_id, job) + more
    connection.execute(
        update(claims).where(claims.c.run_id == run_id, claims.c.job == job).values(**_spent(total))
    )
    return total


def _spent(usage: Usage) -> dict[str, object]:
    return {"updated_at": time.time(), "usage": usage.model_dump_json(), "cost": usage.cost}


def cost_since(connection: Connection, installation: int, since: float) -> float:
    recent = claims.c.installation == installation, claims.c.updated_at >= since
    return float(connection.scalar(select(func.sum(claims.c.cost)).where(*recent)) or 0)
