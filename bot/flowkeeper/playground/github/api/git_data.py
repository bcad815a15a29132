"""The Git data API: blobs, trees, commits that GitHub signs, and refs."""

import base64
import secrets
import tempfile
from typing import Literal
from urllib.parse import urlsplit

from pydantic import BaseModel

from flowkeeper.playground.github.api.call import Call, Endpoints
from flowkeeper.playground.github.apps import grants
from flowkeeper.playground.github.payloads.accounts import Json, timestamp
from flowkeeper.playground.github.refusal import Refusal
from flowkeeper.playground.github.repos import Repo

NO_OBJECT = "0" * 40

endpoints = Endpoints("/repos/{owner}/{repo}/git")


class NewBlob(BaseModel):
    content: str
    encoding: Literal["utf-8", "base64"] = "utf-8"


class Item(BaseModel):
    path: str
    mode: Literal["100644", "100755", "160000", "120000"]
    type: Literal["blob", "commit"]
    sha: str | None = None
    content: str | None = None


class NewTree(BaseModel):
    tree: list[Item]
    base_tree: str | None = None


class Person(BaseModel):
    name: str
    email: str


class NewCommit(BaseModel):
    message: str
    tree: str
    parents: list[str] = []
    author: Person | None = None
    committer: Person | None = None


class RefChange(BaseModel):
    sha: str
    ref: str = ""
    force: bool = False


def _store(repo: Repo, kind: str, content: bytes) -> str:
    return repo.git.run("hash-object", "-w", "-t", kind, "--stdin", stdin=content).decode().strip()


def _link(repo: Repo, kind: str, sha: str) -> Json:
    return {"sha": sha, "url": f"{repo.api_url}/git/{kind}s/{sha}"}


def _require(repo: Repo, kind: str, sha: str) -> None:
    if repo.git.find(f"{sha}^{{{kind}}}") != sha:
        raise Refusal(422, f"{sha} is not a valid {kind}")


@endpoints.on("POST", "/blobs", 201)
def create_blob(call: Call) -> Json:
    repo, blob = call.repo("contents", "write"), call.body(NewBlob)
    content = base64.b64decode(blob.content) if blob.encoding == "base64" else blob.content.encode()
    return _link(repo, "blob", _store(repo, "blob", content))


@endpoints.on("POST", "/trees", 201)
def create_tree(call: Call) -> Json:
    repo, asked = call.repo("contents", "write"), call.body(NewTree)
    present = set(repo.git.paths(asked.base_tree)) if asked.base_tree else set()
    edits = "".join(f"{_index_entry(repo, item, present)}\t{item.path}\0" for item in asked.tree)
    with tempfile.TemporaryDirectory() as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        repo.git.run("read-tree", asked.base_tree or "--empty", stdin=b"", **index)
        repo.git.run("update-index", "-z", "--index-info", stdin=edits.encode(), **index)
        sha = repo.git.run("write-tree", stdin=b"", **index).decode().strip()
    rows = (row.partition("\t") for row in repo.git.text("ls-tree", "-z", sha).split("\0")[:-1])
    entries = ((path, *facts.split()) for facts, _, path in rows)
    listed = [
        _link(repo, kind, id) | {"path": path, "mode": mode, "type": kind} for path, mode, kind, id in entries
    ]
    return _link(repo, "tree", sha) | {"truncated": False, "tree": listed}


def _index_entry(repo: Repo, item: Item, present: set[str]) -> str:
    if ("sha" in item.model_fields_set) == (item.content is not None):
        raise Refusal(422, "Must supply either tree.sha or tree.content.")
    if item.content is not None:
        return f"{item.mode} {_store(repo, 'blob', item.content.encode())}"
    if item.sha is None and item.path not in present:
        raise Refusal(422, "GitRPC::BadObjectState")
    if item.sha and item.type == "blob":
        _require(repo, "blob", item.sha)
    return f"{item.mode} {item.sha}" if item.sha else f"0 {NO_OBJECT}"


