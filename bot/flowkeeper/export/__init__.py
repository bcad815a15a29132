"""Artifacts, runs and reports as documents."""
