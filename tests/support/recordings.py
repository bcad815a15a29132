"""Real traffic with GitHub, as PyGithub's source package and @octokit/fixtures have it recorded."""

import ast
import functools
import json
import re
import tarfile
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from tests.support.downloads import npm_package, source_archive
from tests.support.endpoints import endpoint_of
from tests.support.loopback import recording_server

PYGITHUB, FIXTURES = "pygithub==2.11.0", "23.1.2"
DOWNLOAD = "What a redirect led to."
# Scheme, method, host, port, address, headers and body; then status, headers and body.
EXCHANGE = re.compile(r"^https?\n([A-Z]+)\n(.+)\n.+\n(.+)\n.+\n(.*)\n(\d{3})\n(.+)\n(.*)$", re.M)


class Recording(NamedTuple):
    source: str
    method: str
    path: str
    status: int
    headers: dict[str, str]
    text: str

    @property
    def body(self) -> Any:
        try:
            return json.loads(self.text)
        except ValueError:
            return None


class _Player(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        address, playing = urlsplit(self.path), self.server.playing
        endpoint = endpoint_of(self.command, re.sub(r"^/repositories/\d+", "/repos/a/b", address.path))
        if re.search(r"\bpage=(?!1\b)", address.query):
            # A recorded page is played as the only one.
            first = usual(endpoint).body
            status, headers, text = (
                200,
                {},
                json.dumps(dict.fromkeys(first, ()) if isinstance(first, dict) else []),
            )
        elif endpoint is None and self.command == "GET":
            status, headers, text = 200, {}, DOWNLOAD
        else:
            status, headers, text = (playing.pop(endpoint, None) or usual(endpoint))[3:]
        self.send_response_only(status)
        for name, value in headers.items():
            if name not in ("connection", "content-encoding", "content-length", "transfer-encoding"):
                # No redirect may lead away from this server.
                self.send_header(name, re.sub("^https?://[^/]+", self.server.url, value))
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer


@contextmanager
def player():
    """A server at `url`. It gives once each answer that is put in `playing`, and otherwise the usual one."""
    with recording_server(_Player) as server:
        server.url, server.playing = f"http://127.0.0.1:{server.server_port}", {}
        yield server


@functools.cache
def usual(endpoint):
    """The fullest success, if any was recorded."""
    return max(recordings()[endpoint], key=lambda each: (each.status < 300, len(each.text)))


@functools.cache
def recordings():
    """By endpoint. Those of endpoints that the playground lacks are under None."""
    found = defaultdict(list)
    for each in (*_of_pygithub(), *_of_octokit()):
        found[endpoint_of(each.method, each.path)].append(each)
    return dict(found)


def _of_pygithub():
    with tarfile.open(source_archive(PYGITHUB)) as archive:
        for member in archive:
            if member.isfile() and "/ReplayData/" in member.name:
                text = archive.extractfile(member).read().decode().replace("\r\n", "\n")
                for method, host, address, _, status, headers, body in EXCHANGE.findall(text):
                    if host in ("api.github.com", "github.com"):
                        headers = {name.lower(): value for name, value in ast.literal_eval(headers)}
                        path = urlsplit(address).path
                        yield Recording(Path(member.name).stem, method, path, int(status), headers, body)


def _of_octokit():
    scenarios = npm_package("@octokit/fixtures", FIXTURES) / "scenarios/api.github.com"
    for file in sorted(scenarios.glob("*/normalized-fixture.json")):
        for each in json.loads(file.read_text()):
            if "//api.github.com" in each["scope"]:
                headers = {name: str(value) for name, value in each["headers"].items()}
                text = each["response"] if isinstance(each["response"], str) else json.dumps(each["response"])
                path = urlsplit(each["path"]).path
                yield Recording(file.parent.name, each["method"].upper(), path, each["status"], headers, text)
