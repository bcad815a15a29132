"""What to tell a person when a model fails."""

import math
import re

from pydantic_ai import exceptions

from flowkeeper.engine.protocol import JobError, Route
from flowkeeper.executors import errors
from flowkeeper.executors.clouds.errors import unknown_model
from flowkeeper.executors.errors import LOG_LIMIT, LONGEST_RETRY_AFTER
from flowkeeper.executors.providers import provider_of
from flowkeeper.message import Message, joined
from flowkeeper.text.secrets import redact

REASON_CHARACTERS = 300
# Bedrock's words for a model that is named without its inference profile.
_NEEDS_PROFILE = "with on-demand throughput"
PERMANENT = (
    exceptions.ModelRequestRejectedError,
    exceptions.ModelQuotaExceededError,
    exceptions.ContentFilterError,
)
BUSY = (
    exceptions.ModelRateLimitError,
    exceptions.ModelUnavailableError,
    exceptions.ModelServerError,
    exceptions.ModelConnectionError,
    exceptions.ModelRequestTimeout,
)
OF_THE_ROUTE = (exceptions.ModelAuthenticationError, exceptions.ModelNotFoundError)


def is_transient(error: exceptions.AgentRunError) -> bool:
    return not isinstance(error, PERMANENT) and not is_overflow(error) and not blames_images(error)


def is_overflow(error: exceptions.AgentRunError) -> bool:
    return isinstance(error, exceptions.ModelContextWindowExceededError) or errors.is_too_large(
        _status(error), str(error)
    )


def blames_images(error: exceptions.AgentRunError) -> bool:
    return errors.blames_images(_status(error), str(getattr(error, "body", "")))


def refuses_stream(error: exceptions.AgentRunError) -> bool:
    return is_bad_request(error) and re.search(r"(?i)\bstream", str(getattr(error, "body", ""))) is not None


def _status(error: exceptions.AgentRunError) -> int:
    return error.status_code if isinstance(error, exceptions.ModelHTTPError) else 0


def is_bad_request(error: exceptions.AgentRunError) -> bool:
    return isinstance(error, exceptions.ModelRequestRejectedError) and not isinstance(error, OF_THE_ROUTE)


def retry_after(error: exceptions.AgentRunError) -> float | None:
    asked: float | None = getattr(error, "retry_after", None)
    return None if asked is None else max(0, min(asked, LONGEST_RETRY_AFTER))


def explain(error: exceptions.AgentRunError, route: Route) -> JobError:
    message = _cause_and_remedy(error, route)
    if isinstance(error, exceptions.ModelAuthenticationError):
        # No log: providers quote part of the key, which redaction wouldn't recognise.
        return JobError(cause="model", message=message)
    log = redact(str(error), [route.key or ""])[:LOG_LIMIT]
    if not _is_busy(error):
        return JobError(cause="model", message=message, log=log)
    asked = retry_after(error)
    wait = None if asked is None else math.ceil(asked)
    return JobError(cause="model-busy", message=message, log=log, retry_after=wait)


def _is_busy(error: exceptions.AgentRunError) -> bool:
    """Whether a run should wait. An unreadable answer is retried, but suggests a wrong address."""
    return is_transient(error) and (isinstance(error, BUSY) or _status(error) >= 500)


def _cause_and_remedy(error: exceptions.AgentRunError, route: Route) -> str:
    model, provider = route.model, provider_of(route.model)
    address = Message("its `url=` or {variable}, if set", provider.url_variable)
    match error:
        case _ if is_overflow(error):
            return errors.too_large(route)
        case exceptions.ModelAuthenticationError():
            return errors.key_refused(route)
        case exceptions.ContentFilterError():
            return refusal(model).message
        case exceptions.ModelNotFoundError() if provider.is_cloud:
            return unknown_model(route)
        case exceptions.ModelRequestRejectedError() if provider.is_cloud and _NEEDS_PROFILE in str(error):
            return unknown_model(route)
        case exceptions.ModelNotFoundError():
            return Message(
                "The provider doesn't know the model `{model}`."
                " Check the name in FLOWKEEPER_MODEL or `models`, and {address}.",
                model,
                address,
            )
        case exceptions.ModelQuotaExceededError():
            return errors.out_of_credit(route)
        case exceptions.ModelRateLimitError():
            return errors.rate_limited(route)
        case exceptions.ModelRequestRejectedError():
            advice = _own_reason(error, route) or Message("Check that the model can call tools.")
            message = Message("The provider of `{model}` rejected the request. {advice}", model, advice)
            if model.startswith("openai:gpt-") and route.url:
                return joined(
                    message,
                    Message("Behind a gateway, OpenAI's newer models need the prefix `openai-responses:`."),
                )
            return message
        case exceptions.ModelConnectionError():
            return Message(
                "The provider of `{model}` couldn't be reached. Check the network, and {address}.",
                model,
                address,
            )
        case _ if _is_busy(error):
            return Message("The provider of `{model}` is unavailable, even after retries.", model)
    return Message(
        "The provider of `{model}` sent an answer that couldn't be read. Check {address}.", model, address
    )


def _own_reason(error: exceptions.AgentRunError, route: Route) -> str:
    match getattr(error, "body", None):
        case (
            {"error": {"message": str(reason)}}
            | {"message": str(reason)}
            | {"Error": {"Message": str(reason)}}
        ):
            return Message("It says: {detail}", redact(reason, [route.key or ""])[:REASON_CHARACTERS])
    return ""


def refusal(model: str) -> JobError:
    message = Message("The model `{model}` refused the task. Reword it, or choose another model.", model)
    return JobError(cause="model", message=message)
