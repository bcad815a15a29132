"""The pages that register a GitHub App by manifest."""

from flowkeeper.service.setup.pages import Setup

__all__ = ["Setup"]
