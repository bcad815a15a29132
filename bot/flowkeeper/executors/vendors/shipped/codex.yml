# Codex
program: codex
install: npm install --global @openai/codex@0.177.4
providers: [openai, openai-responses]
arguments:
  - exec
  - --json
  - --ephemeral
  - --skip-git-repo-check
  # Its own sandbox can't start inside ours.
  - --dangerously-bypass-approvals-and-sandbox
  - "-"
env:
  CODEX_HOME: "{{ folder }}"
  GATEWAY_TOKEN: "{{ key }}"
files:
  config.toml: |
    model = {{ model | tojson }}
    model_provider = "gateway"
    {% if effort %}
    model_reasoning_effort = "{{ effort }}"
    {% endif %}
    web_search = "{{ 'live' if web_search else 'disabled' }}"
    check_for_update_on_startup = false
    analytics.enabled = false

    [model_providers.gateway]
    name = "gateway"
    base_url = "{{ url }}"
    env_key = "GATEWAY_TOKEN"
    wire_api = "responses"
    {% for name, server in mcp.items() %}

    [mcp_servers.{{ name | tojson }}]
    command = {{ server.command | tojson }}
    args = {{ server.args | tojson }}
    required = true
    {% if name in mcp_tools %}
    enabled_tools = {{ mcp_tools[name] | tojson }}
    {% endif %}
    {% for variable, value in server.env.items() %}
    env.{{ variable }} = {{ value | tojson }}
    {% endfor %}
    {% endfor %}
hide: [.codex]
answer: event.item.text if event.type == "item.completed" and event.item.type == "agent_message"
failure: event.error.message if event.type == "turn.failed"
activity: >-
  {"command_execution": "running a command", "file_change": "editing", "web_search": "searching the web",
  "mcp_tool_call": "using " ~ event.item.tool}[event.item.type] if event.type == "item.started"
