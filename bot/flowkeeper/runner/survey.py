"""Finds what `git add -A` would take from a workspace, and what is left out of that and why.

Of the agent's git folder it reads only the index and the objects, which are data.
"""

from collections import defaultdict
from collections.abc import Sequence
from shlex import join
from typing import NamedTuple

from flowkeeper.engine.protocol import Omission
from flowkeeper.runner.checkout import START, Collector, nul_terminated
from flowkeeper.runner.leftovers import (
    CACHES,
    WORKBENCH,
    covering,
    is_never_a_change,
    litter_around,
    with_folders,
)

ABSENT, SUBMODULE = b"000000", b"160000"
EMPTY_FILE = b"100644 e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
# More files than this in one folder are named by that folder.
MAX_NAMED_IN_FOLDER = 10

# An index that is gone or broken has nothing staged.
STAGED = """
[ -f .git/index ] || exit 0
[ ! -d .git/objects ] || echo "$GIT_WORK_TREE/.git/objects" >> "$GIT_DIR/objects/info/alternates"
GIT_INDEX_FILE=.git/index git diff-index --cached -z "$COMMIT" -- > "$GIT_DIR/staged" || exit 0
cat "$GIT_DIR/staged"
"""
# A file that a sparse checkout leaves out has an S, and is not deleted.
FLAGS = "[ ! -f .git/index ] || GIT_INDEX_FILE=.git/index git ls-files -z -t || true"
# Each reads the whole index, so they run side by side. An empty field parts the new paths from the changes.
# With `dirty`, git starts no other git in a nested repository, which would obey that one's configuration.
DIFFERENCES = """
git diff-files -z --ignore-submodules=dirty -- "$@" > "$GIT_DIR/changes" &
git ls-files -z --others --exclude-standard -- "$@"
wait $!
printf '\\0'
cat "$GIT_DIR/changes"
"""
# Four fields for each: the file with the rule, its line, the rule and the path.
IGNORED = """
git ls-files -z --others --ignored --exclude-standard --directory -- "$@" |
  while IFS= read -rd '' path; do printf './%s\\0' "$path"; done |
  { git check-ignore -z --verbose --no-index --stdin || [ $? = 1 ]; }
"""
TRACKED = """
while IFS= read -rd '' path; do
  ! git cat-file -e "$COMMIT:$path" 2> /dev/null || printf '%s\\0' "$path"
done
"""
UNIGNORED = "git ls-files -z --others --exclude-per-directory=.gitignore " + join(f"-x{x}" for x in CACHES)
SUBMODULES = """
git config -z --blob "$COMMIT:.gitmodules" --get-regexp '^submodule[.].*[.]path$' 2> /dev/null || true
"""


class _Difference(NamedTuple):
    path: bytes
    old_mode: bytes
    mode: bytes
    id: bytes
    status: bytes


