"""Lets a sandbox read from private package registries, with a credential that it never holds."""

# What a sandbox has where an installer insists on a credential.
PLACEHOLDER = "added-by-flowkeeper"
