"""The failure that is the sandbox's own, not a command's."""


class SandboxError(Exception):
    """The sandbox could not start, or broke. The message is for the operator."""
