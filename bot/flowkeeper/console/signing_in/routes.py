"""The routes of signing in, of personal tokens, and of who is asking."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from flowkeeper.console.signing_in import entrance, tokens
from flowkeeper.console.visit import Visitor
from flowkeeper.store.passes import Kind

public, pages, api = entrance.router, tokens.router, APIRouter()


class Me(BaseModel):
    id: int = Field(description="GitHub's id of the account.")
    login: str
    via: Kind
    repositories: list[str] = Field(description="Where they have write access, each as `owner/name`.")


@api.get("/me")
def me(visit: Visitor) -> Me:
    """Who is asking, and which repositories they see."""
    viewer, names = visit.viewer, [place.name for place in visit.places()]
    return Me(id=viewer.id, login=viewer.login, via=viewer.via, repositories=names)
