"""One model call: paid for within the step's budget, retried or rerouted when that can help, cancellable."""

import asyncio
import random
from collections.abc import Coroutine, Sequence
from contextlib import AsyncExitStack, suppress
from typing import Any, TypeVar

from pydantic_ai.exceptions import (
    AgentRunError,
    ContentFilterError,
    ModelAuthenticationError,
    ModelConnectionError,
    UnexpectedModelBehavior,
)
from pydantic_ai.messages import ModelMessage, ModelResponse, NativeToolCallPart
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.native_tools import WebSearchTool
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from flowkeeper.engine.protocol import JobError, Route, Usage
from flowkeeper.executors.builtin import failures
from flowkeeper.executors.builtin.cloud_models import connect_cloud
from flowkeeper.executors.builtin.providers import can_search, connect
from flowkeeper.executors.builtin.shown_images import ShownImages
from flowkeeper.executors.builtin.streaming import Connection, tokens_in
from flowkeeper.executors.clouds.credentials import NoCredential, is_outage, sign_in_error
from flowkeeper.executors.fallbacks import Fallbacks
from flowkeeper.executors.images import Image
from flowkeeper.executors.models import import_provider
from flowkeeper.executors.prices import priced
from flowkeeper.executors.providers import provider_of
from flowkeeper.executors.step import CHECK_IN_SECONDS, AgentStep, Stopped
from flowkeeper.sandbox.errors import Cancelled, OutOfTime

T = TypeVar("T")

RETRY_SECONDS = (1, 2, 4, 8, 16)
# Past this, a person is better served by a run that says it is waiting.
LONGEST_WAIT = 120
# While another route is left.
HASTY_RETRY_SECONDS = (1,)
HASTY_LONGEST_WAIT = 3


class ContextOverflow(Exception):
    """The model can't take a request this long."""


class ForeignHistory(Exception):
    """A route refuses a conversation that began on another, such as for its signed reasoning."""


