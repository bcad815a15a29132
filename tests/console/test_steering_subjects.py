"""The ways in which people name an issue."""

from unittest.mock import Mock

import pytest

from flowkeeper.console.errors import HttpError
from flowkeeper.console.steering.subjects import number_in
from flowkeeper.console.viewer import WritableRepo


def read(typed):
    context = Mock(t=str.format, **{"bot.settings.github_url": "https://github.com"})
    return number_in(context, WritableRepo(1, "acme/shop", 1), typed)


@pytest.mark.parametrize(
    "typed",
    [
        "12",
        " #12\r\n",
        "\u200f#\u0661\u0662",
        "GH-12",
        "Acme/Shop#12",
        "github.com/acme/shop/issues/12",
        "<https://www.GitHub.com/acme/shop/pull/12/files?w=1#diff-3>",
    ],
)
def test_each_way_gives_the_number(typed):
    assert read(typed) == 12


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ("0", "as a number"),
        ("12 or 13", "as a number"),
        ("9" * 100_000, "as a number"),
        ("https://github.com/acme/shop/discussions/12", "as a number"),
        ("acme/till#12", "not in acme/shop"),
        ("https://example.com/acme/shop/issues/12", "not in acme/shop"),
    ],
    ids=lambda value: value[:40],
)
def test_anything_else_is_refused_with_its_reason(typed, reason):
    with pytest.raises(HttpError, match=reason):
        read(typed)
