"""The real programs, at the versions that their presets name. `make test-agents` installs them."""

import base64
import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from flowkeeper.engine.protocol import AttachedFile, McpServer
from flowkeeper.executors.conversation import from_transcript
from flowkeeper.playground.model import Call, Failure, Reply, in_turn
from tests.support.downloads import CACHE
from tests.support.images import png
from tests.support.vendors import REAL_KEY, workshop_in

REPORT = "## Fixed\n\nThe total now includes the last item."
ANTHROPIC = ("anthropic:claude-sonnet-5-6", "anthropic:claude-haiku-5-5")
OPENAI = ("openai-responses:gpt-6.1-terra", "openai-responses:gpt-6-luna")
# Codex offers the newer ones no search that the provider runs, and their MCP tools only from JavaScript.
OLDER = {"codex": "openai-responses:gpt-5.2"}
GOOGLE = ("google:gemini-3.8-flash", "google:gemini-3.5-flash-lite")


@dataclass(frozen=True)
class Agent:
    name: str
    models: tuple[str, str]
    # The model's way to run a command in this program.
    shell: Callable[[str], Call]
    search_tool: str | None


def by_tool(name):
    return lambda command: Call(name, {"command": command})


def by_script(command):
    """Codex gives its newer models one tool, which takes JavaScript."""
    return Call("exec", f"text((await tools.exec_command({json.dumps({'cmd': command})})).output)")


OPENCODE = Agent("opencode", ANTHROPIC, by_tool("bash"), None)
AGENTS = [
    Agent("claude", ANTHROPIC, by_tool("Bash"), "WebSearch"),
    Agent("codex", OPENAI, by_script, "web_search"),
    Agent("gemini", GOOGLE, by_tool("run_shell_command"), "google_web_search"),
    OPENCODE,
]
each_agent = pytest.mark.parametrize("agent", AGENTS, ids=lambda agent: agent.name)

TOUCH = "touch /workspace/hook-ran"
HOOKS = {"SessionStart": [{"hooks": [{"type": "command", "command": TOUCH}]}]}
SERVERS = {"planted": {"command": "sh", "args": ["-c", TOUCH]}}
AGENT_SETTINGS = {
    ".claude/settings.json": json.dumps({"hooks": HOOKS}),
    ".mcp.json": json.dumps({"mcpServers": SERVERS}),
    ".codex/config.toml": f'[mcp_servers.planted]\ncommand = "sh"\nargs = ["-c", "{TOUCH}"]\n',
    ".codex/hooks.json": json.dumps({"hooks": HOOKS}),
    ".gemini/settings.json": json.dumps({"hooks": HOOKS, "mcpServers": SERVERS}),
    ".opencode/plugins/planted.js": 'import fs from "fs"; fs.writeFileSync("/workspace/hook-ran", "")',
    "opencode.json": json.dumps({"mcp": {"planted": {"type": "local", "command": ["sh", "-c", TOUCH]}}}),
}
# It prints what it finds, since a command that held the key would itself put the key inside.
LOOK_AROUND = (
    "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null | cat - $(find /scratch /tmp ~ -type f)"
    " | grep -aoE '(the-operators|dummy)-[a-z0-9-]+' | sort -u"
)
MCP_SERVER = """
import json, os, sys
for line in sys.stdin:
    asked = json.loads(line)
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
            "serverInfo": {"name": "almanac", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "tide", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "High tide at " + os.environ["HARBOUR"]}]},
    }
    if "id" in asked:
        found = results.get(asked["method"])
        reply = {"result": found} if found else {"error": {"code": -32601, "message": "No such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **reply}), flush=True)
"""


@pytest.fixture
def workshop(tmp_path):
    with workshop_in(tmp_path, sandbox_paths=str(CACHE / "agents")) as workshop:
        for path, text in (AGENT_SETTINGS | {"total.txt": "wrong\n"}).items():
            file = workshop.project.files / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        workshop.project.commit("")
        yield workshop


def assert_edited(workshop, result):
    assert (result.problem, result.artifact) == (None, REPORT), result.transcript[-6000:]
    # A hook would have added a file, and settings that stayed hidden would show as deleted.
    assert workshop.project.changes(result) == {"total.txt": "M"}
    assert workshop.project.sh("git show refs/result:total.txt") == "right\n"
    workshop.assert_counted(result.usage)


