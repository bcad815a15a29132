"""An editor: the official MCP client, with the real `flowkeeper mcp` behind it."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

FLOWKEEPER = str(Path(sys.executable).with_name("flowkeeper"))


class Editor:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    @property
    def tools(self):
        return self._portal.call(self._client.list_tools).tools

    def call(self, tool, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        assert not result.is_error, result.content[0].text
        return result.structured_content.get("result", result.structured_content)

    def refusal(self, tool, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        assert result.is_error, result.content[0].text
        return result.content[0].text


@contextmanager
def editor(url, token, home):
    variables = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "FLOWKEEPER_DATA_DIR": str(home / "data"),
        "FLOWKEEPER_URL": url,
        "FLOWKEEPER_TOKEN": token,
    }
    client = Client(StdioServerParameters(command=FLOWKEEPER, args=["mcp"], env=variables, cwd=home))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Editor(portal, client)
