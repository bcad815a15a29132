"""Joins the tools, and serves them on the standard streams. None of them answers a gate."""

from collections.abc import Callable
from contextlib import closing
from importlib.metadata import version
from inspect import getdoc
from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

from flowkeeper.mcp_server.connection import ApiClient
from flowkeeper.mcp_server.folder import file_name
from flowkeeper.mcp_server.reading import Reading
from flowkeeper.mcp_server.stages import Stages

Tool = Callable[..., object]
INSTRUCTIONS = (
    "Flowkeeper runs staged pipelines of agents on GitHub issues. To do a stage that is for you:"
    " list_open_stages, claim_stage, work in its folder while calling report_progress, then submit_stage."
    " Only people approve a run's gates, on GitHub or in the console."
)


def serve(connection: ApiClient, data_dir: Path) -> None:
    """Until the editor closes the streams. Stages that are still held are then given back."""
    server = MCPServer(
        "flowkeeper", instructions=INSTRUCTIONS, version=version("flowkeeper"), log_level="WARNING"
    )
    root = data_dir.absolute() / "external" / file_name(connection.http.base_url.netloc.decode())
    runs, stages = Reading(connection), Stages(connection, root)
    reading: list[Tool] = [
        runs.list_runs,
        runs.get_run,
        runs.list_artifacts,
        runs.read_artifact,
        stages.list_open_stages,
    ]
    working: list[Tool] = [
        stages.claim_stage,
        stages.report_progress,
        stages.ask_question,
        stages.submit_stage,
        stages.release_stage,
    ]
    for tool in (*reading, *working):
        hints = ToolAnnotations(read_only_hint=tool in reading, destructive_hint=False)
        server.add_tool(tool, description=getdoc(tool), annotations=hints)
    with closing(stages):
        server.run("stdio")
