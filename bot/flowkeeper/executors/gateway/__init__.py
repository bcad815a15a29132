"""The model proxy: callers hold a token, and only the gateway holds the provider's key."""

from flowkeeper.executors.gateway.addresses import through
from flowkeeper.executors.gateway.app import ModelGrant, gateway_app

__all__ = ["ModelGrant", "gateway_app", "through"]
