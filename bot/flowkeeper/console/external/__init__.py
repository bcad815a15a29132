"""Stages that a person's own agent does."""
