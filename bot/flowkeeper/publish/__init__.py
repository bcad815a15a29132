"""From a run to what GitHub shows."""
