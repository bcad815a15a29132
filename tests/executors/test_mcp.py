import re
import shutil
import subprocess
from pathlib import Path

import pytest

from flowkeeper.definitions.role_file import read_role
from flowkeeper.engine.protocol import AgentConfig, McpServer
from flowkeeper.executors.agent_config import with_tools
from flowkeeper.executors.builtin import mcp_link, mcp_tools
from flowkeeper.playground.model import Call, Reply, call
from flowkeeper.settings import load_settings
from tests.support.downloads import cache_entry
from tests.support.shell import shell_in

SERVER = Path(__file__).with_name("mcp_server.py")
MANUAL = (Path(__file__).parents[2] / "docs/models.md").read_text()


def sample(bench, command="python3 server.py", **fields):
    bench.put("server.py", SERVER.read_text())
    return {"mcp": {"sample": McpServer(command=command, **fields)}}


def test_a_servers_tools_run_in_the_sandbox(bench, each_protocol):
    result = bench.tool(call("mcp__sample__where"), extras=sample(bench, env={"GREETING": "Hello"}))

    assert (result.text, result.failed) == (f"Hello from {bench.shell.workspace}", False)
    offered = bench.model.requests[0].tools
    assert {"read", "mcp__sample__where", "mcp__sample__crash"} <= set(offered)
    assert all(re.fullmatch(r"[\w-]{1,64}", name) for name in offered)
    assert "server.py" not in bench.shell.run("cat /proc/[0-9]*/cmdline").output


def test_a_role_gets_only_the_tools_that_it_lists(bench):
    result = bench.tool(call("mcp__sample__where"), tools=[], extras=sample(bench, tools=["repeat"]))
    assert result.failed and "You have: mcp__sample__repeat." in result.text


def test_a_tool_with_a_name_that_providers_refuse_can_be_called(bench):
    def script(request):
        return request.results[0].text if request.results else call(request.tools[0])

    assert bench.run(script, tools=[], extras=sample(bench, tools=["odd.name"])).artifact == "Reached."


def test_whatever_a_tool_does_the_model_is_told_and_the_stage_goes_on(bench):
    expected = [
        (call("mcp__sample__fail"), True, "No such page."),
        (call("mcp__sample__refuse"), True, "Unknown argument."),
        (call("mcp__sample__garble"), True, "isn't valid MCP"),
        (call("mcp__sample__picture"), False, "image was left out"),
        (call("mcp__sample__figures"), False, '{"total": 3}'),
        (Call("mcp__sample__repeat", "[1]"), True, "should be an object"),
        (call("mcp__sample__repeat", word="é", times=30_000), False, "6,000 more characters"),
        (call("mcp__sample__repeat", word="a", times=25_000_000), True, "over 10,000,000 bytes"),
        (call("mcp__sample__repeat", word="still here"), False, "still here"),
        (call("mcp__sample__crash"), True, "has stopped"),
        (call("mcp__sample__where"), True, "has stopped"),
    ]
    result = bench.play(Reply(calls=[each for each, _, _ in expected]), "Done.", extras=sample(bench))

    assert result.artifact == "Done."
    for told, (_, failed, words) in zip(bench.model.requests[-1].results, expected, strict=True):
        assert (told.failed, words in told.text) == (failed, True), told.text[-200:]


def test_a_call_has_a_time_limit(bench, monkeypatch):
    monkeypatch.setattr(mcp_link, "CALL_SECONDS", 0)
    assert "didn't answer" in bench.tool(call("mcp__sample__hang"), extras=sample(bench)).text


def test_a_cancel_ends_a_call(bench):
    heartbeat = bench.heartbeat

    def cancel_after_the_call_begins(progress):
        guidance = heartbeat(progress)
        bench.cancel |= progress.activity == "mcp__sample__hang"
        return guidance

    bench.heartbeat = cancel_after_the_call_begins
    result = bench.play(call("mcp__sample__hang"), extras=sample(bench))

    assert (result.problem.cause, result.usage.calls) == ("cancelled", 1)


@pytest.mark.parametrize(
    ("server", "words", "log"),
    [
        ({"command": "no-such-server"}, "FLOWKEEPER_SANDBOX_PATHS", "no-such-server"),
        ({"command": "echo No display >&2; exit 4"}, "exited with status 4", "No display"),
        ({"tools": ["repeet"]}, "Did you mean `repeat`?", ""),
    ],
)
def test_a_server_that_cannot_serve_stops_the_stage_before_any_spending(bench, server, words, log):
    problem = bench.play("Done.", extras=sample(bench, **server)).problem

    assert problem.cause == "agent" and "`sample`" in problem.message and words in problem.message
    assert log in problem.log
    assert not bench.model.requests


def test_a_program_that_is_no_server_is_given_up_on(bench, monkeypatch):
    monkeypatch.setattr(mcp_link, "START_SECONDS", 0)
    assert "didn't answer" in bench.play("Done.", extras=sample(bench, "sleep 600")).problem.message


def test_too_many_tools_are_refused(bench, monkeypatch):
    monkeypatch.setattr(mcp_tools, "MAX_TOOLS", 9)
    assert "offer 10 tools" in bench.play("Done.", extras=sample(bench)).problem.message


def installed_browser_server():
    package = re.search(r"@playwright/mcp@[\d.]+", MANUAL)[0]
    with cache_entry(f"playwright-mcp-{package.rpartition('@')[2]}") as folder:
        if not (folder / "node_modules/.bin/playwright-mcp").exists():
            install = ["npm", "install", "--prefix", folder, "--ignore-scripts", "--loglevel=error", package]
            subprocess.run(install, check=True)
        return folder


def test_the_manuals_browser_shows_the_agent_a_page_served_in_its_sandbox(
    bench, tmp_path_factory, monkeypatch
):
    section = MANUAL.partition("### A browser")[2]
    written, role = (re.search(f"```{kind}\n(.*?)```", section, re.S)[1] for kind in ("yaml", "markdown"))
    file = tmp_path_factory.mktemp("operator") / "settings.yml"
    written = written.replace("/opt/browser", str(installed_browser_server()))
    file.write_text(written.replace("/usr/bin/chromium", shutil.which("chromium")))
    monkeypatch.setenv("FLOWKEEPER_CONFIG", str(file))
    settings = load_settings()
    agent_config = with_tools(AgentConfig(), settings, read_role("viewer.md", role.encode())[0])
    bench.put(
        "index.html", "<h1></h1><script>document.querySelector('h1').append(`Total: ${6 * 7}`)</script>"
    )
    serve = "python3 -m http.server 8000 &>/dev/null & until (: </dev/tcp/127.0.0.1/8000); do sleep .1; done"

    with shell_in(bench.folder, sandbox_paths=settings.sandbox_paths) as bench.shell:
        result = bench.play(
            call("run", command=serve),
            call("mcp__browser__browser_navigate", url="http://127.0.0.1:8000/"),
            call("mcp__browser__browser_take_screenshot", type="jpeg"),
            call("mcp__browser__browser_snapshot"),
            "Done.",
            extras={"mcp": agent_config.mcp},
        )

    assert result.problem is None
    assert len(bench.model.requests[-1].images) == 1
    assert 'heading "Total: 42"' in bench.model.requests[-1].results[-1].text
    assert sorted(path.name for path in bench.folder.iterdir()) == [".git", "index.html"]
