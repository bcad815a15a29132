"""Puts a request in the inbox, and finds what became of it."""

import hashlib
import itertools
import secrets
import time
from dataclasses import dataclass
from datetime import UTC, datetime

from fastapi import Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field

from flowkeeper.console.context import RequestContext
from flowkeeper.console.errors import HttpError
from flowkeeper.console.rendering import came_from
from flowkeeper.console.viewer import WritableRepo
from flowkeeper.engine.notices import Notice
from flowkeeper.github.models import Identified, RepositoryInfo, User
from flowkeeper.handlers.console_requests import as_judged
from flowkeeper.intake.console_requests import ConsoleRequest, SteerRequest
from flowkeeper.intake.deliveries import Delivery, Payload
from flowkeeper.publish.wording import render
from flowkeeper.store import request_outcomes
from flowkeeper.store.request_outcomes import RequestOutcome, State
from flowkeeper.text.secrets import redact
from flowkeeper.text.structure import normalize

MAX_TEXT = 20_000
# After this long the answer is that the request is stored, and where to ask again.
WAIT_SECONDS = 15
POLL_SECONDS = 0.1
_FORBIDDING = ("token_", "not_a_writer", "not_a_starter", "not_served", "not-an-approver")


def new_key() -> str:
    return secrets.token_hex(8)


class Keyed(BaseModel):
    key: str = Field(
        default_factory=new_key, max_length=200, description="The same request with the same key acts once."
    )


class Outcome(BaseModel):
    id: str
    state: State
    run_id: str | None
    message: str = Field(description="In Markdown: the reason for a refusal, or the answer to a dry run.")


@dataclass(frozen=True)
class Sent:
    stored: RequestOutcome
    message: str

    @property
    def outcome(self) -> Outcome:
        stored = self.stored
        return Outcome(id=stored.id, state=stored.state, run_id=stored.run_id, message=self.message)

    def for_api(self, response: Response) -> Outcome:
        stored = self.stored
        if stored.state == "refused":
            cause = stored.notice.kind if stored.notice else stored.cause
            raise HttpError(403 if cause.startswith(_FORBIDDING) else 409, self.message)
        if stored.state == "pending":
            response.status_code, response.headers["location"] = 202, f"/api/orders/{stored.id}"
        return self.outcome

    def for_browser(self) -> Response:
        """Always a redirect, so that a reload sends nothing."""
        stored = self.stored
        if stored.state != "done":
            return RedirectResponse(f"/orders/{stored.id}", 303)
        # The form's `data-draft`, which static/form-drafts.js then deletes.
        drafts = {"steer": f"#sent=steer-{stored.run_id}", "start": f"#sent=start-{stored.repository_id}"}
        return RedirectResponse(f"/runs/{stored.run_id}{drafts.get(stored.order['kind'], '')}", 303)


def typed(context: RequestContext, text: str) -> str:
    """A person's words, as the same whatever their browser did to the line ends."""
    text = normalize(text).removeprefix("\ufeff").strip()
    if len(text) > MAX_TEXT:
        raise HttpError(
            422, context.t("The text is over {limit} characters. Shorten it.", limit=format(MAX_TEXT, ","))
        )
    return text


def send(context: RequestContext, repo: WritableRepo, request: ConsoleRequest, key: str) -> Sent:
    viewer, request = context.viewer, request.model_copy(update={"by_token": context.viewer.via == "token"})
    # A run's conversation moves to its pull request, which may open between a request and its repeat.
    asked = request.model_dump_json(exclude={"number"} if isinstance(request, SteerRequest) else None)
    request_id = _id_for(context, f"{viewer.id} {repo.id} {key} {asked}")
    stored = RequestOutcome(
        id=request_id,
        login=viewer.login,
        repository_id=repo.id,
        order=request.model_dump(mode="json"),
        run_id=request.run_id if isinstance(request, SteerRequest) else None,
    )
    with context.bot.database.writing() as connection:
        request_outcomes.add(connection, stored)
    payload = Payload(
        repository=RepositoryInfo(id=repo.id, full_name=repo.name),
        installation=Identified(id=repo.installation),
        sender=User(login=viewer.login, id=viewer.id),
        console_request=request,
    )
    context.bot.inbox.store(
        Delivery(guid=request_id, event="console", received_at=datetime.now(UTC), payload=payload)
    )
    deadline = time.monotonic() + WAIT_SECONDS
    while (sent := look_up(context, request_id)).stored.state == "pending" and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
    return sent


def _id_for(context: RequestContext, text: str) -> str:
    """The same for a repeat, unless that was refused: its cause may have been mended since."""
    with context.bot.database.reading() as connection:
        for tries in itertools.count():
            request_id = hashlib.sha256(f"{tries} {text}".encode()).hexdigest()[:24]
            earlier = request_outcomes.get(connection, request_id)
            if earlier is None or earlier.state != "refused":
                break
    return request_id


def look_up(context: RequestContext, request_id: str) -> Sent:
    with context.bot.database.reading() as connection:
        stored = request_outcomes.get(connection, request_id)
    viewer = context.viewer
    if not (stored and stored.login == viewer.login and stored.repository_id in viewer.repos):
        raise HttpError(404, context.t("You have made no such request."))
    if stored.undecided and stored.run_id:
        stored = as_judged(stored, context.run(stored.run_id))
    message = stored.reply.get(context.language, "")
    if stored.notice and stored.run_id:
        message = _told(context, stored.run_id, stored.notice)
    return Sent(stored, redact(message, context.bot.known_secrets))


def _told(context: RequestContext, run_id: str, notice: Notice) -> str:
    """What the run would have replied on GitHub, in the viewer's language."""
    run = context.run(run_id)
    config = run.spec.config.model_copy(update={"language": context.language})
    run.spec = run.spec.model_copy(update={"config": config})
    links, unaddressed = context.bot.publishing.view(run).links, notice.model_copy(update={"to": []})
    return render("notices", notice.kind.replace("-", "_"), unaddressed, run=run, links=links)


def back(context: RequestContext, otherwise: str) -> Response:
    """To the page that the button was on, with its filters."""
    return RedirectResponse(came_from(context.request, otherwise), 303)
