# OpenCode
program: opencode
install: npm install --global opencode-ai@1.19.5
providers: [anthropic, openai, openai-responses, google, openrouter, ollama]
arguments: [run, --pure, --format=json, --title=stage, --auto]
env:
  OPENCODE_CONFIG: "{{ folder }}/opencode.json"
  OPENCODE_DISABLE_PROJECT_CONFIG: 1
  OPENCODE_DISABLE_MODELS_FETCH: 1
  OPENCODE_DISABLE_LSP_DOWNLOAD: 1
files:
  opencode.json: |
    {% set package, path = {
      "messages": ("anthropic", "/v1"), "gemini": ("google", "/v1beta"),
      "responses": ("openai", ""), "chat": ("openai-compatible", "")}[protocol] %}
    {# Under its own name for OpenAI it speaks only Responses. #}
    {% set id = "compatible" if provider == "openai" and protocol == "chat" else provider %}
    {
      "model": {{ (id ~ "/" ~ model) | tojson }},
      "enabled_providers": ["{{ id }}"],
      "provider": {"{{ id }}": {
        "npm": "@ai-sdk/{{ package }}",
        "options": {"baseURL": "{{ url }}{{ path }}", "apiKey": "{{ key }}"},
        "models": { {{ model | tojson }}: {} }
      }},
      "autoupdate": false,
      "share": "disabled",
      "snapshot": false,
      "permission": {"webfetch": "deny", "websearch": "deny"},
      "mcp": {
        {% for name, server in mcp.items() %}
        {{ name | tojson }}: {{
          {"type": "local", "command": [server.command] + server.args, "environment": server.env} | tojson
        }}{{ "" if loop.last else "," }}
        {% endfor %}
      }
    }
# It reads the other agents' folders too.
hide: [.opencode, opencode.json, opencode.jsonc, .claude]
answer: event.part.text if event.type == "text"
failure: (event.error.data.message or event.error.name) if event.type == "error"
activity: ("using " ~ event.part.tool) if event.type == "tool_use"
