"""The HTTP server: checks a request as its provider would, asks the script, and counts tokens."""

import asyncio
import hashlib
import json
from functools import partial
from itertools import groupby

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import Response
from starlette.routing import Route

from flowkeeper.playground.model import anthropic, chat, gemini, responses
from flowkeeper.playground.model.script import Call, Failure, Json, Reply, Request, Script
from flowkeeper.playground.model.wire import Dialect, Entry, Invalid, Tokens, arguments_text, paired_results

DIALECTS: list[Dialect] = [anthropic, chat, responses, gemini]
CHARACTERS_PER_TOKEN = 4

# By the prefix of a model's name: the variables for its key and its address, and the path that goes there.
VARIABLES = {
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", ""),
    "openai": ("OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1"),
    "openai-responses": ("OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1"),
    "google": ("GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", ""),
    "openrouter": ("OPENROUTER_API_KEY", "OPENROUTER_BASE_URL", "/v1"),
    "ollama": ("OLLAMA_API_KEY", "OLLAMA_BASE_URL", "/v1"),
}


class ScriptedModel:
    """Serve `app`. The script runs in a worker thread, so it may block. It can be replaced at any time."""

    def __init__(self, script: Script, key: str = "scripted-model-key") -> None:
        self.script = script
        self.key = key
        self.requests: list[Request] = []
        # What each reply said that it had used.
        self.billed: list[Tokens] = []
        self.app = Starlette(
            routes=[
                Route(path, partial(self._handle, each), methods=["POST"])
                for each in DIALECTS
                for path in each.PATHS
            ]
        )
        self._cached: set[bytes] = set()

    def environment(self, url: str, provider: str = "anthropic") -> dict[str, str]:
        """The variables that point a provider's client at this model, served at `url`."""
        key_variable, url_variable, path = VARIABLES[provider]
        return {key_variable: self.key, url_variable: url + path}

    async def _handle(self, dialect: Dialect, http: HttpRequest) -> Response:
        try:
            if (key := dialect.key(http.headers)) != self.key:
                # Real providers quote the key too, so a client must take care with this message.
                return dialect.error(Failure(401, f"Incorrect API key provided: {key}."))
            body = await http.json()
            entries = dialect.entries(body)
            streamed = bool(body.get("stream")) or http.url.path.endswith(":streamGenerateContent")
            request = _view(dialect, http.path_params.get("model") or body["model"], body, entries, streamed)
        except (ClientDisconnect, Invalid, LookupError, TypeError, ValueError) as fault:
            return dialect.error(Failure(400, f"Invalid request: {fault!r}"))
        self.requests.append(request)
        answer = await run_in_threadpool(self._play, request)
        if isinstance(answer, Failure):
            response = dialect.error(answer)
            if answer.retry_after is not None:
                response.headers["retry-after"] = str(answer.retry_after)
            return response
        await asyncio.sleep(answer.delay)
        self.billed.append(tokens := self._count(request, entries, answer))
        response = dialect.answer(request, answer, tokens)
        return _broken_off(response) if answer.breaks_off else response

    def _play(self, request: Request) -> Reply | Failure:
        try:
            answer = self.script(request)
        except Exception as error:
            # A 500 would be retried, and then be reported as an outage.
            return Failure(400, f"The script raised {error!r}")
        if isinstance(answer, str):
            return Reply(answer)
        return Reply(calls=[answer]) if isinstance(answer, Call) else answer

    def _count(self, request: Request, entries: list[Entry], reply: Reply) -> Tokens:
        """As with a real prompt cache, only an earlier request that this one extends counts as cached."""
        tools = json.dumps(request.body.get("tools"))
        prefix = hashlib.sha256(f"{request.model}{tools}".encode())
        size, cached = len(tools), 0
        for entry in entries:
            prefix.update(repr(entry).encode())
            size += len(entry.text)
            if prefix.digest() in self._cached:
                cached = size
        self._cached.add(prefix.digest())
        written = len(reply.text) + sum(len(arguments_text(call)) for call in reply.calls)
        total = reply.input_tokens or size // CHARACTERS_PER_TOKEN
        return Tokens(total, min(total, cached // CHARACTERS_PER_TOKEN), 1 + written // CHARACTERS_PER_TOKEN)


def _broken_off(stream: Response) -> Response:
    events = bytes(stream.body).split(b"\n\n")[:-1]
    kept = events[: (len(events) + 1) // 2]
    return Response(b"\n\n".join([*kept, b""]), media_type=stream.media_type)


def _view(dialect: Dialect, model: str, body: Json, entries: list[Entry], streamed: bool) -> Request:
    results = paired_results(entries)
    prompt, *messages = (entry.text for entry in entries if entry.kind == "user")
    sides = groupby(entry.kind in ("assistant", "call") for entry in entries)
    return Request(
        protocol=dialect.NAME,
        model=model,
        instructions="".join(entry.text for entry in entries if entry.kind == "system"),
        prompt=prompt,
        messages=messages,
        tools=dialect.tools(body),
        results=results,
        turn=sum(is_models for is_models, _ in sides),
        body=body,
        streamed=streamed,
        images=dialect.images(body),
    )