class WorkspaceSurvey:
    """Looks at or below the paths in `within`. Only what is in `touched`, or is staged, can have changed."""

    def __init__(self, collector: Collector, touched: frozenset[bytes], within: Sequence[str]) -> None:
        self.written: set[bytes] = set()
        # Those of them that the commit lacks.
        self.new: set[bytes] = set()
        self.deleted: set[bytes] = set()
        self.left_out: dict[bytes, Omission] = {}
        self._checkout, self._env, self._leftovers = collector.checkout, collector.env, collector.leftovers
        self._touched = touched
        has_index = may_have_staged(touched)
        self.staged = self._copy_staged() if has_index else set()
        scope = ["."] if self.staged else within
        if not scope:
            return
        self._scope = "set -- " + join(f":(literal){path}" for path in scope)
        listed = self._checkout.listing(("" if has_index else START) + self._scope + DIFFERENCES, self._env)
        new, changes = listed[: listed.index(b"")], _differences(listed[listed.index(b"") + 1 :])
        for change in changes:
            self._sort_change(change)
        if self.deleted and has_index:
            self.deleted -= {each[2:] for each in self._checkout.listing(FLAGS) if each.startswith(b"S ")}
        unseen = {
            path for path in touched - {*new, *(each.path for each in changes)} if not is_never_a_change(path)
        }
        if unseen or self.staged:
            new += self._sort_ignored(unseen)
            self._find_submodules(unseen)
        self._sort_new(new, {each for path in touched for each in with_folders(path)} if new else set())

    def _copy_staged(self) -> set[bytes]:
        """What is in the agent's index is tracked, even if it is ignored, and what is not there is not."""
        staged = _differences(self._checkout.listing(START + STAGED, self._env))
        builds = self._cargo_builds([each.path for each in staged if each.status == b"A"])
        entries = {}
        for path, old_mode, mode, blob, status in staged:
            # The agent's `git add -A` stages a service's changes too.
            if path in self._leftovers.modified:
                continue
            if status == b"U":
                entries[path] = EMPTY_FILE
            elif mode == SUBMODULE != old_mode:
                entries[path] = b"0 " + blob
            elif status != b"A" or not covering(builds, path):
                entries[path] = b"%b %b" % (mode, blob)
        if entries:
            lines = nul_terminated(b"%b\t%b" % (entry, path) for path, entry in entries.items())
            self._checkout.script("git update-index -z --index-info", stdin=lines)
        return set(entries)

    def _sort_change(self, change: _Difference) -> None:
        path = change.path
        is_touched = path in self.staged or covering(self._touched, path)
        if change.old_mode == SUBMODULE:
            self.left_out[path] = "submodule"
        elif path in self._leftovers.modified:
            if covering(self._touched, path):
                self.left_out[path] = "service"
        elif path.partition(b"/")[0] == WORKBENCH.encode() and path not in self.staged:
            return
        elif change.mode == SUBMODULE:
            self.deleted.add(path)
            self.left_out[path + b"/"] = "repository"
        elif change.mode == ABSENT:
            self.deleted.add(path)
        elif is_touched:
            self.written.add(path)

    def _sort_ignored(self, unseen: set[bytes]) -> list[bytes]:
        """Returns the files that only look like litter: the repository tracks them, or their folder."""
        around = {each for path in unseen | self.staged for each in with_folders(path)}
        fields = self._checkout.listing(self._scope + IGNORED)
        litter: dict[bytes, bytes] = {}
        for source, rule, dotted in zip(fields[::4], fields[2::4], fields[3::4], strict=True):
            path = dotted.removeprefix(b"./")
            if path not in around or is_never_a_change(path) or rule.startswith(b"!"):
                continue
            outermost = litter_around(path)
            if not source.endswith(b".gitignore"):
                litter |= {path: outermost} if outermost else {}
            elif not outermost and path not in self.staged and not covering(self._leftovers.untracked, path):
                self.left_out[path] = "ignored"
        if not litter:
            return []
        tracked = set(self._checkout.listing(TRACKED, self._env, stdin=nul_terminated(set(litter.values()))))
        self.left_out |= {path: "litter" for path, outermost in litter.items() if outermost not in tracked}
        if not tracked:
            return []
        return [path for path in self._checkout.listing(UNIGNORED) if covering(tracked, path)]

    def _find_submodules(self, unseen: set[bytes]) -> None:
        folders = {line.partition(b"\n")[2] + b"/" for line in self._checkout.listing(SUBMODULES, self._env)}
        for path in unseen if folders else ():
            if folder := covering(folders, path):
                self.left_out[folder.rstrip(b"/")] = "submodule"

    def _sort_new(self, new: list[bytes], around_touched: set[bytes]) -> None:
        builds = self._cargo_builds(new)
        owned = defaultdict(list)
        for path in new:
            is_staged = path.rstrip(b"/") in self.staged
            if not (is_staged or path in around_touched or covering(self._touched, path)):
                continue
            if path.endswith(b"/"):
                self.left_out[path] = "repository"
            elif is_staged:
                self.written.add(path)
            elif folder := covering(builds, path):
                self.left_out[folder] = "litter"
            elif entry := covering(self._leftovers.untracked, path):
                owned[entry].append(path)
            elif path.partition(b"/")[0] != WORKBENCH.encode():
                self.new.add(path)
        self.written |= self.new
        for entry, paths in owned.items():
            self.left_out |= dict.fromkeys(paths if len(paths) <= MAX_NAMED_IN_FOLDER else [entry], "setup")

    def _cargo_builds(self, added: list[bytes]) -> set[bytes]:
        """A folder named `target` is litter only beside a Cargo.toml, which no pattern can say."""
        if not any(b"target/" in path for path in added):
            return set()
        paths = [*self._checkout.listing("git ls-files -z -- Cargo.toml '*/Cargo.toml'"), *added]
        manifests = (path for path in paths if path.rpartition(b"/")[2] == b"Cargo.toml")
        return {path.removesuffix(b"Cargo.toml") + b"target/" for path in manifests}


def may_have_staged(touched: frozenset[bytes]) -> bool:
    return covering(touched, b".git/index") is not None


def _differences(fields: list[bytes]) -> list[_Difference]:
    """Reads the raw format of git's diff commands."""
    found = []
    for facts, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, mode, _, blob, status = facts[1:].split()
        found.append(_Difference(path, old_mode, mode, blob, status))
    return found
