"""Where the LFS client sends our token, against a server that respx plays."""

import hashlib

import httpx
import pytest

from flowkeeper.git.lfs import Pointer
from flowkeeper.git.lfs_server import lfs_server
from flowkeeper.git.program import GitError, RemoteDown
from flowkeeper.git.repository import GitRemote
from flowkeeper.git.source import Source

ORIGIN = "https://git.test/acme/shop"
API = f"{ORIGIN}.git/info/lfs"
CONTENT = b"a picture"
POINTER = Pointer(hashlib.sha256(CONTENT).hexdigest(), len(CONTENT))


def download(folder):
    source = Source(ORIGIN, sign_in=lambda url: GitRemote(url, "secret"))
    with lfs_server(source, None, None, ORIGIN) as server:
        server.download([POINTER], folder)


def offer(href):
    return {"objects": [{"oid": POINTER.oid, "actions": {"download": {"href": href}}}]}


@pytest.mark.parametrize("href", ["https://store.test/file", f"{API}/moved"])
def test_the_token_never_reaches_the_store_that_holds_a_file(respx_mock, tmp_path, href):
    batch = respx_mock.post(f"{API}/objects/batch").respond(json=offer(href))
    respx_mock.get(f"{API}/moved").respond(302, headers={"location": "https://store.test/file"})
    store = respx_mock.get("https://store.test/file").respond(content=CONTENT)

    download(tmp_path)

    assert (tmp_path / POINTER.path).read_bytes() == CONTENT
    assert ["authorization" in each.calls.last.request.headers for each in (batch, store)] == [True, False]


@pytest.mark.parametrize(
    ("answer", "kind", "says"),
    [
        (httpx.Response(429), RemoteDown, "git.test answered 429"),
        (httpx.ConnectError, RemoteDown, "could not be reached"),
        (httpx.Response(404), GitError, "git.test answered 404"),
        (httpx.Response(200, html="<h1>Sign in</h1>"), GitError, "not that of an LFS server"),
        (httpx.Response(200, json=offer("https://store.test/file")), GitError, "other content"),
    ],
)
def test_an_outage_is_told_from_a_wrong_answer_and_nothing_is_kept(respx_mock, tmp_path, answer, kind, says):
    respx_mock.post(f"{API}/objects/batch").mock(side_effect=[answer])
    respx_mock.get("https://store.test/file").respond(content=b"a forgery")

    with pytest.raises(GitError, match=says) as failure:
        download(tmp_path)
    assert (failure.type, (tmp_path / POINTER.path).exists()) == (kind, False)
