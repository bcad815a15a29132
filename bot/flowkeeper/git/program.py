"""Runs the `git` program, cut off from this account's configuration, hooks and prompts."""

import os
import re
import subprocess
from collections.abc import Container, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.request import getproxies_environment

# `git merge-tree --write-tree` and `git cat-file -z` came with this release.
OLDEST_VERSION = (2, 38)
TIMEOUT_SECONDS = 1800
# This file names the boot in which a repository was last found sound, or says that git has met damage.
CHECKED, SUSPECT = "checked", b"suspect"

_INHERITED = {
    "PATH", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR",
    "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "GIT_PROXY_SSL_CAINFO",
}  # fmt: skip
_VARIABLES = {
    "HOME": os.devnull,
    "LC_ALL": "C",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_ALLOW_PROTOCOL": "file:http:https",
}
_CONFIG = {
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    # `git init` turns these two on for macOS, where they would change paths.
    "core.ignoreCase": "false",
    "core.precomposeUnicode": "false",
    "core.filesRefLockTimeout": "30000",
    "core.packedRefsTimeout": "30000",
    # A pack appears whole. Loose, a commit is there before its files, where another job could find it.
    "fetch.unpackLimit": "1",
    "gc.autoDetach": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "120",
    "merge.directoryRenames": "false",
    "user.name": "Flowkeeper",
    "user.email": "flowkeeper@localhost",
}
_OUTAGE = re.compile(
    rb"returned error: (5\d\d|429)|RPC failed; (HTTP (5\d\d|429)|curl)|Could not resolve|Failed to connect"
    rb"|Connection reset|Empty reply|timed out|Operation too slow"
)
_NO_ACCESS = re.compile(rb"repository '.*' not found|Authentication failed|returned error: 40[13]")
_NO_ROOM = re.compile(rb"^(?!remote:).*(No space left on device|Disk quota exceeded)", re.MULTILINE)
_OVER_LIMIT = re.compile(rb"^(?!remote:).*File too large", re.MULTILINE)
# The limit is in blocks of 512 bytes. With the signal ignored, git says why it failed.
_LIMITED = 'trap "" XFSZ; ulimit -f "$0" 2>/dev/null; exec "$@"'
# Git can say this, and then answer as if the object or ref had never been there.
_DAMAGE = re.compile(
    rb"^error: (object file|inflate|unable to unpack|.*corrupt|.*objects/pack/)|^warning: ignoring broken",
    re.MULTILINE,
)


class GitError(Exception):
    """Git could not do what was asked. The message is plain and holds no token."""


class RemoteDown(GitError):
    """Worth trying again later."""


class SignInRefused(GitError):
    """Servers answer the same for a repository that doesn't exist."""


class NoRoom(GitError):
    """This machine's disk is full."""


class TooLarge(NoRoom):
    """Git's own file would have filled the disk, so trying again is of no use."""


def run(
    folder: Path | None,
    *args: str,
    stdin: bytes = b"",
    config: Mapping[str, str] | None = None,
    env: Mapping[str, str] | None = None,
    ok: Container[int] = (0,),
    max_file_bytes: int | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Runs git on the bare repository in `folder`. An exit code outside `ok` is a GitError."""
    with _start(folder, args, config or {}, env or {}, max_file_bytes) as process:
        try:
            output, errors = process.communicate(stdin, timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            raise GitError(f"git {args[0]} did not finish in {TIMEOUT_SECONDS // 60} minutes.") from None
    if process.returncode not in ok or (128 not in ok and _DAMAGE.search(errors)):
        raise failure(args[0], errors, folder)
    return subprocess.CompletedProcess(args, process.returncode, output, errors)


def run_capped(folder: Path, *args: str, limit: int, stdin: bytes = b"") -> bytes:
    """The first `limit` bytes of the output. Git is stopped there, however much more it has to say."""
    with _start(folder, args, {}, {}) as process:
        assert process.stdin and process.stdout and process.stderr
        with process.stdin:
            process.stdin.write(stdin)
        output: bytes = process.stdout.read(limit)
        if len(output) == limit:
            process.kill()
        elif _DAMAGE.search(errors := process.stderr.read()) or process.wait():
            raise failure(args[0], errors, folder)
    return output


def failure(command: str, errors: bytes, folder: Path | None = None) -> GitError:
    """On a sign of damage, all of the repository in `folder` is checked before its next use."""
    # After a 401 git would ask a person, and complains only that it may not.
    if b"could not read Username" in errors:
        return SignInRefused(f"git {command} failed: the remote did not accept the App's token.")
    lines = errors.decode(errors="replace").splitlines()
    said = " ".join(line.removeprefix("fatal: ").removeprefix("error: ").strip() for line in lines[-6:])
    kind = RemoteDown if _OUTAGE.search(errors) else SignInRefused if _NO_ACCESS.search(errors) else GitError
    if (is_too_large := _OVER_LIMIT.search(errors)) or _NO_ROOM.search(errors):
        kind = TooLarge if is_too_large else NoRoom
        said = "the disk of Flowkeeper's data folder has no room for it."
    elif folder and _DAMAGE.search(errors):
        with suppress(OSError):
            (folder / CHECKED).write_bytes(SUSPECT)
    return kind(f"git {command} failed: {said[:1000]}")


def _start(
    folder: Path | None,
    args: tuple[str, ...],
    config: Mapping[str, str],
    env: Mapping[str, str],
    max_file_bytes: int | None = None,
) -> subprocess.Popen[bytes]:
    variables = {name: value for name, value in os.environ.items() if name in _INHERITED} | _VARIABLES
    # Git ignores HTTP_PROXY in capitals.
    variables |= {f"{kind}_proxy": value for kind, value in getproxies_environment().items()} | dict(env)
    # Configuration travels in the environment, where other accounts can't read a token.
    settings = {**_CONFIG, **config}
    variables["GIT_CONFIG_COUNT"] = str(len(settings))
    for number, (key, value) in enumerate(settings.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    if folder:
        variables["GIT_DIR"] = str(folder)
    pipe = subprocess.PIPE
    git = ["/bin/sh", "-c", _LIMITED, str(max_file_bytes // 512), "git"] if max_file_bytes else ["git"]
    try:
        return subprocess.Popen([*git, *args], env=variables, cwd="/", stdin=pipe, stdout=pipe, stderr=pipe)
    except FileNotFoundError:
        raise GitError("git is not installed. Install it, as with `sudo apt-get install git`.") from None
