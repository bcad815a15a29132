"""An agent's changes, saved and put back while its sandbox is up. Only the sandbox opens these bundles."""

from contextlib import suppress
from dataclasses import dataclass

from flowkeeper.engine.protocol import AgentSpec
from flowkeeper.runner.bundle import START, make_bundle
from flowkeeper.runner.checkout import BORROW, CREATE, Checkout
from flowkeeper.runner.failure import Failed
from flowkeeper.runner.leftovers import Leftovers

CLEAR = 'rm -rf "$GIT_DIR"\n'
# Nothing is touched until the whole bundle has been checked. The agent's own git sees uncommitted changes.
RESTORE = """
cat > "$GIT_DIR/saved"
git -c fetch.fsckObjects=true fetch --quiet --no-auto-gc "$GIT_DIR/saved" refs/heads/work:refs/saved
[ "$(git rev-parse refs/saved^@)" = "$COMMIT" ]
git read-tree --reset -u "$COMMIT" refs/saved || { git read-tree --reset -u "$COMMIT"; exit 1; }
"""


@dataclass(frozen=True)
class LiveFiles:
    """`checkout` has a git folder of its own."""

    checkout: Checkout
    spec: AgentSpec
    index: str
    leftovers: Leftovers

    def changes(self) -> bytes | None:
        if self.spec.writes == "none":
            return b""
        with suppress(Failed):
            self.checkout.script(CLEAR)
            return make_bundle(self.checkout, self.spec, self.index, self.leftovers, ["."]) or b""
        return None

    def restore(self, bundle: bytes) -> bool:
        env = {"INDEX": self.index, "ORIGIN": self.spec.origin, "COMMIT": self.spec.commit}
        with suppress(Failed):
            self.checkout.script(CREATE + BORROW + START + RESTORE, env, stdin=bundle)
            return True
        return False
