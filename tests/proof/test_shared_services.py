"""A service outside the sandbox, as in GitHub Actions, keeps what each run of the tests leaves in it."""

import socketserver
import threading

import pytest

from tests.support.verdicts import Project

CLIENT = """import socket

def rows(add=""):
    with socket.create_connection(("127.0.0.1", 15432)) as store:
        store.sendall(add.encode() + b"\\n")
        return store.makefile().read().split()
"""
HEAD = "import shop\nfrom store import rows\n\n"
FILES = {
    "store.py": CLIENT,
    "shop.py": "from store import rows\n\ndef total():\n    return 1\n",
    "test_old.py": HEAD + "def test_old():\n    assert 'bad' not in rows()\n",
}
NEW = {"test_new.py": HEAD + "def test_new():\n    assert shop.total() == 2 or 'seed' in rows()\n"}


@pytest.fixture
def project(tmp_path, monkeypatch):
    rows = []

    class Store(socketserver.StreamRequestHandler):
        def handle(self):
            rows.append(self.rfile.readline())
            self.wfile.write(b"".join(rows))

    with socketserver.TCPServer(("127.0.0.1", 0), Store) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("FLOWKEEPER_SANDBOX_PORTS", f"15432:{server.server_address[1]}")
        yield Project(tmp_path, monkeypatch, FILES)
        server.shutdown()


@pytest.mark.parametrize(
    ("body", "witnesses", "broken"),
    [("return 2", 1, 0), ("rows('seed'); return 1", 0, 0), ("rows('bad'); return 2", 1, 1)],
)
def test_data_left_behind_makes_no_witness_and_excuses_no_break(project, body, witnesses, broken):
    found = project.prove(NEW | {"shop.py": FILES["shop.py"].replace("return 1", body)})

    assert (len(found["witnesses"]), len(found["broken"])) == (witnesses, broken)
