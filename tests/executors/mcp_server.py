"""An MCP server for the sandbox's own Python, with a tool for each way to behave or misbehave."""

import json
import os
import sys
from pathlib import Path


def text(words, **more):
    return {"result": {"content": [{"type": "text", "text": words}], **more}}


TOOLS = {
    "where": lambda: text(f"{os.environ.get('GREETING')} from {Path.cwd()}"),
    "repeat": lambda word, times=1: text(word * times),
    "fail": lambda: text("No such page.", isError=True),
    "refuse": lambda: {"error": {"code": -32602, "message": "Unknown argument."}},
    "picture": lambda data="AAAA", times=1: {
        "result": {"content": [{"type": "image", "data": data, "mimeType": "image/png"}] * times}
    },
    "figures": lambda: {"result": {"content": [], "structuredContent": {"total": 3}}},
    "garble": lambda: {"result": {"content": "plain"}},
    "hang": lambda: None,
    "crash": lambda: sys.exit(3),
    "odd.name": lambda: text("Reached."),
}


def answer(method, params):
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "sample", "version": "1"}}
        return {"result": {"protocolVersion": params["protocolVersion"], **about}}
    if method == "tools/list":
        tools = [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]
        page = {"tools": tools[2:]} if params.get("cursor") else {"tools": tools[:2], "nextCursor": "2"}
        return {"result": page}
    return TOOLS[params["name"]](**params.get("arguments", {}))


print("Listening on standard input.", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request and (reply := answer(request["method"], request.get("params") or {})):
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
