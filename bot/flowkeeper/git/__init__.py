"""Trusted bare repositories on the host, and the policy on what enters them."""
