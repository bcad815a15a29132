"""Failures that are the sandbox's own, not a command's."""


class SandboxError(Exception):
    """The message is for the operator."""


class SandboxWontStart(SandboxError):
    """The system refuses a sandbox. `remedies` knows why it may."""
