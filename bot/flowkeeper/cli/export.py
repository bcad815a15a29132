"""`flowkeeper export`."""


def export() -> None:
    """Write an artifact, a run or a month's report as a document."""
