"""Turns a workspace into a bundle, and a list of what that leaves out."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from flowkeeper.engine.protocol import (
    MAX_BUNDLE_BYTES,
    MAX_LEFT_OUT,
    MAX_PATH_CHARACTERS,
    JobResult,
    Omission,
)
from flowkeeper.message import Message
from flowkeeper.runner.checkout import START, Checkout, Collector, nul_terminated
from flowkeeper.runner.failure import JobFailed
from flowkeeper.runner.leftovers import with_folders
from flowkeeper.runner.survey import WorkspaceSurvey

# With more, the cause is hardly in the files: the disk may be full.
MAX_UNSTORABLE = 20

# The tree, then the paths in which it differs from the commit.
WRITE_TREE = """
tree=$(git write-tree)
printf '%s\\0' "$tree"
git diff-tree -r -z --name-only "$COMMIT" "$tree"
"""
# With no date, the same changes give the same bundle, and a checkpoint need not store it again.
BUNDLE = """
export GIT_AUTHOR_DATE="@0 +0000" GIT_COMMITTER_DATE="@0 +0000"
git update-ref refs/heads/work "$(git commit-tree -p "$COMMIT" -m Work "$TREE")"
git bundle create --quiet - refs/heads/work "^$COMMIT"
"""
UNSTAGE = 'git --literal-pathspecs reset --quiet "$COMMIT" --pathspec-from-file=- --pathspec-file-nul'
TOO_LARGE = Message(
    "The agent's change is over the limit of {size} MB. If it left generated files, add them to .gitignore.",
    MAX_BUNDLE_BYTES // 1_000_000,
)

# Nothing is touched until the whole bundle has been checked. The agent's own git sees uncommitted changes,
# and gets back into its index the ignored files that it had added by force.
RESTORE = """
cat > "$GIT_DIR/saved"
git -c fetch.fsckObjects=true fetch --quiet --no-auto-gc "$GIT_DIR/saved" refs/heads/work:refs/saved
[ "$(git rev-parse refs/saved^@)" = "$COMMIT" ]
git read-tree --reset -u "$COMMIT" refs/saved || { git read-tree --reset -u "$COMMIT"; exit 1; }
git diff-tree -r -z --name-only --diff-filter=A "$COMMIT" refs/saved |
  while IFS= read -rd '' path; do printf './%s\\0' "$path"; done |
  { GIT_DIR=.git git check-ignore -z --no-index --stdin || [ $? = 1 ]; } |
  GIT_DIR=.git git update-index -z --add --replace --stdin
"""


@dataclass(frozen=True)
class Collected:
    bundle: bytes | None = None
    left_out: dict[bytes, Omission] = field(default_factory=dict)

    def added_to(self, result: JobResult) -> JobResult:
        named = result.left_out | {
            path.decode(errors="replace")[:MAX_PATH_CHARACTERS]: why for path, why in self.left_out.items()
        }
        first = sorted(named.items(), key=lambda each: (each[1] == "ignored", each[0]))[:MAX_LEFT_OUT]
        return result.model_copy(update={"bundle": self.bundle, "left_out": dict(first)})


def collect(
    collector: Collector, touched: frozenset[bytes], within: Sequence[str], as_before: Sequence[bytes] = ()
) -> Collected:
    """Whatever is at or below the paths in `as_before` stays as the commit has it."""
    if collector.spec.writes == "none":
        return _name_changes(collector, touched, within)
    survey = WorkspaceSurvey(collector, touched, within)
    if as_before:
        _pass_over(collector, survey, set(as_before))
    tree, changed = _write_tree(collector, survey)
    if not changed:
        return Collected(left_out=survey.left_out)
    bundle = collector.checkout.script(BUNDLE, collector.env | {"TREE": tree}, limit=MAX_BUNDLE_BYTES)
    if bundle.cut:
        raise JobFailed("agent", TOO_LARGE)
    return Collected(bundle.content, survey.left_out)


def _pass_over(collector: Collector, survey: WorkspaceSurvey, paths: set[bytes]) -> None:
    for found in survey.written, survey.new, survey.deleted:
        found -= {path for path in found if any(each.rstrip(b"/") in paths for each in with_folders(path))}
    if survey.staged:
        collector.checkout.script(UNSTAGE, collector.env, stdin=nul_terminated(paths))


def _name_changes(collector: Collector, touched: frozenset[bytes], within: Sequence[str]) -> Collected:
    """None of them is kept, so nothing about them may fail the stage."""
    try:
        survey = WorkspaceSurvey(collector, touched, within)
        changed = _write_tree(collector, survey)[1]
    except JobFailed:
        return Collected(left_out={b".": "read-only"})
    changed += [path for path, why in survey.left_out.items() if why not in ("ignored", "litter")]
    return Collected(left_out=dict.fromkeys(changed, "read-only"))


def _write_tree(collector: Collector, survey: WorkspaceSurvey) -> tuple[str, list[bytes]]:
    """The tree and the paths that differ in it. What git refuses is added to the survey's `left_out`."""
    checkout = collector.checkout
    if not (survey.written or survey.deleted or survey.staged):
        return "", []
    if survey.deleted:
        checkout.script("git update-index -z --force-remove --stdin", stdin=nul_terminated(survey.deleted))
    refused = _add(checkout, sorted(survey.written))
    tree, *changed = checkout.listing(WRITE_TREE, collector.env)
    # Git passes over a name that it could take for its own folder, such as `.GIT`.
    survey.left_out |= dict.fromkeys(refused | (survey.new - set(changed)), "unstorable")
    return tree.decode(), changed


def _add(checkout: Checkout, paths: list[bytes]) -> set[bytes]:
    """Returns those that git refuses. One of them would otherwise cost all the rest of the work."""
    refused: set[bytes] = set()
    batches = [paths] if paths else []
    while batches:
        batch = batches.pop()
        try:
            checkout.script("git update-index -z --add --replace --stdin", stdin=nul_terminated(batch))
        except JobFailed:
            if len(refused) == MAX_UNSTORABLE:
                raise
            if half := len(batch) // 2:
                batches += batch[:half], batch[half:]
            else:
                refused.update(batch)
    return refused


@dataclass(frozen=True)
class LiveFiles:
    collector: Collector
    touched: Callable[[], frozenset[bytes]]

    def changes(self) -> bytes | None:
        if self.collector.spec.writes == "none":
            return b""
        with suppress(JobFailed):
            return collect(self.collector, self.touched(), ["."]).bundle or b""
        return None

    def restore(self, bundle: bytes) -> bool:
        with suppress(JobFailed):
            self.collector.checkout.script(START + RESTORE, self.collector.env, stdin=bundle)
            return True
        return False
