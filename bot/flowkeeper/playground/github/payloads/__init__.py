"""The JSON in which REST replies and webhooks describe each kind of record."""
