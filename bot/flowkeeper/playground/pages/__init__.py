"""The playground's web pages."""

from starlette.responses import PlainTextResponse
from starlette.routing import BaseRoute, Route

from flowkeeper.playground.github import Playground


def page_routes(hub: Playground) -> list[BaseRoute]:
    return [Route("/", lambda _: PlainTextResponse("\n".join(hub.repos)))]
