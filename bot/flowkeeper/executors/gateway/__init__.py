"""The model proxy: callers hold a token, and only the gateway holds the provider's key."""
