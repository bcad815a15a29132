"""Exports, as downloads."""
