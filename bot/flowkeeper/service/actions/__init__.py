"""Stages that run in the repository's own workflow."""
