"""A web server on the host's loopback that records what reaches it."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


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
