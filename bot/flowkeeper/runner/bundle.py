"""Turns a workspace into a bundle, without trusting its .git."""

import shlex

from flowkeeper.engine.protocol import MAX_BUNDLE_BYTES, Problem, Spec
from flowkeeper.runner.checkout import BORROW, CREATE, Checkout
from flowkeeper.runner.failure import Failed
from flowkeeper.runner.leftovers import Leftovers

# The layer's index spares git from reading the files that nothing has touched.
START = """
cp -p "$INDEX/index" "$GIT_DIR"
for shared in "$INDEX"/sharedindex.*; do [ ! -f "$shared" ] || ln -s "$shared" "$GIT_DIR"; done
[ "$COMMIT" = "$ORIGIN" ] || git read-tree --reset "$COMMIT"
"""
# Each reads the whole index, so they run side by side. An empty field parts the new paths from the changes.
SURVEY = """
git diff-files -z --name-status --ignore-submodules=all -- "$@" > "$GIT_DIR/changes" &
git ls-files -z --others --exclude-standard -- "$@"
wait $!
printf '\\0'
cat "$GIT_DIR/changes"
"""
# With no date, the same changes give the same bundle, and a checkpoint need not store it again.
BUNDLE = """
git update-index -z --add --replace --stdin
tree=$(git write-tree)
[ "$tree" != "$(git rev-parse "$COMMIT^{tree}")" ] || exit 0
export GIT_AUTHOR_DATE="@0 +0000" GIT_COMMITTER_DATE="@0 +0000"
git update-ref refs/heads/work "$(git commit-tree -p "$COMMIT" -m Work "$tree")"
git bundle create --quiet - refs/heads/work "^$COMMIT"
"""
TOO_LARGE = Problem(
    cause="agent",
    message=f"The agent's change is over the limit of {MAX_BUNDLE_BYTES // 1_000_000} MB. "
    "If it left generated files, add them to .gitignore.",
)


def make_bundle(
    checkout: Checkout, spec: Spec, index: str, leftovers: Leftovers, within: list[str]
) -> bytes | None:
    """Takes the changes at or below the paths in `within`. None: there are none.

    `checkout` has a git folder of its own, yet to be made. `index` is a folder with the origin's index.
    """
    env = {"INDEX": index, "ORIGIN": spec.origin, "COMMIT": spec.commit}
    scope = shlex.join(f":(literal){path}" for path in within)
    listed = checkout.listing(f"{CREATE}{BORROW}{START}set -- {scope}{SURVEY}", env)
    new, fields = listed[: listed.index(b"")], listed[listed.index(b"") + 1 :]
    changes = {
        path: status
        for status, path in zip(fields[::2], fields[1::2], strict=False)
        if not leftovers.owns_change(path)
    }
    deleted = [path for path, status in changes.items() if status == b"D"]
    written = [path for path, status in changes.items() if status != b"D"]
    written += _worth_keeping(new, checkout, leftovers)
    if deleted:
        checkout.script("git update-index -z --force-remove --stdin", stdin=_joined(deleted))
    elif not written:
        return None
    bundle = checkout.script(BUNDLE, env, stdin=_joined(written), limit=MAX_BUNDLE_BYTES)
    if bundle.cut:
        raise Failed(TOO_LARGE)
    return bundle.content or None


def _worth_keeping(new: list[bytes], checkout: Checkout, leftovers: Leftovers) -> list[bytes]:
    # A path that ends in a slash is a repository of its own.
    paths = [path for path in new if not path.endswith(b"/")]
    if any(b"target/" in path for path in paths):
        manifests = [*checkout.listing("git ls-files -z -- Cargo.toml '*/Cargo.toml'"), *paths]
        builds = [
            path.removesuffix(b"Cargo.toml") + b"target/"
            for path in manifests
            if path.rpartition(b"/")[2] == b"Cargo.toml"
        ]
        leftovers |= Leftovers(frozenset(builds))
    return [path for path in paths if not leftovers.owns_new(path)]


def _joined(paths: list[bytes]) -> bytes:
    return b"".join(path + b"\0" for path in paths)
