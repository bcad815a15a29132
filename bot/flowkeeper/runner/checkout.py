"""Git's work on a workspace. On a runner, all of it runs inside the sandbox."""

import shlex
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from flowkeeper.engine.protocol import AgentSpec
from flowkeeper.message import Message
from flowkeeper.runner.failure import JobFailed, new_log
from flowkeeper.runner.leftovers import LITTER, Leftovers
from flowkeeper.sandbox.output import Output
from flowkeeper.sandbox.programs import INTERPRETER

MAX_LISTING_BYTES = 64 << 20
BACKDATE_SECONDS = 10

PRELUDE = """
set -eo pipefail
cd "$GIT_WORK_TREE"
export GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null
git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c submodule.recurse=false "$@"; }
"""
# Only the repository's own attributes convert files, even on a person's machine.
CREATE = """
git init --quiet --template=
mkdir -p "$GIT_DIR/info"
echo 'ref: refs/heads/work' > "$GIT_DIR/HEAD"
printf '[user]\\nname = Flowkeeper\\nemail = flowkeeper@localhost\\n[gc]\\nauto = 0\\n' >> "$GIT_DIR/config"
printf '[core]\\nautocrlf = false\\nattributesFile = /dev/null\\n' >> "$GIT_DIR/config"
echo "$LITTER" > "$GIT_DIR/info/exclude"
"""
# In the worktree's own configuration, the filter is not in the way of `git lfs install --local`.
BORROW = """
echo "$OBJECTS" > "$GIT_DIR/objects/info/alternates"
if [ -f "$HISTORY/shallow" ]; then cp "$HISTORY/shallow" "$GIT_DIR"; fi
if [ -d "$HISTORY/lfs" ]; then
  git config extensions.worktreeConfig true
  git config --worktree filter.lfs.process "${FLOW_PYTHON:-$HOST_PYTHON} $LFS_FILTER"
  git config --worktree filter.lfs.required true
fi
"""
REFS = """
cp "$HISTORY/packed-refs" .git
if [ -f "$HISTORY/workspace-config" ]; then cat "$HISTORY/workspace-config" >> .git/config; fi
if [ -d "$HISTORY/refs/remotes" ]; then cp -R "$HISTORY/refs/remotes" .git/refs; fi
"""
# The index still describes the files.
FORGET_HISTORY = """
find .git -mindepth 1 -maxdepth 1 ! -name index ! -name 'sharedindex.*' -exec rm -rf {} +
"""
# Python's bytecode and git's index tell versions of a file apart by size and whole seconds. Backdated,
# the first version never shares its second with a later one.
POPULATE = """
git -c checkout.workers=0 read-tree --reset -u "$COMMIT"
git update-ref HEAD "$COMMIT"
git ls-files -z | TZ=UTC xargs -0 sh -c '[ $# = 0 ] || touch -ch -t "$EARLIER" -- "$@"' sh
git update-index -q --refresh
"""
# Given both trees, git touches only the paths that differ. It lists the attribute files among them.
MOVE = """
git read-tree --reset -u "$ORIGIN" "$COMMIT"
git update-ref HEAD "$COMMIT"
git diff-tree -r -z --name-only "$ORIGIN" "$COMMIT" -- ':(glob)**/.gitattributes'
"""
# Three fields for each file and attribute, as the commit in $SOURCE has them.
CONVERSIONS = """
GIT_INDEX_FILE=.git/attributes.index git read-tree "$SOURCE"
git ls-files -z | GIT_INDEX_FILE=.git/attributes.index git check-attr -z --cached --stdin \\
  text crlf eol ident working-tree-encoding filter
rm .git/attributes.index
"""
CHECK_OUT_AGAIN = """
git update-index -z --force-remove --stdin
git read-tree --reset -u "$COMMIT"
"""
RESTORE = """
git update-index -q --refresh || true
git read-tree --reset -u "$COMMIT"
git update-ref HEAD "$COMMIT"
"""
# The layer's index spares git from reading the files that nothing has touched.
START = f"""
[ ! -e "$GIT_DIR" ] || rm -rf "$GIT_DIR"
{CREATE}{BORROW}
printf '[core]\\nexcludesFile = /dev/null\\n' >> "$GIT_DIR/config"
[ ! -f "$EXCLUDES" ] || cat "$EXCLUDES" >> "$GIT_DIR/info/exclude"
cp -p "$INDEX/index" "$GIT_DIR"
for shared in "$GIT_WORK_TREE"/.git/sharedindex.* "$INDEX"/sharedindex.*; do
  [ ! -f "$shared" ] || ln -sf "$shared" "$GIT_DIR"
done
[ "$COMMIT" = "$ORIGIN" ] || git read-tree --reset "$COMMIT"
"""


