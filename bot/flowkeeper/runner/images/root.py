"""Makes a job's image the root of its sandboxes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from flowkeeper.message import Message
from flowkeeper.runner.context import JobContext
from flowkeeper.runner.images.errors import ImageError
from flowkeeper.sandbox.bubblewrap import HOME
from flowkeeper.sandbox.image_root import (
    BASH,
    LENT,
    LENT_BASH,
    ImageRoot,
    find_in,
    free_in,
    host_variables,
    own_variables,
)
from flowkeeper.sandbox.launch import UV
from flowkeeper.sandbox.lent_programs import LentPrograms

NEEDED = ["/bin/sh", "/usr/bin/env"]


@contextmanager
def in_image(job: JobContext) -> Iterator[JobContext]:
    """The job as it is, if it has no image. Raises ImageError."""
    image, view = job.spec.toolchain.image, job.launcher.view
    if image is None:
        yield job
        return
    job.heartbeat.announce(f"preparing the image {image.name}")
    with job.images.use(image, job.folder, job.watch) as unpacked:
        # However long the pull took, setup has all its time.
        job.watch.allow(job.spec.seconds)
        job.heartbeat.announce("preparing the workspace")
        if lacking := [path for path in NEEDED if not find_in(unpacked.root, path)]:
            message = Message(
                "The image `{image}` has no {programs}, so commands can't run in it. Use an image that has"
                " a shell.",
                image.name,
                ", ".join(lacking),
            )
            raise ImageError(message)
        lent = LentPrograms(view, job.folder / "lent")
        if job.spec.kind == "agent" and (preset := job.spec.agent_config.preset):
            lent.add_agent(preset["program"])
        own = own_variables(unpacked.config.variables, HOME)
        kept = free_in(unpacked.root, view.operator_paths)
        added = [part for part in view.env["PATH"].split(":") if any(map(Path(part).is_relative_to, kept))]
        bash = BASH if find_in(unpacked.root, BASH) else LENT_BASH
        env = host_variables(view, own) | {
            # Our own scripts get the host's programs first, and the repository's commands the image's.
            "PATH": f"{LENT}/bin:{own['PATH']}",
            "SHELL": bash,
            "FLOW_IMAGE": image.pinned,
            "FLOW_PYTHON": f"{LENT}/python",
            "FLOW_UV": lent.add_mounted("uv", UV.source, UV.target),
        }
        own["PATH"] = ":".join([own["PATH"], f"{LENT}/bin", *added])
        root = ImageRoot(image.name, unpacked.root, own, job.folder / "lent", lent.python, bash, kept)
        yield replace(job, launcher=job.launcher.with_root(root, env))
