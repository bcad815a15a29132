"""Makes a job's image the root of its sandboxes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from flowkeeper.engine.toolchain import Image
from flowkeeper.message import Message
from flowkeeper.runner.context import JobContext
from flowkeeper.runner.images.cache import Unpacked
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
from flowkeeper.sandbox.launch import UV, Launcher
from flowkeeper.sandbox.lent_programs import LentPrograms

NEEDED = ["/bin/sh", "/usr/bin/env"]


@contextmanager
def in_image(job: JobContext) -> Iterator[JobContext]:
    """The job as it is, if it has no image. Raises ImageError."""
    spec, image = job.spec, job.spec.toolchain.image
    if image is None:
        yield job
        return
    job.heartbeat.announce(f"preparing the image {image.name}")
    with job.images.use(image, job.folder, job.watch) as unpacked:
        # However long the pull took, setup has all its time.
        job.watch.allow(spec.seconds)
        job.heartbeat.announce("preparing the workspace")
        preset = spec.agent_config.preset if spec.kind == "agent" else None
        agent = preset["program"] if preset else ""
        has_setup = bool(spec.toolchain.setup) or any(each.setup for each in spec.toolchain.suites)
        launcher = launcher_in(job.launcher, image, unpacked, job.folder / "lent", agent, has_setup=has_setup)
        yield replace(job, launcher=launcher)


def launcher_in(
    host: Launcher,
    image: Image,
    unpacked: Unpacked,
    folder: Path,
    agent: str = "",
    *,
    has_setup: bool = False,
) -> Launcher:
    """Fills `folder`, which must outlast its sandboxes. `agent` is a vendor's program. Raises ImageError."""
    view, files = host.view, unpacked.root
    if lacking := [path for path in NEEDED if not find_in(files, path)]:
        message = Message(
            "The image `{image}` has no {programs}, so commands can't run in it. Use an image that has"
            " a shell.",
            image.name,
            ", ".join(lacking),
        )
        raise ImageError(message)
    lent = LentPrograms(view, folder)
    if agent:
        lent.add_agent(agent)
    own = own_variables(unpacked.config.variables, HOME, has_setup=has_setup)
    kept = free_in(files, view.operator_paths)
    added = [part for part in view.env["PATH"].split(":") if any(map(Path(part).is_relative_to, kept))]
    bash = BASH if find_in(files, BASH) else LENT_BASH
    if bash == LENT_BASH and "LC_ALL" in own:
        # The host's bash would warn in every command's output that it lacks that locale.
        own["LANG"] = own.pop("LC_ALL")
    env = host_variables(view, own) | {
        # Our own scripts get the host's programs first, and the repository's commands the image's.
        "PATH": f"{LENT}/bin:{own['PATH']}",
        "SHELL": bash,
        "FLOW_IMAGE": image.pinned,
        "FLOW_PYTHON": f"{LENT}/python",
        "FLOW_UV": lent.add_mounted("uv", UV.source, UV.target),
    }
    own["PATH"] = ":".join([own["PATH"], f"{LENT}/bin", *added])
    return host.with_root(ImageRoot(image.name, files, own, folder, lent.python, bash, kept), env)
