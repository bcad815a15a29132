"""The pages of a repository's commits: one commit, a commit's files, and the difference between two."""

import re

from starlette.responses import Response

from flowkeeper.playground.github.refusal import found
from flowkeeper.playground.pages.call import Page, PageCall
from flowkeeper.playground.pages.repository import PULL, REPO

RANGE = re.compile(r"(?P<base>.+?)(?P<dots>\.\.\.?)(?P<head>.+)")


def show_commit(call: PageCall) -> Response:
    repo = call.repo
    [commit] = repo.git.log("-1", repo.resolve(call["ref"]))
    before = commit.parents[0] if commit.parents else repo.git.empty_tree
    files = repo.git.diff(before, commit.sha, directly=True)
    title = commit.message.partition("\n")[0]
    return call.show("changes.html", repo=repo, title=title, refs=[commit.sha], files=files)


def show_comparison(call: PageCall) -> Response:
    """As on GitHub, three dots compare with the commits' common ancestor, and two compare them directly."""
    repo, asked = call.repo, found(RANGE.fullmatch(call["range"]))
    base, head = repo.resolve(asked["base"]), repo.resolve(asked["head"])
    files = repo.git.diff(base, head, directly=asked["dots"] == "..")
    return call.show("changes.html", repo=repo, title="Comparing changes", refs=[base, head], files=files)


def show_tree(call: PageCall) -> Response:
    return call.show("tree.html", repo=call.repo, ref=call["ref"], paths=call.repo.paths(call["ref"]))


PAGES = [
    Page("GET", REPO + "/commit/{ref}", show_commit),
    Page("GET", REPO + "/compare/{range:path}", show_comparison),
    Page("GET", PULL + "/files/{range}", show_comparison),
    Page("GET", REPO + "/tree/{ref:path}", show_tree),
]
