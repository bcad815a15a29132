"""A front for a registry that works as the public ones do: with TLS, tokens, and layers on another host."""

import base64
import json
import socket
import ssl
import subprocess
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from tests.support.container_images import PASSWORD, USER
from tests.support.loopback import recording_server

NAMES = ["registry.example.com", "auth.example.com", "layers.example.net"]
LOGIN = "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()


class Front(BaseHTTPRequestHandler):
    def setup(self):
        self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        super().setup()

    def finish(self):
        super().finish()
        self.request.close()

    def do_GET(self):
        (host, port), given = self.headers["Host"].split(":"), self.headers["Authorization"]
        self.server.requests.append((host, given))
        if host == "auth.example.com":
            token = {None: "anyone", LOGIN: "reader"}.get(given)
            self.answer(200 if token else 401, json.dumps({"token": token}).encode())
        elif host == "layers.example.net":
            self.forward(self.path.partition("?")[0])
        elif given != "Bearer reader" and (given is None or "/secret/" in self.path):
            challenge = f'Bearer realm="https://auth.example.com:{port}/token",service="registry"'
            self.refuse(401, "UNAUTHORIZED", {"WWW-Authenticate": challenge})
        elif "/popular/" in self.path:
            self.refuse(429, "TOOMANYREQUESTS", {"Retry-After": "0"})
        elif "/blobs/" in self.path:
            self.answer(307, b"", {"Location": f"https://layers.example.net:{port}{self.path}?key=signed"})
        else:
            self.forward(self.path)

    def forward(self, path):
        kinds = [("Accept", kind) for kind in self.headers.get_all("Accept", [])]
        got = self.server.registry.client.get(path, headers=kinds)
        self.answer(got.status_code, got.content, {"Content-Type": got.headers["Content-Type"]})

    def refuse(self, status, code, headers):
        body = json.dumps({"errors": [{"code": code, "message": "Not now."}]}).encode()
        self.answer(status, body, {"Content-Type": "application/json", **headers})

    def answer(self, status, body, headers=None):
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def hosted_registry(registry, folder, monkeypatch):
    """Has `host`, `certificate`, and `requests`: each one's host and credential. No name is looked up."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    names = ",".join(f"DNS:{name}" for name in NAMES)
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=tests"
    files = ["-addext", f"subjectAltName={names}", "-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **named: look_up("127.0.0.1", *rest, **named))
    monkeypatch.setenv("no_proxy", "*")
    with recording_server(Front) as server:
        server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.tls.load_cert_chain(certificate, key)
        server.registry, server.certificate = registry, certificate
        server.host = f"registry.example.com:{server.server_port}"
        yield server
