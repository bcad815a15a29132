"""Nobody chose a dev container's image for us, so a run that can't begin in it does without."""

from flowkeeper.definitions.images import devcontainer_not_used
from flowkeeper.engine.jobs import AgentWork, CommandWork, SuiteWork
from flowkeeper.engine.proof.evidence import Evidence
from flowkeeper.engine.protocol import JobError
from flowkeeper.engine.run import Run
from flowkeeper.engine.toolchain import Image
from flowkeeper.message import Message, joined

MAY_BE_THE_IMAGES = ("sandbox", "toolchain", "setup")
InSandbox = AgentWork | CommandWork | SuiteWork


def leave(run: Run, problem: JobError) -> bool:
    """Whether the run now takes its step again, on the machine's own system."""
    toolchain = run.spec.toolchain
    if not (toolchain.image and toolchain.image.devcontainer):
        return False
    if problem.cause not in MAY_BE_THE_IMAGES or problem.is_of_service_image or not _has_only_begun(run):
        return False
    run.left_devcontainer = [devcontainer_not_used(toolchain.image.devcontainer, problem.message)]
    run.left_image = toolchain.image
    run.spec = run.spec.model_copy(update={"toolchain": toolchain.model_copy(update={"image": None})})
    run.evidence, run.versions_used = Evidence(), []
    run.jobs = {key: job for key, job in run.jobs.items() if not isinstance(job.work, InSandbox)}
    return True


def image_at_fault(run: Run) -> Image | None:
    """The one that it left, once it has got further without. A fork's code may have been the cause."""
    return None if _has_only_begun(run) or run.spec.subject.kind == "fork" else run.left_image


def _has_only_begun(run: Run) -> bool:
    """Once anything has been built on a result from the image, the run has to stay there."""
    found = run.evidence
    has_results = found.reports or found.checks or found.measured
    has_answers = run.spend or run.setup or any(state.source for state in run.stages.values())
    return not has_answers and not (run.current and has_results)


def with_way_out(run: Run, problem: JobError) -> JobError:
    """For a failure that comes too late to leave the image."""
    image = run.spec.toolchain.image
    may_be_cause = problem.cause in (*MAY_BE_THE_IMAGES, "agent") and not problem.is_of_service_image
    if not (image and image.devcontainer and run.current and may_be_cause):
        return problem
    way_out = Message(
        "The image `{image}` comes from `{file}`. To use the machine's own system instead, put `image: none`"
        " in .github/flowkeeper.yml.",
        image.name,
        image.devcontainer,
    )
    return problem.model_copy(update={"message": joined(problem.message, way_out)})
