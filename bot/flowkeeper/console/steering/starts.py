"""Starts a run, on an issue or pull request or on a new issue."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Response
from pydantic import ConfigDict, Field, field_validator

from flowkeeper.console.context import NamedRepo, RequestContext, SignedIn
from flowkeeper.console.errors import HttpError
from flowkeeper.console.steering.sending import Keyed, Outcome, Sent, new_key, send, typed
from flowkeeper.console.steering.subjects import number_in
from flowkeeper.console.viewer import WritableRepo
from flowkeeper.definitions.catalog import flows_in
from flowkeeper.definitions.flow import Flow
from flowkeeper.definitions.format import DefaultGate, Depth, Tier
from flowkeeper.definitions.names import NAME
from flowkeeper.git.program import GitError
from flowkeeper.github.client import GitHubError
from flowkeeper.intake.commands import Start
from flowkeeper.intake.console_requests import StartRequest
from flowkeeper.publish.wording import render
from flowkeeper.runs.refusals import CannotStart
from flowkeeper.runs.trigger import default_catalog
from flowkeeper.text.visible import visible_text

pages, api = APIRouter(), APIRouter()
# GitHub's own limit, and how much of a task stands in for a title.
MAX_TITLE, TITLE_FROM_TASK = 256, 80


class NewRun(Keyed):
    model_config = ConfigDict(extra="forbid")

    flow: str
    subject: int | str = Field(
        "", description="An issue's or pull request's number or link. Else a new issue."
    )
    title: str = Field("", description="For a new issue. Without it, the task's first line.")
    task: str = ""
    gates: DefaultGate = None
    speed: Tier | None = None
    base: str = Field("", max_length=255)
    size: str = Field("", max_length=64)
    depth: Depth | None = None
    rubric: bool = False
    retry_setup: bool = False
    dry_run: bool = False

    @field_validator("gates", "speed", "depth", mode="before")
    @classmethod
    def _in_any_case(cls, value: object) -> object:
        return (value.strip().lower() or None) if isinstance(value, str) else value


class StartForm(NewRun):
    flow: str = "task"
    repository: str = ""
    where: Literal["new", "existing"] = "new"
    # Empty when only the repository has been changed.
    action: Literal["", "start", "preview"] = ""


def _start(context: RequestContext, repo: WritableRepo, asked: NewRun) -> Sent:
    flow, task, subject = asked.flow.strip().lower(), typed(context, asked.task), str(asked.subject).strip()
    if not NAME.fullmatch(flow):
        raise HttpError(422, context.t("Choose one of the repository's flows."))
    number = number_in(context, repo, subject) if subject else 0
    title = "" if number else " ".join(visible_text(typed(context, asked.title)).split()) or _first_line(task)
    if not (number or title or asked.dry_run):
        raise HttpError(422, context.t("A new issue needs a title or a task."))
    if len(title) > MAX_TITLE:
        raise HttpError(422, context.t("A title is at most {limit} characters. Shorten it.", limit=MAX_TITLE))
    command = Start(
        flow=flow,
        task=task,
        base=asked.base.strip() or None,
        size=asked.size.strip().lower() or None,
        **asked.model_dump(include={"gates", "speed", "depth", "rubric", "retry_setup", "dry_run"}),
    )
    return send(context, repo, StartRequest(command=command, number=number, title=title), asked.key)


def _first_line(task: str) -> str:
    """That a reader sees: a pasted template begins with a comment, and GitHub refuses an empty title."""
    line = " ".join(visible_text(task).lstrip("# \n").partition("\n")[0].split())
    return line if len(line) <= TITLE_FROM_TASK else line[:TITLE_FROM_TASK].rsplit(" ", 1)[0] + "…"


@api.post("/repositories/{owner}/{name}/runs")
def start_run(context: SignedIn, repo: NamedRepo, asked: NewRun, response: Response) -> Outcome:
    """Starts a flow, or with `dry_run` says what it would do."""
    return _start(context, repo, asked).for_api(response)


@pages.get("/runs/new")
def empty_form(context: SignedIn, repository: str = "", flow: str = "task", subject: str = "") -> Response:
    form = StartForm(
        repository=repository, flow=flow, subject=subject, where="existing" if subject else "new"
    )
    return _form(context, form)


async def _named_repo(context: SignedIn) -> WritableRepo:
    return context.repo(str((await context.request.form()).get("repository", "")))


@pages.post("/runs/new")
def submit_form(
    context: SignedIn, repo: Annotated[WritableRepo, Depends(_named_repo)], form: Annotated[StartForm, Form()]
) -> Response:
    if not form.action:
        return _form(context, form)
    # The form sends the field that it hides too. An empty number must not pass for a new issue.
    subject = "" if form.where == "new" else str(form.subject).strip() or "#"
    try:
        asked = form.model_copy(update={"subject": subject, "dry_run": form.action == "preview"})
        return _start(context, repo, asked).for_browser()
    except HttpError as error:
        return _form(context, form, error.status, problem=str(error))


def form_after(context: RequestContext, sent: Sent) -> Response:
    """As it was sent, with the refusal or the answer to its dry run."""
    request = StartRequest.model_validate(sent.stored.order)
    form = StartForm(
        repository=context.viewer.repos[sent.stored.repository_id].name,
        where="existing" if request.number else "new",
        subject=request.number or "",
        title="" if request.title == _first_line(request.command.task) else request.title,
        **{name: value for name, value in vars(request.command).items() if value is not None},
    )
    if sent.stored.state == "previewed":
        return _form(context, form, preview=sent.message)
    return _form(context, form, problem=sent.message)


def _form(
    context: RequestContext, form: StartForm, status: int = 200, problem: str = "", preview: str = ""
) -> Response:
    repo = next(iter(context.repos(form.repository)), None)
    flows: dict[str, Flow | str] = {}
    try:
        flows = _flows_of(context, repo) if repo else {}
    except CannotStart as refusal:
        problem = problem or render("replies", refusal.reply, *refusal.values, language=context.language)
    except (GitHubError, GitError) as error:
        problem = problem or context.t("The repository's flows could not be read: {cause}", cause=str(error))
    sizes = {size: size for flow in flows.values() if isinstance(flow, Flow) for size in flow.sizes}
    shown = {"form": form, "key": new_key(), "flows": flows, "problem": problem, "preview": preview}
    return context.page("steering/start.html", status, repos=context.repos(), repo=repo, sizes=sizes, **shown)


def _flows_of(context: RequestContext, repo: WritableRepo) -> dict[str, Flow | str]:
    github = context.github(repo)
    catalog = default_catalog(context.bot.remote(github), github.info().default_branch)[0]
    return flows_in(catalog, context.bot.settings.runs_flow)
