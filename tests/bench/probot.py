"""The peer: Probot with no logging, which appends each command to a file, syncs it, and ignores the rest."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager

from tests.support.downloads import cache_entry

VERSION = "14.3.2"
APP = """
import { open } from "node:fs/promises";
import pino from "pino";
import { Probot, Server } from "probot";

const options = JSON.parse(process.env.OPTIONS);
const log = pino({ enabled: false });
const Configured = Probot.defaults({ ...options.app, log });
const server = new Server({ ...options.server, log, Probot: Configured });
const file = await open(options.file, "a");
await server.load((app) =>
  app.on(["issue_comment.created", "pull_request_review_comment.created"], async ({ id, payload }) => {
    if (!payload.comment.body.startsWith("/flow")) return;
    await file.write(JSON.stringify({ id, payload }) + "\\n");
    await file.sync();
  }),
);
await server.start();
console.log("listening");
"""


@contextmanager
def running_probot(app, file):
    """Its webhook's address. `app` is the playground's, for a key and a secret."""
    with cache_entry(f"probot-{VERSION}") as folder:
        if not (folder / "node_modules/probot").exists():
            install = ["npm", "install", "--prefix", folder, "--ignore-scripts", "--loglevel=error"]
            subprocess.run([*install, f"probot@{VERSION}"], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = {
        "file": str(file),
        "server": {"host": "127.0.0.1", "port": port, "webhookPath": "/webhook"},
        "app": {
            "appId": app.id,
            "privateKey": app.pem,
            "secret": app.webhook_secret,
            "baseUrl": app.site.api_url,
        },
    }
    environment = {
        "PATH": os.environ["PATH"],
        "NODE_ENV": "production",
        "OPTIONS": json.dumps(options),
    }
    command = ["node", "--input-type=module", "--eval", APP]
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "listening\n", "Probot did not start, or is logging."
            yield f"http://127.0.0.1:{port}/webhook"
        finally:
            process.kill()