class ModelClient:
    """`connections` closes the models that it opens."""

    def __init__(
        self, step: AgentStep, fallbacks: Fallbacks, tools: list[ToolDefinition], connections: AsyncExitStack
    ) -> None:
        self._step = step
        self._fallbacks = fallbacks
        self._connections = connections
        self._tools = tools
        self.images = ShownImages()
        # The SDKs' own retries would be invisible to people, and differ between providers.
        self._settings = ModelSettings(cache=True, max_retries=0)
        if effort := step.spec.effort:
            self._settings["thinking"] = False if effort == "none" else effort
        self._is_new_route = False

    @property
    def model_name(self) -> str:
        return self._fallbacks.route.model

    @property
    def context_window(self) -> int | None:
        return self._connection.model.context_window

    async def connect(self) -> None:
        model = await self._open()
        self._takes_images = model.profile.get("supports_image_input", True)
        parameters = ModelRequestParameters(function_tools=self._tools)
        settings = self._settings.copy()
        if "max_retries" in model.unsupported_settings:
            del settings["max_retries"]
        self._connection = Connection(model, settings, parameters, self._pay)
        if not self._step.spec.agent_config.web_search:
            return
        if can_search(model):
            parameters.native_tools.append(WebSearchTool())
        else:
            self._step.record("warning", text=f"`{self.model_name}` has no web search of its own.")

    async def _open(self) -> Model:
        while True:
            route = self._fallbacks.route
            import_provider(route.model)
            if not provider_of(route.model).is_cloud:
                return await self._connections.enter_async_context(connect(route))
            try:
                return await self._watch(self._connections.enter_async_context(connect_cloud(route)))
            except NoCredential as error:
                self._fallbacks.move_on(
                    JobError(cause="model-busy" if error.retryable else "model", message=error.message)
                )

    def expect_foreign_history(self) -> None:
        """A conversation from a checkpoint may have begun on any route."""
        self._is_new_route = True

    async def ask(self, messages: Sequence[ModelMessage]) -> ModelResponse:
        step = self._step
        try:
            response = await self._from_any_route(messages)
        except (Stopped, Cancelled, OutOfTime):
            # An abandoned call must count, and a runner that is shutting down sends no result.
            with suppress(Cancelled, OutOfTime):
                step.report()
            raise
        self._is_new_route = False
        usage = self._pay(response, self.images.put_in(messages, self._takes))
        step.record("reply", thinking=response.thinking, text=response.text, usage=usage.model_dump())
        for part in response.parts:
            if isinstance(part, NativeToolCallPart):
                step.record("search", arguments=part.args_as_json_str())
        step.report()
        if response.finish_reason == "content_filter":
            raise Stopped(failures.refusal(self.model_name))
        return response

    def _pay(self, response: ModelResponse, messages: Sequence[ModelMessage] = ()) -> Usage:
        usage = _usage(response, messages, self._fallbacks.route)
        self._step.usage += usage
        return usage

    async def _from_any_route(self, messages: Sequence[ModelMessage]) -> ModelResponse:
        while True:
            try:
                return await self._with_images(messages)
            except ContentFilterError:
                raise Stopped(failures.refusal(self.model_name)) from None
            except AgentRunError as error:
                # With nothing yet to clear, only another route can help.
                if failures.is_overflow(error) and len(messages) > 1:
                    raise ContextOverflow from None
                if self._is_new_route and len(messages) > 1 and failures.is_bad_request(error):
                    raise ForeignHistory from None
                self._fallbacks.move_on(failures.explain(error, self._fallbacks.route))
            self._is_new_route = True
            await self.connect()

    async def _with_images(self, messages: Sequence[ModelMessage]) -> ModelResponse:
        """Few servers say beforehand whether a model takes images, so a refused request is tried without."""
        images = self.images.among(messages)
        try:
            response = await self._with_retries(self.images.put_in(messages, self._takes))
        except AgentRunError as error:
            # These have a remedy that keeps the images, unless the provider blames them.
            can_restart = len(messages) > 1 and (self._is_new_route or failures.is_overflow(error))
            is_suspect = (failures.is_bad_request(error) or failures.is_overflow(error)) and not can_restart
            if not (any(map(self._takes, images)) and (is_suspect or failures.blames_images(error))):
                raise
            response = await self._with_retries(self.images.put_in(messages, lambda _: False))
            self._takes_images = False
        for image in images:
            if not self._takes(image) and self._step.refused_images.get(image.name) != self.model_name:
                self._step.refused_images[image.name] = self.model_name
                self._step.record(
                    "warning", text=f"`{self.model_name}` didn't take the image `{image.name}`."
                )
        return response

    def _takes(self, image: Image) -> bool:
        kinds = self._connection.model.profile.get("supported_image_media_types")
        return self._takes_images and (kinds is None or image.media_type in kinds)

    async def _with_retries(self, messages: Sequence[ModelMessage]) -> ModelResponse:
        hasty = self._fallbacks.has_another
        delays = iter(HASTY_RETRY_SECONDS if hasty else RETRY_SECONDS)
        while True:
            self._step.check_budget()
            try:
                return await self._watch(self._send(messages))
            except AgentRunError as error:
                problem = failures.explain(error, self._fallbacks.route)
                self._step.record("error", text=problem.message, log=problem.log)
                wait = _wait_after(error, next(delays, None), HASTY_LONGEST_WAIT if hasty else LONGEST_WAIT)
                if wait is None:
                    raise
            self._step.report(f"the model didn't answer; trying again in {wait:.0f} s")
            await self._watch(asyncio.sleep(wait))

    async def _send(self, messages: Sequence[ModelMessage]) -> ModelResponse:
        try:
            response = await self._connection.request(messages)
        except Exception as error:
            if unrenewed := sign_in_error(error):
                kind = ModelConnectionError if is_outage(unrenewed) else ModelAuthenticationError
                raise kind(self.model_name, "The token couldn't be renewed.") from None
            if isinstance(error, AgentRunError):
                raise
            # The SDKs trust a 200, and fail in any number of ways on a body of the wrong shape.
            raise UnexpectedModelBehavior(repr(error)) from error
        if not (response.parts or response.finish_reason or response.state == "suspended"):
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


def _wait_after(error: AgentRunError, delay: float | None, longest: float) -> float | None:
    """Seconds until the next try, or None to give up."""
    if delay is None or not failures.is_transient(error):
        return None
    asked = failures.retry_after(error)
    if asked is None:
        # Steps that failed together shouldn't all come back together.
        return delay * random.uniform(0.75, 1.25)
    return asked if asked <= longest else None


def _usage(response: ModelResponse, messages: Sequence[ModelMessage], route: Route) -> Usage:
    usage = response.usage
    if usage.unmeasured_requests and usage.cost is None:
        # Without an estimate, no limit on tokens would hold.
        return Usage(
            calls=1, input_tokens=tokens_in(messages), output_tokens=tokens_in([response]), unpriced=True
        )
    charged = None if usage.cost is None else float(usage.cost)
    terms = response.provider_details or {}
    return priced(usage, route, answered_by=response.model_name, terms=terms, charged=charged)
