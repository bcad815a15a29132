"""A program's grant at its gateway: what it spends, and when the program must be ended."""

import math
import re
import threading
import time

from flowkeeper.engine.protocol import JobError, Route, Usage
from flowkeeper.executors import errors
from flowkeeper.executors.errors import LOG_LIMIT, LONGEST_RETRY_AFTER
from flowkeeper.executors.gateway.relay import ProviderFailure
from flowkeeper.executors.images import as_image
from flowkeeper.executors.step import AgentStep, Stopped
from flowkeeper.message import Message

# Ending a program loses its conversation. Once it has one, it may retry for this many seconds.
RETRY_SECONDS_WITH_FALLBACK = 5
RETRY_SECONDS_WITHOUT = 120
GOOGLES_DELAY = re.compile(r'"retryDelay":\s*"([\d.]+)s"')


class Account:
    """The gateway calls it from its own threads."""

    # Each program has a gateway of its own.
    job = ""

    def __init__(self, route: Route, step: AgentStep) -> None:
        self.route = route
        self.web_search = step.spec.agent_config.web_search
        # Set once the program must be ended.
        self.stop: JobError | None = None
        # Why the last call failed, if it did.
        self.last_problem: JobError | None = None
        self._step = step
        self._adding = threading.Lock()
        self._retry_seconds = 0
        self._busy_since: float | None = None

    def refusal(self) -> str | None:
        try:
            self._step.check_budget()
        except Stopped as stopped:
            self.stop = self.stop or stopped.problem
        return self.stop.message if self.stop else None

    def record(self, usage: Usage) -> None:
        with self._adding:
            self._step.usage += usage
        has_fallback = len(self._step.spec.agent_config.routes) > 1
        self._retry_seconds = RETRY_SECONDS_WITH_FALLBACK if has_fallback else RETRY_SECONDS_WITHOUT
        self.last_problem = self._busy_since = None

    def watch(self, failure: ProviderFailure) -> None:
        self.last_problem = problem = _explain(failure, self.route)
        if errors.blames_images(failure.status, failure.text):
            # The program may go on without them, and say nothing.
            for name, file in list(self._step.attachments.items()):
                if as_image(name, file.content):
                    self._step.refused_images[name] = self.route.model
        if problem.cause == "model-busy":
            self._busy_since = self._busy_since or time.monotonic()
            hopeless = time.monotonic() - self._busy_since + (problem.retry_after or 0) >= self._retry_seconds
        else:
            # A program can mend a rejected request, such as one that is too long.
            hopeless = failure.status in (401, 402, 403, 404, 429)
        if hopeless:
            self.stop = self.stop or problem


def _explain(failure: ProviderFailure, route: Route) -> JobError:
    status, log, model = failure.status, failure.text[:LOG_LIMIT], route.model
    if status == 402 or "insufficient_quota" in log:
        message = errors.out_of_credit(route)
    elif errors.is_too_large(status, log):
        message = errors.too_large(route)
    elif status in (408, 429) or status >= 500:
        message = (
            errors.rate_limited(route)
            if status == 429
            else Message("The provider of `{model}` is unavailable.", model)
        )
        return JobError(cause="model-busy", message=message, log=log, retry_after=_retry_after(failure))
    elif status in (401, 403) or "API_KEY_INVALID" in log:
        message = errors.key_refused(route)
    elif status == 404:
        message = Message(
            "The provider doesn't know the model `{model}`, or this program's protocol. Check both.", model
        )
    else:
        message = Message(
            "The provider of `{model}` rejected the request. Check that the model suits this executor.", model
        )
    return JobError(cause="model", message=message, log=log)


def _retry_after(failure: ProviderFailure) -> int | None:
    in_body = GOOGLES_DELAY.search(failure.text)
    try:
        seconds = math.ceil(float(failure.retry_after or (in_body[1] if in_body else "")))
    except (ValueError, OverflowError):
        return None
    return max(0, min(seconds, LONGEST_RETRY_AFTER))
