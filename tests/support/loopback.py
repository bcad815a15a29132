"""Web servers on the host's loopback: one that records what reaches it, and a proxy."""

import threading
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or b"served"
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def recording_server(handler=Handler):
    """Has `server_port` and `requests`. It answers with the request's body, or with `served`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def fetch(url, *options):
    """A command that asks the sandbox's proxy even for a loopback address, and prints the answer."""
    return " ".join(["curl -sS --max-time 20 --noproxy ''", *options, url])


class Forwarder(BaseHTTPRequestHandler):
    def do_GET(self):
        upstream = HTTPConnection(self.server.target)
        try:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            upstream.request(self.command, self.path, body, dict(self.headers))
            answer = upstream.getresponse()
            status, headers, content = answer.status, answer.getheaders(), answer.read()
        except (OSError, HTTPException):
            status, headers, content = self.server.status_when_down, [], b"The service is down."
        finally:
            upstream.close()
        self.server.statuses.append(status)
        # The browser may have left meanwhile.
        with suppress(OSError):
            self.send_response_only(status)
            for name, value in headers:
                if name != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    do_POST = do_GET


@contextmanager
def buffering_proxy(url):
    """As some tunnels do, it passes an answer on only once that has ended. Has `url` and `statuses`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Forwarder) as server:
        server.target, server.url = urlsplit(url).netloc, f"http://127.0.0.1:{server.server_port}"
        server.statuses, server.status_when_down = [], 502
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
