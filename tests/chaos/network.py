"""What goes wrong between Flowkeeper and GitHub, in both directions."""

import asyncio
import random
import threading
from dataclasses import dataclass, field, replace

from starlette.concurrency import run_in_threadpool
from starlette.responses import JSONResponse

from flowkeeper.playground.github.webhooks import Webhooks
from tests.chaos.faults import Fault

LONGEST_DELAY = 4


class UnreliableWebhooks(Webhooks):
    """Faults are spent on what people do, since Flowkeeper ignores news of its own doings."""

    def __init__(self, weather):
        super().__init__()
        self._weather, self._random, self._overtaken = weather, random.Random(weather.seed), []
        self._draw = weather.deck([Fault.DROPPED, Fault.REPEATED, Fault.DELAYED, Fault.REORDERED], blanks=2)

    def send(self, delivery):
        if delivery.payload.get("sender", {}).get("type") != "User" or delivery.event == "ping":
            return super().send(delivery)
        fault, pause = self._draw(), self._random.uniform(1, LONGEST_DELAY)
        if fault == Fault.REORDERED:
            self._overtaken.append(delivery)
            return _later(LONGEST_DELAY, self._let_go, delivery)
        if fault == Fault.DROPPED:
            self.log.append(replace(delivery, error="failed to connect to host"))
        elif fault == Fault.DELAYED:
            _later(pause, super().send, delivery)
        else:
            super().send(delivery)
            self._weather.happened += [Fault.REORDERED] * sum(map(self._let_go, self._overtaken[::-1]))
        if fault == Fault.REPEATED:
            super().send(replace(delivery))
            _later(pause, super().send, replace(delivery))
        self._weather.happened += [fault] if fault else []
        return None

    def _let_go(self, delivery):
        with self._changed:
            if is_held := delivery in self._overtaken:
                self._overtaken.remove(delivery)
                super().send(delivery)
        return is_held


def _later(seconds, action, delivery):
    timer = threading.Timer(seconds, action, [delivery])
    timer.daemon = True
    timer.start()


@dataclass
class Ambush:
    """A kill that waits for the next write, of whichever process."""

    kind: Fault
    sprung: threading.Event = field(default_factory=threading.Event)


class UnreliableGitHub:
    """Stands in front of the playground's API and git server."""

    def __init__(self, weather, hub, timeout):
        self.fleet, self.ambush, self.writes = None, None, 0
        self._weather, self._hub, self._timeout = weather, hub, timeout
        self._random = random.Random(weather.seed)
        # A token that dies before it has ever worked looks like one that lags, and is waited for.
        self._have_worked = set()
        self._for_read = weather.deck([Fault.ERROR, Fault.RATE_LIMIT], blanks=60)
        self._for_write = weather.deck(
            [Fault.ERROR, Fault.ERROR_AFTER, Fault.RATE_LIMIT, Fault.LATE, Fault.TOKEN], blanks=45
        )

    def around(self, app):
        self._app = app
        return self._handle

    async def _handle(self, scope, receive, send):
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        body = [await receive()]
        while body[-1].get("more_body"):
            body.append(await receive())
        is_write = scope["method"] != "GET" and not scope["path"].endswith(("upload-pack", "access_tokens"))
        self.writes += is_write
        if body[-1]["type"] != "http.request" or (
            is_write and self.ambush and await self._spring(scope, body)
        ):
            return await self._refusal(Fault.ERROR)(scope, receive, send)
        return await self._answer(
            self._for_write() if is_write else self._for_read(), scope, body, receive, send
        )

    async def _answer(self, fault, scope, body, receive, send):
        if fault in (Fault.LATE, Fault.RATE_LIMIT) and ".git/" in scope["path"]:
            fault = Fault.ERROR
        if fault == Fault.LATE:
            await _hang_up(receive)
            # Flowkeeper allows a write twice the timeout to land.
            await asyncio.sleep(self._random.uniform(0, self._timeout / 3))
        if fault == Fault.TOKEN:
            with self._hub.lock:
                tokens, now = self._hub.tokens, self._hub.now()
                for text in self._have_worked & tokens.keys():
                    tokens[text] = replace(tokens[text], expires_at=now)
        answer = [] if fault in (Fault.ERROR, Fault.RATE_LIMIT) else await self._apply(scope, body)
        status = answer[0]["status"] if answer else 0
        if status == 401 and b"authorization" in dict(scope["headers"]):
            self._weather.happened.append(Fault.TOKEN)
        if fault in (Fault.ERROR, Fault.RATE_LIMIT) or (
            fault in (Fault.ERROR_AFTER, Fault.LATE) and status < 300
        ):
            self._weather.happened.append(fault)
            await self._refusal(fault)(scope, receive, send)
        else:
            for message in answer:
                await send(message)
            if status < 300 and fault != Fault.LATE:
                credentials = dict(scope["headers"]).get(b"authorization", b"").decode()
                self._have_worked.add(credentials.rpartition(" ")[2])

    async def _spring(self, scope, body):
        """False when the sender is dead already."""
        ambush, self.ambush = self.ambush, None
        sender = await run_in_threadpool(self.fleet.owner_of, scope["client"][1])
        if sender and ambush.kind == Fault.KILL_AFTER:
            await self._apply(scope, body)
        if sender:
            await run_in_threadpool(self.fleet.kill, sender)
            ambush.sprung.set()
        else:
            self.ambush = ambush
        return sender is not None

    async def _apply(self, scope, body):
        parts, answer = iter(body), []

        async def receive():
            return next(parts)

        async def send(message):
            answer.append(message)

        await self._app(scope, receive, send)
        return answer

    def _refusal(self, fault):
        if fault != Fault.RATE_LIMIT:
            return JSONResponse({"message": "Server Error"}, self._random.choice([500, 502, 503]))
        message = {"message": "You have exceeded a secondary rate limit."}
        return JSONResponse(message, self._random.choice([403, 429]), {"retry-after": "1"})


async def _hang_up(receive):
    while (await receive())["type"] != "http.disconnect":
        pass
