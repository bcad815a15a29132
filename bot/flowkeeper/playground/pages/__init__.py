"""The playground's web pages. Whoever opens them acts as `maintainer`."""

from pathlib import Path

from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from flowkeeper.playground.github import Playground
from flowkeeper.playground.pages import authorizing, history, registration, repository
from flowkeeper.playground.pages.call import route


def page_routes(hub: Playground) -> list[BaseRoute]:
    static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    pages = *authorizing.PAGES, *registration.PAGES, *repository.PAGES, *history.PAGES
    return [static, *(route(hub, page) for page in pages)]
