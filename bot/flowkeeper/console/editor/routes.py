"""The list of a repository's flows and roles, and their editor."""

from typing import Literal

from fastapi import APIRouter
from fastapi.responses import Response
from pydantic import BaseModel

from flowkeeper.console.context import NamedRepo, RequestContext, SignedIn
from flowkeeper.console.editor.edits import EarlierPull, Edit, Editing, Saving
from flowkeeper.console.editor.files import (
    ROOT,
    Definition,
    DefinitionFiles,
    Definitions,
    new_file,
    open_files,
)
from flowkeeper.console.editor.saving import save, usual_title
from flowkeeper.console.editor.session import turn, with_new_roles
from flowkeeper.console.errors import HttpError
from flowkeeper.console.rendering import own_path
from flowkeeper.console.viewer import WritableRepo
from flowkeeper.text.secrets import redact

pages, api = APIRouter(), APIRouter()
PARTS = ("canvas", "subject", "inspector", "findings", "said")


class DefinitionFile(Definition):
    text: str


class Turn(BaseModel):
    text: str
    selected: int | None
    parts: dict[str, str]


@api.get("/flows/{owner}/{name}")
def list_flows(context: SignedIn, repo: NamedRepo) -> Definitions:
    """A repository's flows and roles on its default branch, with the built-in ones."""
    return open_files(context, repo).listing()


@api.get("/flows/{owner}/{name}/text")
def read_flow(context: SignedIn, repo: NamedRepo, file: str) -> DefinitionFile:
    """The text of one flow or role, by the `file` that the list gives."""
    definition_files = open_files(context, repo)
    path = definition_files.path(file)
    return DefinitionFile(
        text=redact(definition_files.text(path), context.bot.known_secrets),
        **dict(definition_files.summary(path)),
    )


@pages.get("/flows")
def flows_page(context: SignedIn, repository: str = "") -> Response:
    repo = next(iter(context.repos(repository)), None)
    try:
        return _list_page(context, repo, list_flows(context, repo) if repo else None)
    except HttpError as error:
        # The choice of another repository stays within reach.
        return _list_page(context, repo, None, error)


@pages.get("/flows/{owner}/{name}/new")
def new_page(
    context: SignedIn,
    repo: NamedRepo,
    kind: Literal["flow", "role"],
    called: str = "",
    source: str = "",
    back: str = "",
) -> Response:
    """`back` is the editor of the flow that a new role is for."""
    definition_files = open_files(context, repo)
    try:
        path, text = new_file(definition_files, kind, called, source)
        return _editor_page(definition_files, path, text, back and own_path(back))
    except HttpError as error:
        return _list_page(context, repo, definition_files.listing(), error)


@pages.get("/flows/{owner}/{name}/edit")
def edit_page(context: SignedIn, repo: NamedRepo, file: str) -> Response:
    definition_files = open_files(context, repo)
    path = definition_files.path(file)
    return _editor_page(definition_files, path, definition_files.text(path))


@pages.post("/flows/{owner}/{name}/edit")
def edit(context: SignedIn, repo: NamedRepo, editing: Editing) -> Turn:
    definition_files = with_new_roles(open_files(context, repo, editing.commit), editing.roles)
    view = turn(definition_files, definition_files.path(editing.file), editing.text, editing.edit)
    parts = {part: context.renderer.html(f"editor/{part}.html", **view) for part in PARTS}
    if editing.roles:
        parts["chips"] = context.renderer.html("editor/chips.html", **_palette(definition_files))
    return Turn.model_validate(view | {"parts": parts})


@pages.post("/flows/{owner}/{name}/save")
def open_pull_request(context: SignedIn, repo: NamedRepo, saving: Saving) -> Response:
    pull, roles = save(context, repo, saving)
    return context.page("editor/saved.html", repo=repo, pull=pull, roles=roles, is_current=True)


@pages.post("/flows/{owner}/{name}/saved")
def earlier_pull_request(context: SignedIn, repo: NamedRepo, earlier: EarlierPull) -> Response:
    """What has become of it since the editor opened it."""
    pull = context.github(repo).pull(earlier.number)
    return context.page("editor/saved.html", repo=repo, pull=pull, roles=[], is_current=earlier.is_current)


def _list_page(
    context: RequestContext,
    repo: WritableRepo | None,
    listing: Definitions | None,
    error: HttpError | None = None,
) -> Response:
    status = error.status if error else 200
    return context.page(
        "editor/list.html", status, repos=context.repos(), repo=repo, listing=listing, error=error
    )


def _palette(definition_files: DefinitionFiles) -> dict[str, object]:
    drafts = [path.removeprefix(ROOT) for path in definition_files.new_roles]
    return {"roles": definition_files.usable_roles(), "drafts": drafts}


def _editor_page(definition_files: DefinitionFiles, path: str, text: str, back: str = "") -> Response:
    content = definition_files.content(path)
    return definition_files.context.page(
        "editor/editor.html",
        repo=definition_files.repo,
        commit=definition_files.commit,
        file=path.removeprefix(ROOT),
        origin=definition_files.origin(path) if content is not None else "new",
        is_utf8=content is None or content.decode(errors="replace").encode() == content,
        back=back,
        title=usual_title(definition_files, path),
        **_palette(definition_files),
        **turn(definition_files, path, text, Edit(stage=0)),
    )
