"""Lets a sandbox read from private package registries, with a credential that it never holds."""

from http import HTTPStatus

REFUSALS = {HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN}
# What a sandbox has where an installer insists on a credential.
PLACEHOLDER = "added-by-flowkeeper"
