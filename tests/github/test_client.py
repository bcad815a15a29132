"""What the client makes of answers whose status alone would mislead."""

import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from flowkeeper.github.client import Client, NoAccess, Refused, Throttled, Unavailable
from flowkeeper.settings import Settings

GRAPHQL_ERRORS = [
    (None, "Something went wrong while executing your query.", Unavailable),
    ("SERVICE_UNAVAILABLE", "Something went wrong while executing your query.", Unavailable),
    ("INTERNAL", "An internal error occurred.", Unavailable),
    ("FORBIDDEN", "Repository was archived so is read-only", NoAccess),
    ("NOT_FOUND", "Could not resolve to a node", Refused),
    ("UNPROCESSABLE", "Pull request is closed", Refused),
    ("UNPROCESSABLE", "was submitted too quickly", Throttled),
    ("RATE_LIMITED", "API rate limit exceeded for installation ID 1.", Throttled),
    ("RATE_LIMIT", "API rate limit already exceeded for installation ID 1.", Throttled),
    (None, "You have exceeded a secondary rate limit.", Throttled),
]


def test_an_error_of_graphqls_is_final_only_if_waiting_would_not_help(site):
    repo = site.process()
    pull = repo.pull(site.stage.open_pull(draft=True).number)

    for kind, message, meaning in GRAPHQL_ERRORS:
        site.stage.hub.fail("POST", "/graphql", 200, type=kind, message=message)
        with pytest.raises(meaning) as raised:
            repo.set_draft(pull, False)
        assert raised.type is meaning, message
        site.advance(3600)


def test_graphqls_hourly_limit_is_waited_out_while_rest_goes_on(site):
    repo = site.process()
    pull = repo.pull(site.stage.open_pull(draft=True).number)
    quota = {"Resource": "graphql", "Limit": 5000, "Remaining": 0, "Reset": int(time.time()) + 1800}
    headers = {f"X-RateLimit-{name}": str(value) for name, value in quota.items()}
    site.stage.hub.fail("POST", "/graphql", 200, headers=headers, message="API rate limit exceeded")

    with pytest.raises(Throttled) as throttled:
        repo.set_draft(pull, False)

    assert throttled.value.wait == pytest.approx(1800, abs=60)
    assert repo.comment(pull.number, "Hello.").body == "Hello."


def test_a_redirect_that_cannot_be_followed_is_never_a_success(site):
    repo, hub = site.process(), site.stage.hub

    hub.fail("POST", "/issues$", 302, headers={"Location": f"{hub.url}/maintenance"})
    with pytest.raises(Unavailable, match="a redirect to"):
        repo.open_issue("A bug", "")
    hub.fail("GET", "/shop$", 301, headers={"Location": hub.url.replace("http", "https")})
    with pytest.raises(Refused, match="FLOWKEEPER_GITHUB_API_URL"):
        repo.info()


def test_a_dropped_connection_repeats_a_read_and_never_a_write():
    asked = []

    class DroppingFirst(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.command in asked:
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n[1]")
            asked.append(self.command)

        def do_POST(self):
            self.do_GET()

    with HTTPServer(("127.0.0.1", 0), DroppingFirst) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        client = Client(Settings(github_api_url=f"http://127.0.0.1:{server.server_port}"))
        assert client.send("GET", "/app", None) == [1]
        with pytest.raises(Unavailable) as lost:
            client.send("POST", "/app", None)
        server.shutdown()

    assert asked == ["GET", "GET", "POST"] and not lost.value.unsent
