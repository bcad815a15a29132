"""Is copied into the sandbox and run by the project's own Python, so it keeps to what Python 3.8 has."""
