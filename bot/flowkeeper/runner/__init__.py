"""Runs one job in a fresh workspace."""