def nul_terminated(paths: Iterable[bytes]) -> bytes:
    return b"".join(path + b"\0" for path in paths)


class Scripting(Protocol):
    """A sandbox's shell, or a person's own machine."""

    @property
    def workspace(self) -> str: ...

    def script(
        self, script: str, env: Mapping[str, str], stdin: bytes, output: Output, errors: Output
    ) -> bool: ...


class Checkout:
    """`histories` are the sandbox's paths to bare repositories, of which each adds to the one before."""

    def __init__(
        self, shell: Scripting, histories: Sequence[str], git_dir: str = ".git", folder: str = ""
    ) -> None:
        """`folder` is that of a submodule."""
        self._shell = shell
        stores = [f"{history}/lfs/objects" for history in histories]
        self._env = {
            "GIT_DIR": git_dir,
            "GIT_WORK_TREE": f"{shell.workspace}/{folder}".rstrip("/"),
            "HOST_PYTHON": shlex.quote(str(INTERPRETER)),
            "LFS_FILTER": shlex.join(["-I", "-S", f"{histories[-1]}/lfs/filter.py", *stores]),
            "OBJECTS": "\n".join(f"{history}/objects" for history in histories),
            "HISTORY": histories[-1],
            "LITTER": "\n".join(LITTER),
        }

    def populate(self, commit: str) -> None:
        earlier = time.strftime("%Y%m%d%H%M.%S", time.gmtime(time.time() - BACKDATE_SECONDS))
        self.script(CREATE + BORROW + REFS + POPULATE, {"COMMIT": commit, "EARLIER": earlier})

    def advance(self, earlier: str, commit: str) -> None:
        """Makes a workspace that was populated from an earlier commit's history into one of this history."""
        self.script(FORGET_HISTORY + CREATE + BORROW + REFS)
        self.move(earlier, commit)

    def move(self, origin: str, commit: str) -> None:
        if self.listing(BORROW + (MOVE if commit != origin else ""), {"ORIGIN": origin, "COMMIT": commit}):
            # A file that is the same in both may now be written differently, as a new clone would show.
            before, after = (self.listing(CONVERSIONS, {"SOURCE": each}) for each in (origin, commit))
            values = zip(after[::3], before[2::3], after[2::3], strict=True)
            if paths := {path for path, old, new in values if old != new}:
                self.script(CHECK_OUT_AGAIN, {"COMMIT": commit}, stdin=nul_terminated(paths))

    def restore(self, commit: str) -> Leftovers:
        """Undoes what setup did to tracked files, and returns what else it left."""
        self.script(RESTORE, {"COMMIT": commit})
        untracked = self._untracked("--no-empty-directory")
        # Bytecode may be of a file that was just put back, or keep a deleted package importable.
        if stale := [path for path in untracked if (b"/" + path).endswith(b"/__pycache__/")]:
            self.script("xargs -0 rm -rf --", stdin=b"\0".join(path.rstrip(b"/") for path in stale))
        return Leftovers(untracked)

    def leftovers(self) -> Leftovers:
        return Leftovers(self._untracked(), frozenset(self.listing("git ls-files -z --modified")))

    def listing(
        self, script: str, env: Mapping[str, str] | None = None, *, stdin: bytes = b""
    ) -> list[bytes]:
        output = self.script(script, env, stdin=stdin, limit=MAX_LISTING_BYTES)
        if output.cut:
            message = Message("The workspace holds too many new files. Add what is generated to .gitignore.")
            raise JobFailed("git", message)
        return output.content.split(b"\0")[:-1]

    def script(
        self, script: str, env: Mapping[str, str] | None = None, *, stdin: bytes = b"", limit: int = 0
    ) -> Output:
        output, log = Output(limit, head_share=1), new_log()
        if not self._shell.script(PRELUDE + script, {**self._env, **(env or {})}, stdin, output, log):
            reason = log.text.strip().rpartition("\n")[2][:300]
            raise JobFailed("git", Message("Git failed in the workspace: {detail}", reason), log.text)
        return output

    def _untracked(self, option: str = "") -> frozenset[bytes]:
        # Ignored files too, since an agent may change what is ignored.
        return frozenset(self.listing(f"git ls-files -z --others --directory {option}"))


@dataclass(frozen=True)
class Collector:
    """A git folder of our own over a workspace, so that nothing of the agent's configuration or hooks runs.

    `index` is a folder with the index of the spec's origin.
    """

    checkout: Checkout
    spec: AgentSpec
    index: str
    leftovers: Leftovers = field(default_factory=Leftovers)
    # A file with more patterns to ignore.
    excludes: str = ""

    @property
    def env(self) -> dict[str, str]:
        commits = {"ORIGIN": self.spec.origin, "COMMIT": self.spec.commit}
        return {"INDEX": self.index, "EXCLUDES": self.excludes, **commits}
