"""One model call: paid for within the step's budget, retried when that can help, and cancellable."""

import asyncio
import random
from collections.abc import Coroutine, Sequence
from typing import Any, TypeVar

from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import AgentRunError, ModelContextWindowExceededError, UnexpectedModelBehavior
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from flowkeeper.engine.protocol import Usage
from flowkeeper.executors.builtin import failures
from flowkeeper.executors.step import Step, Stopped

T = TypeVar("T")

RETRY_SECONDS = (1, 2, 4, 8, 16)
# Past this, a person is better served by a run that says it has stopped.
LONGEST_WAIT = 120
CHECK_IN_SECONDS = 0.25


class ContextOverflow(Exception):
    """The model can't take a request this long."""


class Client:
    def __init__(self, model: Model, step: Step, tools: list[ToolDefinition]) -> None:
        self._model = model
        self._step = step
        self._parameters = ModelRequestParameters(function_tools=tools)
        # The SDKs' own retries would be invisible to people, and differ between providers.
        self._settings = ModelSettings(cache=True, max_retries=0)
        if effort := step.spec.effort:
            self._settings["thinking"] = False if effort == "none" else effort

    async def ask(self, messages: Sequence[ModelMessage]) -> ModelResponse:
        step = self._step
        step.check_budget()
        response = await self._request(messages)
        usage = _usage(response)
        step.usage += usage
        step.record("reply", thinking=response.thinking, text=response.text, usage=usage.model_dump())
        step.report()
        if response.finish_reason == "content_filter":
            raise Stopped(failures.refusal(step.model))
        return response

    async def _request(self, messages: Sequence[ModelMessage]) -> ModelResponse:
        delays = iter(RETRY_SECONDS)
        while True:
            try:
                return await self._watch(self._send(messages))
            except ModelContextWindowExceededError:
                raise ContextOverflow from None
            except AgentRunError as error:
                problem = failures.explain(error, self._step.model)
                self._step.record("error", text=problem.message, log=problem.log)
                wait = _wait_after(error, next(delays, None))
                if wait is None:
                    raise Stopped(problem) from None
            self._step.report(f"the model didn't answer; trying again in {wait:.0f} s")
            await self._watch(asyncio.sleep(wait))

    async def _send(self, messages: Sequence[ModelMessage]) -> ModelResponse:
        try:
            response = await model_request(
                self._model,
                messages,
                model_settings=self._settings,
                model_request_parameters=self._parameters,
            )
        except AgentRunError:
            raise
        except Exception as error:
            # The SDKs trust a 200, and fail in any number of ways on a body of the wrong shape.
            raise UnexpectedModelBehavior(repr(error)) from error
        if not (response.parts or response.finish_reason):
            raise UnexpectedModelBehavior("The answer has no content and no reason for ending.")
        return response

    async def _watch(self, work: Coroutine[Any, Any, T]) -> T:
        """Awaits the work, and abandons it as soon as the step is cancelled or out of time."""
        task = asyncio.create_task(work)
        try:
            while not (await asyncio.wait([task], timeout=CHECK_IN_SECONDS))[0]:
                self._step.check_in()
            return task.result()
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)


def _wait_after(error: AgentRunError, delay: float | None) -> float | None:
    """Seconds until the next try, or None to give up."""
    if delay is None or not failures.is_transient(error):
        return None
    asked: float | None = getattr(error, "retry_after", None)
    if asked is None:
        # Steps that failed together shouldn't all come back together.
        return delay * random.uniform(0.75, 1.25)
    return asked if asked <= LONGEST_WAIT else None


def _usage(response: ModelResponse) -> Usage:
    cost = _cost(response)
    return Usage(
        calls=1,
        input_tokens=response.usage.input_tokens,
        cached_tokens=response.usage.cache_read_tokens,
        output_tokens=response.usage.output_tokens,
        cost=cost or 0,
        unpriced=cost is None,
    )


def _cost(response: ModelResponse) -> float | None:
    """What the provider says that it charged, or else the list price."""
    if response.usage.cost is not None:
        return float(response.usage.cost)
    try:
        return float(response.cost().total_price)
    except (LookupError, ValueError):
        return None
