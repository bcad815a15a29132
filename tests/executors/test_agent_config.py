import re
from pathlib import Path

import pytest

from flowkeeper.definitions.role_file import read_role
from flowkeeper.engine.protocol import AgentConfig, McpServer
from flowkeeper.executors.agent_config import agent_config_for, missing_tools, with_tools
from flowkeeper.executors.models import resolve, secret_values, why_unusable
from flowkeeper.executors.routes import UnusableModel
from flowkeeper.settings import Settings, SettingsError, load_settings


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "SPARE_ANTHROPIC_KEY", "OUR_SERVER_KEY"):
        monkeypatch.setenv(name, f"value-of-{name.lower()}\n")


@pytest.fixture
def load(tmp_path, monkeypatch):
    def from_text(text):
        (tmp_path / "settings.yml").write_text(text)
        monkeypatch.setenv("FLOWKEEPER_CONFIG", str(tmp_path / "settings.yml"))
        return load_settings()

    return from_text


def test_the_manuals_list_gives_its_routes_in_order_and_every_key_is_a_secret(load):
    section = (Path(__file__).parents[2] / "docs/models.md").read_text().partition("## Fallbacks")[2]
    settings = load(re.search(r"```yaml\n(.*?)```", section, re.S)[1])

    routes = agent_config_for(settings, "quality").routes

    assert [(route.model, route.key, route.url) for route in routes] == [
        ("anthropic:claude-opus-5-6", "value-of-anthropic_api_key", None),
        ("anthropic:claude-opus-5-6", "value-of-spare_anthropic_key", None),
        ("openai:gpt-6.2-sol", "value-of-openai_api_key", None),
        ("openai:our-model", "value-of-our_server_key", "https://models.example.com/v1"),
    ]
    assert secret_values(settings) == sorted(route.key for route in routes)
    assert resolve("fast", settings) == "anthropic:claude-haiku-5-5"


@pytest.mark.parametrize(
    "text",
    [
        "model: [openai:a key=OUR_SERVER_KEY, anthropic:b]",
        "model: openai:a key = $OUR_SERVER_KEY ,anthropic:b,",
        "model: |\r\n  OpenAI: a  key=${OUR_SERVER_KEY}\r\n  anthropic:b\r\n",
        "models: {fast: [openai:a key=OUR_SERVER_KEY, anthropic:b, anthropic:b]}",
    ],
)
def test_a_list_as_people_write_it(load, text):
    settings = load(text)
    routes = [(route.model, route.key_variable) for route in agent_config_for(settings, "fast").routes]
    assert routes == [("openai:a", "OUR_SERVER_KEY"), ("anthropic:b", "ANTHROPIC_API_KEY")]
    assert "value-of-our_server_key" in secret_values(settings)


def test_the_usual_key_goes_to_no_other_address():
    [route] = agent_config_for(Settings(model="openai:a url=http://127.0.0.1:8000/v1?key=x"), "fast").routes
    assert (route.key, route.url) == (None, "http://127.0.0.1:8000/v1?key=x")


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("openai:a, openai:b key=UNSET_KEY", "`openai:b` needs a key. Set UNSET_KEY"),
        ("openai:a key=sk-pasted", "not the key itself"),
        ("openai:a key=OUR_SERVER_KEY,sk-pasted", "provider:name"),
        ("openai:a sk-pasted", "Put a comma"),
        ("openai:a token=sk-pasted", "write only `key=VARIABLE`"),
        ("openrouter:a", "lacks its maker"),
        ("openai:a url=sk-pasted", "isn't a valid address"),
        ("anthropic:a url=https://models.example.com", "name its key"),
    ],
)
def test_a_mistake_in_a_list_is_named_and_a_pasted_key_is_not_repeated(model, words):
    reason = why_unusable(Settings(model=model))
    assert words in reason and "sk-pasted" not in reason


def test_a_vendor_gets_the_routes_that_it_speaks_or_else_its_providers_default():
    settings = Settings(model="ollama:a, openai:b, openai-responses:c")

    def models(executor):
        return [route.model for route in agent_config_for(settings, "quality", executor).routes]

    assert models("codex") == ["openai:b", "openai-responses:c"]
    assert models("Claude") == ["anthropic:claude-opus-5-6"]


@pytest.mark.parametrize(
    ("executor", "allowed", "words"),
    [
        ("codx", [], "Did you mean `codex`?"),
        ("codex", ["claude"], "doesn't allow the executor `codex`"),
        ("gemini", [], "Set GOOGLE_API_KEY or GEMINI_API_KEY"),
        ("command", [], "Set FLOWKEEPER_AGENT_COMMAND"),
    ],
)
def test_an_executor_that_cannot_be_used(executor, allowed, words):
    with pytest.raises(UnusableModel, match=re.escape(words)):
        agent_config_for(Settings(), "fast", executor, allowed)


def test_the_operators_executor_need_not_speak_to_every_named_model():
    settings = Settings(executor="claude", models={"local": "ollama:a"})
    assert (why_unusable(settings), resolve("local", settings)) == (None, "ollama:a")


def test_a_role_gets_what_it_lists_and_the_operator_provides(load):
    tools = "Read, WebSearch, mcp__docs__find, mcp__docs__open, mcp__my_db__*, mcp__my_db__ask, mcp__absent"
    role, warnings = read_role("reader.md", f"---\nallowed-tools: {tools}\n---\nRead.".encode())
    settings = load("mcpServers: {docs: {command: a, env: {PORT: 80}}, my_db: b, unlisted: c}")

    agent_config = with_tools(AgentConfig(), settings, role)

    assert (role.tools, warnings, agent_config.web_search) == (["read"], [], False)
    assert agent_config.mcp == {
        "docs": McpServer(command="a", env={"PORT": "80"}, tools=["find", "open"]),
        "my_db": McpServer(command="b"),
    }
    server, search = missing_tools(settings, role)
    assert "MCP server absent" in server and "web search" in search
    allowing = load("web_search: true")
    assert with_tools(AgentConfig(), allowing, role).web_search
    assert not with_tools(AgentConfig(), allowing, role.model_copy(update={"web_search": False})).web_search


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("mcp_servers: {docs: {command: npx, args: [docs]}}", "docs: Unknown key `args`"),
        ("mcp_servers: {docs: {env: {A: b}}}", "docs.command: Field required"),
        ("mcp_servers: {my__docs: a}", "can't be a server's name"),
        ("models: {fast: [{model: a}]}", "fast: should be a valid string"),
    ],
)
def test_a_mistake_inside_a_setting_is_placed(load, text, words):
    with pytest.raises(SettingsError, match=f"line 1.*{re.escape(words)}"):
        load(text)
