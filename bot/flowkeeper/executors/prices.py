"""What one model call used and cost, in the same terms for every executor."""

from collections.abc import Mapping
from typing import Any

from flowkeeper.engine.protocol import Route, Usage

# genai-prices' names, where they differ from ours.
SELLERS = {"openai-responses": "openai", "bedrock": "aws", "vertex": "google"}


def priced(
    counts: Any, route: Route, *, answered_by: str | None, terms: Mapping[str, Any], charged: float | None
) -> Usage:
    """`counts` has genai-prices' fields. `terms` holds what changes a price, such as the service tier."""
    cost = _list_price(counts, route, answered_by, terms) if charged is None else charged
    return Usage(
        calls=1,
        input_tokens=counts.input_tokens,
        cached_tokens=counts.cache_read_tokens,
        output_tokens=counts.output_tokens,
        cost=cost or 0,
        unpriced=cost is None,
    )


def _list_price(counts: Any, route: Route, answered_by: str | None, terms: Mapping[str, Any]) -> float | None:
    from genai_prices import calc_price

    provider, _, name = route.model.partition(":")
    if provider == "bedrock":
        # The price depends on the inference profile, which a reply doesn't name.
        answered_by = name.rpartition("/")[2]
    # An address says more than a prefix does: many sellers speak OpenAI's protocol.
    sellers: list[dict[str, Any]] = [{"provider_api_url": route.url}] if route.url else []
    for seller in [*sellers, {"provider_id": SELLERS.get(provider, provider)}]:
        try:
            return float(calc_price(counts, answered_by or name, price_context=terms, **seller).total_price)
        except (LookupError, ValueError):
            continue
    return None
