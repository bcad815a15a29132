"""What to tell a person when a model fails."""

from pydantic_ai import exceptions

from flowkeeper.engine.protocol import Problem
from flowkeeper.executors.models import provider_of, secret_values
from flowkeeper.text.secrets import redact

LOG_LIMIT = 2000
PERMANENT = (
    exceptions.ModelRequestRejectedError,
    exceptions.ModelQuotaExceededError,
    exceptions.ContentFilterError,
)


def is_transient(error: exceptions.AgentRunError) -> bool:
    return not isinstance(error, PERMANENT)


def explain(error: exceptions.AgentRunError, model: str) -> Problem:
    provider = provider_of(model)
    match error:
        case exceptions.ModelAuthenticationError():
            # No log: providers quote part of the key, which redaction wouldn't recognise.
            keys = " or ".join(provider.key_variables)
            return _problem(f"The provider of `{model}` refused the key. Check {keys}, and what it may use.")
        case exceptions.ContentFilterError():
            return refusal(model)
        case exceptions.ModelNotFoundError():
            message = (
                f"The provider doesn't know the model `{model}`."
                f" Check the name in FLOWKEEPER_MODEL or `models`, and {provider.url_variable} if it is set."
            )
        case exceptions.ModelQuotaExceededError():
            message = f"The account for `{model}` is out of credit or quota. Add some, then resume."
        case exceptions.ModelRateLimitError():
            message = f"The provider of `{model}` is rate-limiting requests. Resume in a few minutes."
        case exceptions.ModelRequestRejectedError():
            message = f"The provider of `{model}` rejected the request. Check that the model can call tools."
            if model.startswith("openai:gpt-") and provider.url:
                message += " Behind a gateway, OpenAI's newer models need the prefix `openai-responses:`."
        case exceptions.ModelConnectionError():
            message = (
                f"The provider of `{model}` couldn't be reached."
                f" Check the network, and {provider.url_variable} if it is set, then resume."
            )
        case exceptions.UnexpectedModelBehavior():
            message = (
                f"The provider of `{model}` sent an answer that couldn't be read."
                f" Check {provider.url_variable} if it is set, then resume."
            )
        case _:
            message = f"The provider of `{model}` is unavailable, even after retries. Resume when it is back."
    return _problem(message, log=redact(str(error), secret_values())[:LOG_LIMIT])


def refusal(model: str) -> Problem:
    return _problem(f"The model `{model}` refused the task. Reword it, or choose another model.")


def overflow(model: str) -> Problem:
    return _problem(
        f"The task doesn't fit the context window of `{model}`. Shorten it, or choose another model."
    )


def unfinished(model: str) -> Problem:
    return _problem(f"The model `{model}` kept breaking off its answer. Resume, or choose another model.")


def _problem(message: str, log: str = "") -> Problem:
    return Problem(cause="model", message=message, log=log)
