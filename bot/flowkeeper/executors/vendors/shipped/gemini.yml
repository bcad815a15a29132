# Gemini CLI
program: gemini
install: npm install --global @google/gemini-cli@0.72.0
providers: [google]
arguments:
  - --output-format=stream-json
  - --model={{ model }}
  - --approval-mode=yolo
  - --skip-trust
env:
  GOOGLE_GEMINI_BASE_URL: "{{ url }}"
  GEMINI_API_KEY: "{{ key }}"
  GEMINI_CLI_HOME: "{{ folder }}"
  # It would start a second Node only to raise its heap limit.
  GEMINI_CLI_NO_RELAUNCH: true
files:
  # It refuses to read what git ignores, and attachments and earlier artifacts are there.
  not-ignored: "!/.workbench\n!/.workbench/**"
  .gemini/settings.json: |
    {
      "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}},
      "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
      "privacy": {"usageStatisticsEnabled": false},
      "advanced": {"ignoreLocalEnv": true},
      {# It joins this path to the workspace's, so it has to climb to the root first. #}
      "context": {"fileFiltering": {"customIgnoreFilePaths": {{ ["../" * 32 ~ folder ~ "/not-ignored"] | tojson }}}},
      "tools": {"exclude": {{ (["web_fetch"] + ([] if web_search else ["google_web_search"])) | tojson }}},
      "mcpServers": {
        {% for name, server in mcp.items() %}
        {% set only = {"includeTools": mcp_tools[name]} if name in mcp_tools else {} %}
        {{ name | tojson }}: {{ dict(server, **only) | tojson }}{{ "" if loop.last else "," }}
        {% endfor %}
      }
    }
hide: [.gemini]
answer: event.content if event.type == "message" and event.role == "assistant"
answerInPieces: true
failure: (event.error.message or event.status) if event.type == "result" and event.status != "success"
activity: ("using " ~ event.tool_name) if event.type == "tool_use"
