"""Other vendors' command-line agents as executors, each described by a preset."""
