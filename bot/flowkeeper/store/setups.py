"""The commands that agents have worked out for each repository, and the setups that failed."""

import time

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from flowkeeper.engine.agent_setup import SetupResult
from flowkeeper.engine.spec import RunSpec
from flowkeeper.store.tables import setups

# Branches may differ in their manifests.
KEPT_PER_REPOSITORY = 20


def get(connection: Connection, spec: RunSpec, digest: str = "", seconds: float = 0) -> SetupResult | None:
    """With `seconds`, only if it is no older."""
    since = time.time() - seconds if seconds else 0
    query = select(setups.c.record).filter_by(**_key(spec, digest)).where(setups.c.at > since)
    record = connection.scalar(query)
    return SetupResult.model_validate_json(record) if record else None


def forget(connection: Connection, spec: RunSpec, digest: str = "") -> None:
    connection.execute(delete(setups).filter_by(**_key(spec, digest)))


def save(connection: Connection, spec: RunSpec, result: SetupResult, digest: str = "") -> None:
    key = _key(spec, digest)
    forget(connection, spec, digest)
    connection.execute(insert(setups).values(**key, at=time.time(), record=result.model_dump_json()))
    here: ColumnElement[bool] = setups.c.repository == key["repository"]
    newest = select(setups.c.manifests).where(here).order_by(setups.c.at.desc()).limit(KEPT_PER_REPOSITORY)
    connection.execute(delete(setups).where(here, setups.c.manifests.not_in(newest)))


def _key(spec: RunSpec, digest: str) -> dict[str, str]:
    """With no digest, that of the agent's search."""
    if not digest:
        assert spec.setup_search
        digest = spec.setup_search.manifests
    return {"repository": str(spec.subject.repository_id or spec.subject.repository), "manifests": digest}
