"""The change so far. Git runs only in the host's bare copy, on objects that policy has let in."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from pydantic import BaseModel, Field

from flowkeeper.console.context import RequestContext
from flowkeeper.console.errors import HttpError
from flowkeeper.console.run_page.paging import Page, page_of
from flowkeeper.console.run_page.patches import Line, lines_of
from flowkeeper.engine.protocol import MAX_BUNDLE_BYTES
from flowkeeper.engine.run import Run
from flowkeeper.git import objects, program
from flowkeeper.git.patches import readable
from flowkeeper.git.repository import Repository
from flowkeeper.jobs.results import refs_of, restore_commits
from flowkeeper.text.secrets import redact
from flowkeeper.text.visible import reveal

FILES_A_PAGE = 25
LINES_AMONG_OTHERS, LINES_ALONE = 400, 10_000
BYTES_A_LINE = 100
_DIFF = "diff-tree", "-r", "--find-renames"


class FileDiff(BaseModel):
    number: int = Field(description="Its place among all the files, from 1.")
    path: str
    renamed_from: str | None
    added: int
    removed: int
    lines: list[Line]
    cut: bool = Field(description="Whether it has more lines than these.")
    redacted: bool = Field(description="Whether something that looks like a secret is hidden.")


class Diff(BaseModel):
    base: str
    tree: str
    pruned: bool = Field(False, description="The work is no longer stored, here or on GitHub.")
    files_changed: int = 0
    added: int = 0
    removed: int = 0
    page: int = 1
    pages: int = 1
    files: list[FileDiff] = []


@dataclass(frozen=True)
class _Changed:
    number: int
    # Git's letter for the kind of change.
    status: str
    # Two for a rename.
    paths: list[str]
    added: int
    removed: int


def diff_of(
    context: RequestContext, run: Run, wanted: Page = 1, path: str = "", file: int | None = None
) -> Diff:
    """`path` keeps the files whose name holds it. `file` gives more of one alone."""
    diff = Diff(base=run.trees.base.commit, tree=run.trees.work.tree)
    if run.trees.base.tree == run.trees.work.tree:
        return diff
    if (repository := _holding_work(context, run)) is None:
        return diff.model_copy(update={"pruned": True})
    changed = list(_changes(repository, run))
    diff.files_changed = len(changed)
    diff.added, diff.removed = sum(each.added for each in changed), sum(each.removed for each in changed)
    matching = [
        each
        for each in changed
        if file in (None, each.number) and path.strip().casefold() in each.paths[-1].casefold()
    ]
    shown, diff.page, diff.pages = page_of(matching, wanted, FILES_A_PAGE)
    most = LINES_ALONE if file else LINES_AMONG_OTHERS
    diff.files = [_file(repository, run, each, most, context.bot.known_secrets) for each in shown]
    return diff


def patch_of(context: RequestContext, run: Run) -> bytes:
    """For `git apply`."""
    if (repository := _holding_work(context, run)) is None:
        raise HttpError(404, context.t("This run's work is no longer stored."))
    asked = *_DIFF, "--patch", "--binary", *_ends(run)
    patch = program.run_capped(repository.path, *asked, limit=MAX_BUNDLE_BYTES)
    if len(patch) == MAX_BUNDLE_BYTES:
        raise HttpError(
            413, context.t("The patch is too large to download. Fetch the run's branch with git.")
        )
    text = redact(patch.decode(errors="surrogateescape"), context.bot.known_secrets)
    return text.encode(errors="surrogateescape")


def _ends(run: Run) -> tuple[str, str, str]:
    return run.trees.base.tree, run.trees.work.tree, "--"


def _holding_work(context: RequestContext, run: Run) -> Repository | None:
    # An ended run doesn't hear of a transfer, or of a new installation.
    remote = context.bot.remote(context.github(context.repo_of(run)))
    trees = {run.trees.base.tree, run.trees.work.tree}
    # A pull request's ref outlives its branch, and the stored bundles.
    refs = [*refs_of(run), *([f"refs/pull/{run.branch.pull}/head"] if run.branch.pull else [])]
    restore_commits(context.bot.database, remote, run, trees, refs)
    return remote.repository if remote.repository.has_all(trees) else None


def _changes(repository: Repository, run: Run) -> Iterator[_Changed]:
    records = deque(objects.split_records(repository.git(*_DIFF, "-z", "--raw", "--numstat", *_ends(run))))
    named = []
    while records and records[0].startswith(":"):
        status = records.popleft().rpartition(" ")[2][0]
        named.append((status, [records.popleft() for _ in range(2 if status == "R" else 1)]))
    for number, (status, paths) in enumerate(named, 1):
        added, removed, _ = records.popleft().split("\t", 2)
        for _ in paths if status == "R" else ():
            records.popleft()
        # Git counts no lines in what it takes for binary.
        counts = (0 if each == "-" else int(each) for each in (added, removed))
        yield _Changed(number, status, paths, *counts)


def _file(repository: Repository, run: Run, changed: _Changed, most: int, secrets: list[str]) -> FileDiff:
    limit = most * BYTES_A_LINE
    # A path also names whatever is in a folder that has taken the file's place, or given it up.
    only = f"--diff-filter={changed.status}", "--find-renames" if changed.status == "R" else "--no-renames"
    asked = *_DIFF, *only, "--patch", "--text", *_ends(run), *changed.paths
    output = program.run_capped(repository.path, *asked, limit=limit)
    is_cut = len(output) == limit
    # Half a line could hold half a secret, which nothing would know for one.
    patch = readable(output.rpartition(b"\n")[0] if is_cut else output).partition("\n")[2]
    safe = redact(patch, secrets)
    lines = list(islice(lines_of(safe), most + 1))
    *old, name = (_name(each, secrets) for each in changed.paths)
    return FileDiff(
        number=changed.number,
        path=name,
        renamed_from=old[0] if old else None,
        added=changed.added,
        removed=changed.removed,
        lines=lines[:most],
        cut=is_cut or len(lines) > most,
        redacted=safe != patch,
    )


def _name(path: str, secrets: list[str]) -> str:
    spelt = reveal(redact(objects.printable(path), secrets))
    return spelt.translate({ord(each): f"<U+{ord(each):04X}>" for each in "\t\r\n"})
