"""Pages in the viewer's language and theme."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from fastapi import Request
from fastapi.responses import HTMLResponse, Response
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from flowkeeper.console.formats import Formats
from flowkeeper.definitions.flow import Stage
from flowkeeper.definitions.format import Language
from flowkeeper.engine.gates.notes import will_be_read
from flowkeeper.engine.stages.budget import is_at_cap
from flowkeeper.publish.filters import Worded
from flowkeeper.publish.i18n import install_gettext, phrases
from flowkeeper.text.html import redacted_html
from flowkeeper.text.secrets import redact

FOLDER = Path(__file__).parent
Theme = Literal["auto", "light", "dark"]
_THEMES: dict[str, Theme] = {"light": "light", "dark": "dark"}


@dataclass(frozen=True)
class Renderer:
    request: Request
    language: Language
    theme: Theme

    @property
    def here(self) -> str:
        """The address to come back to. A form's answer has none of its own, so it is the form's."""
        if self.request.method != "GET":
            return came_from(self.request)
        url = self.request.url
        return url.path + (f"?{url.query}" if url.query else "")

    def t(self, english: str, /, **values: object) -> str:
        return phrases(self.language, "console").t(english, **values)

    def translated(self, text: str) -> str:
        return phrases(self.language).translated(text)

    def title_of(self, stage: Stage) -> str:
        return Worded(phrases(self.language)).title_of(stage)

    def html(self, template: str, /, **context: object) -> str:
        """A whole page, or a part of one for a stream."""
        bot = self.request.app.state.bot
        shared = {
            "renderer": self,
            "viewer": None,
            "secrets": bot.known_secrets,
            "github": bot.settings.github_url,
        }
        return _environment(self.language).get_template(template).render(shared | context)

    def page(self, template: str, status: int = 200, /, **context: object) -> Response:
        return HTMLResponse(self.html(template, **context), status)


def renderer_for(request: Request) -> Renderer:
    wanted = request.cookies.get("language") or request.headers.get("accept-language", "")
    language: Language = "ar" if wanted.lower().startswith("ar") else "en"
    return Renderer(request, language, _THEMES.get(request.cookies.get("theme", ""), "auto"))


def own_path(wanted: str) -> str:
    """Where to go next, unless a browser would take that for another site."""
    is_own = wanted.startswith("/") and wanted[1:2] not in ("/", "\\") and wanted.isprintable()
    return wanted if is_own else "/"


def came_from(request: Request, otherwise: str = "/") -> str:
    """The path and query of the page that sent the request, if the browser says."""
    try:
        page = urlsplit(request.headers.get("referer", otherwise))
    except ValueError:
        return otherwise
    return own_path(page._replace(scheme="", netloc="").geturl())


@cache
def _static(name: str) -> str:
    """The address changes with the file, so a browser may keep it."""
    return f"/static/{name}?v={sha256((FOLDER / 'static' / name).read_bytes()).hexdigest()[:8]}"


@pass_context
def _redacted(context: Context, text: str) -> str:
    secrets: Sequence[str] = context["secrets"]
    return redact(text, secrets)


@pass_context
def _markdown(context: Context, text: str) -> Markup:
    return Markup(redacted_html(text, context["secrets"]))


@cache
def _environment(language: Language) -> Environment:
    environment = Environment(
        loader=PackageLoader("flowkeeper.console"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    formats = Formats(phrases(language, "console"))
    install_gettext(environment, formats.t, formats.ngettext)
    environment.filters.update(
        dollars=formats.dollars,
        cost=formats.cost,
        count=formats.count,
        duration=formats.duration,
        moment=formats.moment,
        translated=phrases(language).translated,
        markdown=_markdown,
        redacted=_redacted,
    )
    environment.globals.update(static=_static, is_at_cap=is_at_cap, will_be_read=will_be_read)
    return environment
