"""Flowkeeper: from an issue to a reviewed pull request with a proven fix."""
