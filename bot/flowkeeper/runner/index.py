"""Git's index of a layer, from which each job's changes are found."""

import re
from pathlib import Path

from flowkeeper.engine.protocol import JobError
from flowkeeper.runner.checkout import BORROW, CREATE, Checkout
from flowkeeper.runner.failure import Failed
from flowkeeper.sandbox.session import Session

MAX_INDEX_BYTES = 1 << 30
# Split, it lets git write only the entries that change, and not every file's again.
# `index.threads` adds the offsets that let several threads read it.
SPLIT = """
cp -p .git/index "$GIT_DIR"
git -c index.threads=true update-index --split-index
cd "$GIT_DIR"
printf %s sharedindex.*
"""


def save_index(session: Session, histories: list[str], target: Path) -> None:
    git_dir = f"{session.scratch}/git"
    shared = Checkout(session, histories, git_dir).script(CREATE + BORROW + SPLIT, limit=100).text
    if not re.fullmatch(r"sharedindex\.[0-9a-f]+", shared):
        raise Failed(JobError(cause="git", message="Git failed in the workspace: it wrote no index."))
    target.mkdir()
    for name in (shared, "index"):
        (target / name).write_bytes(session.read(f"{git_dir}/{name}", MAX_INDEX_BYTES))
