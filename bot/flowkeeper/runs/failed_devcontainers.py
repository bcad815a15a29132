"""Spares later runs a dev container's image in which one could not begin."""

import hashlib

from sqlalchemy import Connection

from flowkeeper.engine.agent_setup import SetupResult
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import RunSpec
from flowkeeper.engine.stages.devcontainer import image_at_fault
from flowkeeper.engine.toolchain import Image
from flowkeeper.message import Message, joined
from flowkeeper.store import setups

# The cause may have been an outage of its registry.
KEPT_SECONDS = 24 * 3600
TRIED_AGAIN = Message("The image is tried again after a day, or with `--retry-setup`.")


def remember(connection: Connection, before: Run, after: Run) -> None:
    if (image := image_at_fault(after)) and not image_at_fault(before):
        result = SetupResult(run=after.id, failure=joined(*after.left_devcontainer, TRIED_AGAIN))
        setups.save(connection, after.spec, result, _key(after.spec, image))


def forget(connection: Connection, spec: RunSpec) -> None:
    if image := spec.toolchain.image:
        setups.forget(connection, spec, _key(spec, image))


def without_failed_image(connection: Connection, spec: RunSpec) -> RunSpec:
    image = spec.toolchain.image
    if not (image and (failed := setups.get(connection, spec, _key(spec, image), KEPT_SECONDS))):
        return spec
    toolchain = spec.toolchain.model_copy(update={"image": None})
    return spec.model_copy(update={"toolchain": toolchain, "warnings": [failed.failure, *spec.warnings]})


def _key(spec: RunSpec, image: Image) -> str:
    """Configured commands may read any file."""
    inputs = spec.setup_search.manifests if spec.setup_search else spec.origin
    return hashlib.sha256(f"{image.pinned} {inputs} {spec.config.model_dump_json()}".encode()).hexdigest()
