"""GitHub's side of Actions. Whoever drives the playground plays the runner."""
