"""Makes a run's spec from the event that started the job."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from flowkeeper.action.inputs import BadStep, FlowInputs
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.spec import Passage, RunSpec, Subject
from flowkeeper.github.models import Authored, Identified, Issue, Pull, RepositoryInfo, User
from flowkeeper.github.repo import Repo
from flowkeeper.intake.commands import Start
from flowkeeper.intake.deliveries import Payload
from flowkeeper.publish.wording import render
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.remotes.remote import is_our_branch
from flowkeeper.runs import preflight
from flowkeeper.runs.refusals import CannotStart
from flowkeeper.runs.spec import Request, make_spec
from flowkeeper.runs.start import Starter
from flowkeeper.settings import Settings

# Whoever caused the event may be a stranger. No account has this name, so it lends nobody its trust.
WORKFLOW = "the workflow"


class WorkflowEvent(BaseModel):
    issue: Issue | None = None
    pull_request: Pull | None = None
    comment: Authored | None = None
    review: Authored | None = None
    discussion: Authored | None = None

    @property
    def subject(self) -> Issue | None:
        return self.pull_request or self.issue


def read_event(environ: Mapping[str, str]) -> WorkflowEvent:
    try:
        return WorkflowEvent.model_validate_json(Path(environ["GITHUB_EVENT_PATH"]).read_bytes())
    except (OSError, ValidationError):
        raise BadStep("The file at GITHUB_EVENT_PATH doesn't hold one of GitHub's events.") from None


def prepare(
    settings: Settings, remote: GitHubRemote, wanted: FlowInputs, event: WorkflowEvent, ref: str
) -> tuple[RunSpec, str | None]:
    """The spec, and the pull request's branch if the run works on that."""
    # A schedule's event doesn't describe the repository.
    repository = RepositoryInfo.model_validate(remote.repo.send("GET", ""))
    payload = Payload(
        action="", repository=repository, installation=Identified(id=0), sender=User(login=WORKFLOW)
    )
    starter = Starter(settings, remote, payload, datetime.now(UTC))
    if event.subject:
        options = wanted.options.model_dump(include={"gates", "speed", "size", "depth", "rubric"})
        spec, branch = starter.prepare(event.subject, Start(wanted.flow, wanted.task, **options), None)
    else:
        spec, branch = _on_ref(starter, wanted, ref), None
    if spec.is_confidential:
        raise too_public(spec)
    if Plan(spec).naming("ci"):
        raise BadStep(f"`{wanted.flow}` waits for the repository's CI, which needs a Flowkeeper server.")
    if not spec.task and Plan(spec).needs_task:
        raise BadStep("This event has no issue or pull request to take the task from. Give `task`.")
    task = spec.task
    if wanted.task and not _only_writers_spoke(remote.repo, event):
        task = [
            each.model_copy(update={"trusted": False}) if each.source == "command" else each for each in task
        ]
    return spec.model_copy(update={"single_job": True, "task": task}), branch


def too_public(spec: RunSpec) -> BadStep:
    return BadStep(render("step", "confidential", spec.flow.name, language=spec.config.language))


def _only_writers_spoke(repo: Repo, event: WorkflowEvent) -> bool:
    """A workflow may have put any of these texts into `task`."""
    return all(repo.can_write(said.user) for said in (event.comment, event.review, event.discussion) if said)


def _on_ref(starter: Starter, wanted: FlowInputs, ref: str) -> RunSpec:
    remote, repository = starter.remote, starter.payload.repository
    catalog, default_head = starter.catalog()
    head = remote.repository.fetch(remote.git_remote(), ref)
    if head is None:
        raise CannotStart("no_branch", ref)
    subject = Subject(
        kind="issue",
        repository=repository.full_name,
        repository_id=repository.id,
        title=(wanted.task or wanted.flow).splitlines()[0][:120],
        target=ref.removeprefix("refs/heads/")
        if ref.startswith("refs/heads/")
        else repository.default_branch,
        default_branch=repository.default_branch,
        private=repository.private,
    )
    is_agents = is_our_branch(ref.removeprefix("refs/heads/"), catalog.config)
    origin = (remote.repository.merge_base(default_head, head) or default_head) if is_agents else head
    task = [Passage(source="command", author=WORKFLOW, text=wanted.task, trusted=True)] if wanted.task else []
    request = Request(
        wanted.flow, wanted.options, subject, WORKFLOW, starter.at, task, origin, head, against=default_head
    )
    return preflight.cleared(remote, make_spec(starter.settings, remote.repository, catalog, request))
