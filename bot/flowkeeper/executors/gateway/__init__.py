"""The model proxy: callers hold a token, and only the gateway holds the provider's key."""

from flowkeeper.executors.gateway.addresses import through
from flowkeeper.executors.gateway.app import Grant, gateway_app

__all__ = ["Grant", "gateway_app", "through"]
