"""The list of a repository's flows and roles, and their editor."""

from typing import Literal

from fastapi import APIRouter
from fastapi.responses import Response
from pydantic import BaseModel

from flowkeeper.console.editor.edits import Edit, Editing, Saving
from flowkeeper.console.editor.saving import save, usual_title
from flowkeeper.console.editor.shelf import ROOT, Definition, Definitions, Shelf, open_shelf
from flowkeeper.console.editor.starting import new_file
from flowkeeper.console.editor.workbench import turn
from flowkeeper.console.steering.access import NamedPlace
from flowkeeper.console.trouble import Trouble
from flowkeeper.console.viewer import Place
from flowkeeper.console.visit import Visit, Visitor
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
def list_flows(visit: Visitor, place: NamedPlace) -> Definitions:
    """A repository's flows and roles on its default branch, with the built-in ones."""
    return open_shelf(visit, place).listing()


@api.get("/flows/{owner}/{name}/text")
def read_flow(visit: Visitor, place: NamedPlace, file: str) -> DefinitionFile:
    """The text of one flow or role, by the `file` that the list gives."""
    shelf = open_shelf(visit, place)
    path = shelf.path(file)
    return DefinitionFile(text=redact(shelf.text(path), visit.bot.known_secrets), **dict(shelf.summary(path)))


@pages.get("/flows")
def flows_page(visit: Visitor, repository: str = "") -> Response:
    place = next(iter(visit.places(repository)), None)
    try:
        return _list_page(visit, place, list_flows(visit, place) if place else None)
    except Trouble as trouble:
        # The choice of another repository stays within reach.
        return _list_page(visit, place, None, trouble)


@pages.get("/flows/{owner}/{name}/new")
def new_page(
    visit: Visitor, place: NamedPlace, kind: Literal["flow", "role"], called: str = "", source: str = ""
) -> Response:
    shelf = open_shelf(visit, place)
    try:
        return _editor_page(shelf, *new_file(shelf, kind, called, source))
    except Trouble as trouble:
        return _list_page(visit, place, shelf.listing(), trouble)


@pages.get("/flows/{owner}/{name}/edit")
def edit_page(visit: Visitor, place: NamedPlace, file: str) -> Response:
    shelf = open_shelf(visit, place)
    path = shelf.path(file)
    return _editor_page(shelf, path, shelf.text(path))


@pages.post("/flows/{owner}/{name}/edit")
def edit(visit: Visitor, place: NamedPlace, editing: Editing) -> Turn:
    shelf = open_shelf(visit, place, editing.commit)
    view = turn(shelf, shelf.path(editing.file), editing.text, editing.edit)
    parts = {part: visit.look.html(f"editor/{part}.html", **view) for part in PARTS}
    return Turn.model_validate(view | {"parts": parts})


@pages.post("/flows/{owner}/{name}/save")
def open_pull_request(visit: Visitor, place: NamedPlace, saving: Saving) -> Response:
    pull = save(visit, place, saving)
    return visit.page("editor/saved.html", place=place, pull=pull)


def _list_page(
    visit: Visit, place: Place | None, listing: Definitions | None, trouble: Trouble | None = None
) -> Response:
    status = trouble.status if trouble else 200
    return visit.page(
        "editor/list.html", status, places=visit.places(), place=place, listing=listing, trouble=trouble
    )


def _editor_page(shelf: Shelf, path: str, text: str) -> Response:
    return shelf.visit.page(
        "editor/editor.html",
        place=shelf.place,
        commit=shelf.commit,
        file=path.removeprefix(ROOT),
        origin=shelf.origin(path) if shelf.content(path) is not None else "new",
        title=usual_title(shelf, path),
        roles=[each for each in shelf.listing().roles if not each.fault],
        **turn(shelf, path, text, Edit(stage=0)),
    )