@endpoints.on("POST", "/commits", 201)
def create_commit(call: Call) -> Json:
    repo, asked, site = call.repo("contents", "write"), call.body(NewCommit), call.site
    _require(repo, "tree", asked.tree)
    for parent in asked.parents:
        _require(repo, "commit", parent)
    host, now = urlsplit(site.url).hostname, site.now()
    bot = Person(name=call.actor, email=f"{site.user(call.actor).id}+{call.actor}@users.noreply.{host}")
    is_signed = site.signs_commits and not (asked.author or asked.committer)
    author = asked.author or bot
    committer = Person(name="GitHub", email=f"noreply@{host}") if is_signed else asked.committer or author
    people = {"author": author, "committer": committer}
    headers = [f"tree {asked.tree}", *(f"parent {parent}" for parent in asked.parents)]
    headers += [
        f"{role} {who.name} <{who.email}> {int(now.timestamp())} +0000" for role, who in people.items()
    ]
    payload = "\n".join([*headers, "", asked.message])
    # No key made it, but like a real one it differs each time.
    signature = f"-----BEGIN PGP SIGNATURE-----\n\n{secrets.token_hex(32)}\n-----END PGP SIGNATURE-----"
    headers += ["gpgsig " + signature.replace("\n", "\n ")] if is_signed else []
    sha = _store(repo, "commit", "\n".join([*headers, "", asked.message]).encode())
    if is_signed:
        repo.branch_rules.signed_commits.add(sha)
    evidence = {"signature": signature, "payload": payload, "verified_at": timestamp(now)}
    return {
        **_link(repo, "commit", sha),
        **{role: who.model_dump() | {"date": timestamp(now)} for role, who in people.items()},
        "node_id": f"C_{sha}",
        "html_url": repo.html_url,
        "message": asked.message,
        "tree": _link(repo, "tree", asked.tree),
        "parents": [_link(repo, "commit", each) | {"html_url": repo.html_url} for each in asked.parents],
        "verification": {
            "verified": is_signed,
            "reason": "valid" if is_signed else "unsigned",
            **(evidence if is_signed else dict.fromkeys(evidence)),
        },
    }


@endpoints.on("POST", "/refs", 201)
def create_ref(call: Call) -> Json:
    repo, asked = call.repo("contents", "write"), call.body(RefChange)
    if not asked.ref.startswith("refs/heads/"):
        raise Refusal(422, "The playground makes only branches.")
    if asked.ref.removeprefix("refs/heads/") in repo.branches:
        raise Refusal(422, "Reference already exists")
    return _move(call, repo, asked.ref.removeprefix("refs/heads/"), asked.sha)


@endpoints.on("PATCH", "/refs/{ref:path}")
def update_ref(call: Call) -> Json:
    repo, asked = call.repo("contents", "write"), call.body(RefChange)
    branch = call["ref"].removeprefix("heads/")
    if branch not in repo.branches:
        raise Refusal(422, "Reference does not exist")
    if not asked.force and repo.git.log(f"{asked.sha}..{repo.branches[branch]}"):
        raise Refusal(422, "Update is not a fast forward")
    return _move(call, repo, branch, asked.sha)


@endpoints.on("DELETE", "/refs/{ref:path}", 204)
def delete_ref(call: Call) -> None:
    repo, branch = call.repo("contents", "write"), call["ref"].removeprefix("heads/")
    if branch not in repo.branches:
        raise Refusal(422, "Reference does not exist")
    if any(rule["type"] == "deletion" for rule in repo.branch_rules.rules_for(branch, binding=True)):
        raise Refusal(422, "Repository rule violations found\n\nCannot delete this branch")
    repo.delete_branch(branch, by=call.actor)


def _move(call: Call, repo: Repo, branch: str, sha: str) -> Json:
    _require(repo, "commit", sha)
    ref, old = f"refs/heads/{branch}", repo.branches.get(branch, NO_OBJECT)
    if refusal := repo.push_refusal(branch, sha):
        raise Refusal(422, refusal)
    if not grants(call.token().permissions, "workflows", "write"):
        try:
            repo.git.run("hook", "run", "update", "--", ref, old, sha)
        except Refusal:
            # Unlike git, the API doesn't say that a workflow is the cause.
            raise Refusal.not_accessible() from None
    repo.git.run("update-ref", ref, sha, old)
    repo.notice_push(call.actor)
    target = _link(repo, "commit", sha) | {"type": "commit"}
    return {"ref": ref, "node_id": f"REF_{sha}", "url": f"{repo.api_url}/git/{ref}", "object": target}
