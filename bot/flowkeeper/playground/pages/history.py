"""The pages of a commit and of a branch, which the console links to."""

from starlette.responses import Response

from flowkeeper.playground.pages.call import Page, PageCall
from flowkeeper.playground.pages.repository import REPO


def show_commit(call: PageCall) -> Response:
    repo = call.repo
    [commit] = repo.git.log("-1", repo.resolve(call["ref"]))
    before = commit.parents[0] if commit.parents else repo.git.empty_tree
    files = repo.git.diff(before, commit.sha, directly=True)
    title = commit.message.partition("\n")[0]
    return call.show("commit.html", repo=repo, title=title, sha=commit.sha, files=files)


def show_tree(call: PageCall) -> Response:
    return call.show("tree.html", repo=call.repo, ref=call["ref"], paths=call.repo.paths(call["ref"]))


PAGES = [
    Page("GET", REPO + "/commit/{ref}", show_commit),
    Page("GET", REPO + "/tree/{ref:path}", show_tree),
]