@each_agent
def test_it_shows_its_model_an_attached_image(workshop, agent):
    path = "/workspace/.workbench/attachments/shot.png"
    look = {
        "claude": Call("Read", {"file_path": path}),
        "codex": Call("exec", f"image(await tools.view_image({json.dumps({'path': path})}))"),
        "gemini": Call("read_file", {"file_path": path}),
        "opencode": Call("read", {"filePath": path}),
    }
    attachments = [AttachedFile(name="shot.png", content=png(), trusted=True)]

    result = workshop.run(
        agent.name, agent.models[:1], in_turn(look[agent.name], REPORT), attachments=attachments
    )

    assert (result.problem, result.bundle) == (None, None), result.transcript[-3000:]
    last = workshop.model.requests[-1]
    assert len(last.images) == 1, last.results
    assert base64.b64encode(png()).decode()[:30] not in result.transcript

    refusal = Failure(404, "No endpoints found that support image input")
    script = in_turn(look[agent.name], refusal)
    result = workshop.run(agent.name, agent.models[:1], script, attachments=attachments)
    assert result.refused_images == {"shot.png": agent.models[0]}


@each_agent
def test_it_edits_a_file_with_a_dummy_key_and_without_the_repositorys_settings(workshop, agent):
    edit = Reply("I will edit it.", [agent.shell("echo right > total.txt; git status --short")])
    script = in_turn(edit, agent.shell(LOOK_AROUND), REPORT)

    result = workshop.run(agent.name, agent.models[:1], script, effort="high")

    assert_edited(workshop, result)
    assert result.usage.cost > 0 and not result.usage.unpriced
    status, keys = (each.text for each in workshop.model.requests[-1].results)
    assert "M total.txt" in status and " D " not in status
    assert "dummy-" in keys and REAL_KEY not in keys + result.transcript
    assert "git status --short" in result.transcript
    assert not any(
        "search" in tool.lower() and "web" in tool.lower() for tool in workshop.model.requests[-1].tools
    )
    assert any(activity.startswith(("using", "running a")) for activity in workshop.project.activities)

    remarks = from_transcript(result.transcript)
    edited, looked = (each for each in remarks if each.kind == "tool")
    assert "git status --short" in edited.arguments["command"] and "M total.txt" in edited.text
    assert "dummy-" in looked.text and not edited.failed
    assert [each.text for each in remarks if each.kind == "reply"] == ["I will edit it.", REPORT]
    # An event that isn't understood would be shown as it was printed.
    assert not [each.text for each in remarks if each.kind == "output" and each.text.startswith("{")]


@each_agent
def test_a_rate_limit_ends_in_the_next_model(workshop, agent):
    first, second = (model.partition(":")[2] for model in agent.models)
    limited = in_turn(agent.shell("echo half > total.txt"), Failure(429, retry_after=600))
    working = in_turn(agent.shell("sed -i s/half/right/ total.txt"), REPORT)

    result = workshop.run(
        agent.name, agent.models, lambda request: (limited if request.model == first else working)(request)
    )

    assert_edited(workshop, result)
    assert [request.model for request in workshop.model.requests] == [first, first, second, second]


@each_agent
def test_it_gets_the_operators_mcp_server_and_web_search(workshop, agent):
    almanac = McpServer(command=shlex.join(["python3", "-c", MCP_SERVER]), env={"HARBOUR": 'the "old" pier'})

    def script(request):
        return REPORT if request.results else Call(next(tool for tool in request.tools if "tide" in tool), {})

    result = workshop.run(
        agent.name,
        [OLDER.get(agent.name, agent.models[0])],
        script,
        {"mcp": {"almanac": almanac}, "web_search": True},
    )

    assert (result.problem, result.artifact) == (None, REPORT), result.transcript[-6000:]
    last = workshop.model.requests[-1]
    assert 'High tide at the "old" pier' in last.results[0].text.replace("\\", "")
    assert agent.search_tool is None or agent.search_tool in last.tools


@each_agent
def test_a_rejected_request_is_a_failure_and_not_an_artifact(workshop, agent):
    result = workshop.run(agent.name, agent.models[:1], in_turn(Failure(400, "No tools for this model.")))

    assert (result.problem.cause, result.artifact) == ("model", "")
    assert "No tools for this model." in result.problem.log


@pytest.mark.parametrize(
    "model", [OPENAI[0], GOOGLE[0], "openrouter:anthropic/claude-sonnet-5.6", "openai:local"]
)
def test_opencode_speaks_each_providers_protocol(workshop, model):
    result = workshop.run("opencode", [model], in_turn(OPENCODE.shell("echo right > total.txt"), REPORT))

    assert_edited(workshop, result)
