"""Takes a reply as a stream, so that a proxy sees traffic while the model thinks."""

from asyncio import CancelledError
from collections.abc import Callable, Sequence

from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.exceptions import AgentRunError, ModelConnectionError, ModelEmptyResponseError
from pydantic_ai.messages import BinaryContent, ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import RequestUsage

from flowkeeper.executors.builtin import failures
from flowkeeper.executors.images import IMAGE_TOKENS

CHARACTERS_PER_TOKEN = 4


class Connection:
    """One route's model. `pay` is given each reply that was cut short, since the provider bills it."""

    def __init__(
        self,
        model: Model,
        settings: ModelSettings,
        parameters: ModelRequestParameters,
        pay: Callable[[ModelResponse], object],
    ) -> None:
        self.model = model
        self._settings, self._parameters, self._pay = settings, parameters, pay
        # None until the first reply shows whether the server streams.
        self._streams: bool | None = None

    async def request(self, messages: Sequence[ModelMessage]) -> ModelResponse:
        if self._streams is not False:
            try:
                return await self._streamed(messages)
            except AgentRunError as error:
                # Some gateways ignore `stream`, and OpenAI refuses it to an unverified organization.
                cannot_stream = isinstance(error, ModelEmptyResponseError) or failures.refuses_stream(error)
                if self._streams or not cannot_stream:
                    raise
        try:
            response = await model_request(
                self.model, messages, model_settings=self._settings, model_request_parameters=self._parameters
            )
        except CancelledError:
            self._pay(_with_estimate(ModelResponse([]), messages))
            raise
        self._streams = False
        return response

    async def _streamed(self, messages: Sequence[ModelMessage]) -> ModelResponse:
        stream = None
        try:
            async with model_request_stream(
                self.model, messages, model_settings=self._settings, model_request_parameters=self._parameters
            ) as stream:
                self._streams = True
                async for _ in stream:
                    pass
                if _broke_off(stream.get()):
                    raise ModelConnectionError(self.model.model_name, "The reply's stream ended early.")
                return stream.get()
        except (Exception, CancelledError) as error:
            partial = stream.get() if stream else ModelResponse([])
            # A provider has read the prompt of an abandoned call, even if it has yet to say a word.
            if partial.parts or partial.usage.input_tokens or isinstance(error, CancelledError):
                self._pay(_with_estimate(partial, messages))
            raise


def _broke_off(response: ModelResponse) -> bool:
    """For Chat Completions, the library takes any end for a proper one. Those have a reason, or the usage."""
    has_ending = (
        "finish_reason" in (response.provider_details or {}) or not response.usage.unmeasured_requests
    )
    # What never began is no model's reply at all, and the caller says so.
    has_begun = bool(response.parts or response.provider_response_id)
    return has_begun and (response.state == "incomplete" or not has_ending)


def _with_estimate(partial: ModelResponse, messages: Sequence[ModelMessage]) -> ModelResponse:
    """Most providers give the usage last."""
    usage = partial.usage if partial.usage.input_tokens else RequestUsage(input_tokens=tokens_in(messages))
    usage.output_tokens = max(usage.output_tokens, tokens_in([partial]))
    usage.cost = None
    partial.usage = usage
    return partial


def tokens_in(messages: Sequence[ModelMessage]) -> int:
    texts = (getattr(part, "content", getattr(part, "args", "")) for each in messages for part in each.parts)
    pieces = [piece for each in texts for piece in (each if isinstance(each, list) else [each])]
    characters = sum(len(str(piece)) for piece in pieces if not isinstance(piece, BinaryContent))
    images = sum(isinstance(piece, BinaryContent) for piece in pieces)
    return characters // CHARACTERS_PER_TOKEN + images * IMAGE_TOKENS
