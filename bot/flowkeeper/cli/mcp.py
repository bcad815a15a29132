"""`flowkeeper mcp`."""


def mcp() -> None:
    """Give the agent in your editor tools for runs and external stages."""
