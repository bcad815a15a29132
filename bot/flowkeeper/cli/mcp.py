"""`flowkeeper mcp`."""

import os

from flowkeeper.cli.exits import refuse


def mcp() -> None:
    """Give the agent in your editor tools for runs and external stages.

    The editor starts this, with FLOWKEEPER_URL set to the console's address and FLOWKEEPER_TOKEN to a
    personal token from its Tokens page.
    """
    from flowkeeper.mcp_server.connection import ApiClient, Misconfigured
    from flowkeeper.mcp_server.server import serve
    from flowkeeper.settings import SettingsError, load_settings

    try:
        connection, data_dir = ApiClient(os.environ), load_settings().data_dir
    except (Misconfigured, SettingsError) as error:
        refuse(error)
    serve(connection, data_dir)
