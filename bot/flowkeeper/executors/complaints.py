"""What every executor says when a route fails."""

from flowkeeper.engine.protocol import Route
from flowkeeper.executors.providers import provider_of

LOG_LIMIT = 2000
LONGEST_RETRY_AFTER = 86_400


def key_refused(route: Route) -> str:
    return f"The provider of `{route.model}` refused the key. Check {_keys(route)}, and what it may use."


def out_of_credit(route: Route) -> str:
    return (
        f"The account of {_keys(route)} for `{route.model}` is out of credit or quota. Add some, then resume."
    )


def rate_limited(route: Route) -> str:
    return f"The provider of `{route.model}` is rate-limiting requests."


def _keys(route: Route) -> str:
    return route.key_variable or " or ".join(provider_of(route.model).key_variables)
