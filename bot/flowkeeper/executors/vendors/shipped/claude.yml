# Claude Code
program: claude
install: npm install --global @anthropic-ai/claude-code@2.1.358
providers: [anthropic]
arguments:
  - --print
  - --output-format=stream-json
  - --verbose
  - --model={{ model }}
  - "{% if effort %}--effort={{ 'low' if effort in ('none', 'minimal') else effort }}{% endif %}"
  - --permission-mode=bypassPermissions
  - --no-session-persistence
  - --setting-sources=user
  - --strict-mcp-config
  - --mcp-config={{ folder }}/mcp.json
  - --disallowed-tools=WebFetch{{ '' if web_search else ',WebSearch' }}
env:
  ANTHROPIC_BASE_URL: "{{ url }}"
  ANTHROPIC_API_KEY: "{{ key }}"
  CLAUDE_CONFIG_DIR: "{{ folder }}"
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: 1
files:
  mcp.json: '{"mcpServers": {{ mcp | tojson }}}'
hide: [.claude, .mcp.json]
answer: event.result if event.type == "result"
failure: (event.result or event.subtype) if event.type == "result" and event.is_error
activity: >-
  "using " ~ event.message.content[0].name
  if event.type == "assistant" and event.message.content[0].type == "tool_use"
