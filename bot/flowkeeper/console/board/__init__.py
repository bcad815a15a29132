"""The board of runs."""
