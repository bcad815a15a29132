"""The bare git repository behind a playground repository."""

import json
import os
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from flowkeeper.playground.github.diffs import FileDiff, number_lines
from flowkeeper.playground.github.refusal import Refusal

Files = Mapping[str, str | bytes | None]

UPDATE_HOOK = Path(__file__).with_name("update-hook.sh")
CONFIG = """\
[receive]
    hideRefs = refs/pull
    autogc = false
[uploadpack]
    allowAnySHA1InWant = true
    allowFilter = true
[maintenance]
    auto = false
"""


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: list[str]
    author: str
    email: str
    committer_email: str
    message: str


def git_environment(**variables: str) -> dict[str, str]:
    """Nothing of the user's own git configuration reaches the playground."""
    return {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", **variables}


class BareRepo:
    def __init__(self, path: Path, default_branch: str) -> None:
        self.path = path
        self._diffs: dict[str, list[FileDiff]] = {}
        self._logs: dict[tuple[str, str], list[Commit]] = {}
        (path / "hooks").mkdir(parents=True)
        self.run("init", "--bare", "--template=", f"--initial-branch={default_branch}")
        with (path / "config").open("a") as config:
            config.write(CONFIG)
        (path / "hooks/update").write_bytes(UPDATE_HOOK.read_bytes())
        (path / "hooks/update").chmod(0o755)

    def run(self, *arguments: str, stdin: bytes = b"", **variables: str) -> bytes:
        environment = git_environment(**variables)
        done = subprocess.run(
            ["git", *arguments], cwd=self.path, env=environment, input=stdin, capture_output=True
        )
        if done.returncode:
            raise Refusal.invalid((done.stderr or done.stdout).decode(errors="replace").strip())
        return done.stdout

    def text(self, *arguments: str) -> str:
        return self.run(*arguments).decode(errors="replace")

    def branches(self) -> dict[str, str]:
        listing = self.text("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split(" ") for line in listing.split("\n") if line)

    def find(self, name: str) -> str | None:
        """The id of the object that a name such as `main^{tree}` or `main:README.md` stands for."""
        try:
            return self.text("rev-parse", "--verify", "--end-of-options", name).strip()
        except Refusal:
            return None

    def paths(self, ref: str) -> list[str]:
        return self.text("ls-tree", "-rz", "--name-only", ref).split("\0")[:-1]

    def log(self, *revisions: str) -> list[Commit]:
        facts = "--format=%H%n%T%n%P%n%an%n%ae%n%ce%n%B"
        listing = self.text("log", "-z", "--reverse", facts, *revisions, "--")
        entries = (entry.split("\n", 6) for entry in listing.split("\0")[:-1])
        return [
            Commit(sha, tree, parents.split(), author, email, committer, message.strip())
            for sha, tree, parents, author, email, committer, message in entries
        ]

    def commits_between(self, base_sha: str, head_sha: str) -> list[Commit]:
        if (base_sha, head_sha) not in self._logs:
            self._logs[base_sha, head_sha] = self.log(f"{base_sha}..{head_sha}")
        return self._logs[base_sha, head_sha]

    @property
    def empty_tree(self) -> str:
        return self.text("mktree").strip()

    def diff(self, base_sha: str, head_sha: str, *, directly: bool = False) -> list[FileDiff]:
        """From the commits' common ancestor, unless they are compared `directly`."""
        span = f"{base_sha}{'..' if directly else '...'}{head_sha}"
        if span not in self._diffs:
            command = ("diff", "--find-renames", span)
            paths = self.text(*command, "--name-only", "-z").split("\0")[:-1]
            # A change of type is two patches under one header, so patches are grouped by header.
            patches: dict[str, str] = {}
            for patch in ("\n" + self.text(*command)).split("\ndiff --git ")[1:]:
                header, _, patches[header] = patch.partition("\n")
            self._diffs[span] = [
                FileDiff(path, number_lines(patch))
                for path, patch in zip(paths, patches.values(), strict=True)
            ]
        return self._diffs[span]

    def commit(
        self, branch: str, parent: str | None, files: Files, *, message: str, author: str, at: datetime
    ) -> None:
        """A file that starts with `#!` is made executable."""
        identity = f"{author} <{author}@playground.invalid> {int(at.timestamp())} +0000"
        stream = [f"commit refs/heads/{branch}\ncommitter {identity}\n".encode(), _data(message.encode())]
        if parent:
            stream.append(f"from {parent}\n".encode())
        for path, content in files.items():
            quoted = json.dumps(path, ensure_ascii=False)
            if content is None:
                stream.append(f"D {quoted}\n".encode())
            else:
                raw = content.encode() if isinstance(content, str) else content
                mode = "755" if raw.startswith(b"#!") else "644"
                stream += [f"M {mode} inline {quoted}\n".encode(), _data(raw)]
        self.run("fast-import", "--quiet", "--force", stdin=b"".join(stream))

    def merge(self, into: str, sha: str, *, message: str, author: str) -> str:
        """The merge commit. A branch moves to it; given a commit for `into`, nothing moves."""
        identity = ("-c", f"user.name={author}", "-c", f"user.email={author}@playground.invalid")
        with tempfile.TemporaryDirectory() as folder:
            self.run("worktree", "add", folder, into)
            try:
                self.run("-C", folder, *identity, "merge", "--no-ff", "-m", message, sha)
                return self.text("-C", folder, "rev-parse", "HEAD").strip()
            finally:
                self.run("worktree", "remove", "--force", folder)


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)
