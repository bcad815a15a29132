"""The commands that agents have worked out for each repository, and their failures to."""

import time

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from flowkeeper.engine.agent_setup import SetupResult
from flowkeeper.engine.spec import RunSpec
from flowkeeper.store.tables import setups

# Branches may differ in their manifests.
KEPT_PER_REPOSITORY = 20


def get(connection: Connection, spec: RunSpec) -> SetupResult | None:
    record = connection.scalar(select(setups.c.record).filter_by(**_key(spec)))
    return SetupResult.model_validate_json(record) if record else None


def forget(connection: Connection, spec: RunSpec) -> None:
    connection.execute(delete(setups).filter_by(**_key(spec)))


def save(connection: Connection, spec: RunSpec, result: SetupResult) -> None:
    key = _key(spec)
    forget(connection, spec)
    connection.execute(insert(setups).values(**key, at=time.time(), record=result.model_dump_json()))
    here: ColumnElement[bool] = setups.c.repository == key["repository"]
    newest = select(setups.c.manifests).where(here).order_by(setups.c.at.desc()).limit(KEPT_PER_REPOSITORY)
    connection.execute(delete(setups).where(here, setups.c.manifests.not_in(newest)))


def _key(spec: RunSpec) -> dict[str, str]:
    assert spec.setup_search
    repository = str(spec.subject.repository_id or spec.subject.repository)
    return {"repository": repository, "manifests": spec.setup_search.manifests}
