"""The flowkeeper command."""
