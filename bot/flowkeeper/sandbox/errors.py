"""Failures that are the sandbox's own, not a command's."""


class SandboxError(Exception):
    """The message is for the operator."""


class SandboxWontStart(SandboxError):
    """The system refuses a sandbox. `remedies` knows why it may."""


class Cancelled(Exception):
    """The job was cancelled, and its commands have been killed."""


class OutOfTime(Exception):
    """The job's own time is spent, and its commands have been killed."""


class TooLarge(Exception):
    """A file is over the limit that its reader gave."""
