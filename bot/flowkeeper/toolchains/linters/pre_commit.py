"""pre-commit's hooks. Each gets a configuration of its own, so that one that can't be had stops no other."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from posixpath import normpath

import yaml

from flowkeeper.engine.toolchain import Linter
from flowkeeper.toolchains.linters.python import from_pypi
from flowkeeper.toolchains.manifests import Value
from flowkeeper.toolchains.projects.project import Files

CONFIG = ".pre-commit-config.yaml"
MAX_CHARACTERS = 100_000
MAX_HOOKS = 60
FOLDER = "~/.flowkeeper/hooks"
# pre-commit also exits with 0 for a hook that takes none of the files.
PASSED = "Passed"
STAGES = {"commit", "pre-commit"}
# These judge something other than the change's files. A new test is meant to fail at first.
NOT_FOR_FILES = re.compile(
    r"no-commit-to-branch|\b(py\.?test|unittest|jest|vitest|mocha)(?![\w.-])|unit-tests"
    r"|\b(go|cargo|npm|pnpm|yarn|make|manage\.py)[ -](run )?test\b"
)
CHECKS_TYPES = re.compile(r"mypy|pyright|pylint|\b(ty|tsc|vet)\b|clippy|cargo[ -]check|golangci|type-?check")
# Where a hook's repository can't be reached, the same program comes from PyPI at the version of its `rev`.
# By id: the package, the command and the types of file.
_PYTHON = "python pyi"
FROM_PYPI = {
    "ruff": ("ruff", "ruff check --force-exclude", _PYTHON),
    "ruff-check": ("ruff", "ruff check --force-exclude", _PYTHON),
    "ruff-format": ("ruff", "ruff format --force-exclude", _PYTHON),
    "black": ("black", "black", _PYTHON),
    "isort": ("isort", "isort --filter-files", _PYTHON),
    "flake8": ("flake8", "flake8", "python"),
    "mypy": ("mypy", "mypy --ignore-missing-imports", _PYTHON),
    "pyupgrade": ("pyupgrade", "pyupgrade", "python"),
    "codespell": ("codespell", "codespell", "text"),
    "clang-format": ("clang-format", "clang-format -i", "c c++"),
    "trailing-whitespace": ("pre-commit-hooks", "trailing-whitespace-fixer", "text"),
    "debug-statements": ("pre-commit-hooks", "debug-statement-hook", "python"),
    "check-ast": ("pre-commit-hooks", "check-ast", "python"),
    **{f"check-{kind}": ("pre-commit-hooks", f"check-{kind}", kind) for kind in ("json", "toml", "yaml")},
    **{
        name: ("pre-commit-hooks", name, "text")
        for name in (
            "end-of-file-fixer",
            "check-merge-conflict",
            "fix-byte-order-marker",
            "mixed-line-ending",
        )
    },
}
# What says which files a hook takes.
FILTERS = ("files", "exclude", "types", "types_or", "exclude_types", "always_run")
# A repository that could not be fetched is not waited for again. Agents run every configuration that is left.
# A hook that can't be had leaves one that does nothing, to tell whether it would have taken a file.
INSTALL = """\
{pre_commit} || exit
mkdir -p {folder}
use() {{ printf %s "$1" > {config} && pre-commit install-hooks --config {config} &> {log}; }}
if [ -e {unreachable} ]; then cp {unreachable} {log}; elif use {own}; then exit
elif grep -q "'fetch'" {log}; then grep -m1 ^' *fatal:' {log} > {unreachable} && cp {unreachable} {log}; fi
{otherwise}printf %s {empty} > {config}; cat {log}; exit 1"""


@dataclass(frozen=True)
class Hook:
    id: str
    # For one that the project defines itself.
    entry: str
    # It can run with no hook repository.
    is_at_hand: bool
    linter: Linter


def hooks_of(files: Files) -> list[Hook]:
    text = files.text(CONFIG)
    config, hooks = _load(text), list[Hook]()
    pre_commit = from_pypi("pre-commit")(files) if config else ""
    for repository, hook in islice(_listed(config), MAX_HOOKS):
        count = sum(each.id == hook["id"].text for each in hooks)
        version = _version(text, repository["rev"].text)
        hooks.append(_hook(files, config, repository, hook, version, count, pre_commit))
    return hooks


def _load(text: str) -> Value:
    try:
        loaded = yaml.safe_load(text) if len(text) <= MAX_CHARACTERS else None
        # Aliases can make a small file endless.
        size = 0
        for part in json.JSONEncoder().iterencode(loaded):
            if (size := size + len(part)) > 10 * MAX_CHARACTERS:
                return Value()
        return Value(loaded)
    except (yaml.YAMLError, RecursionError, ValueError, TypeError):
        return Value()


def _listed(config: Value) -> Iterator[tuple[Value, Value]]:
    for repository in config["repos"].entries:
        for hook in repository["hooks"].entries if repository["repo"].text != "meta" else ():
            stages = {stage.text for stage in hook["stages"].entries or config["default_stages"].entries}
            is_for_files = not NOT_FOR_FILES.search(f"{hook['id'].text} {hook['entry'].text}")
            if hook["id"].text and is_for_files and (not stages or stages & STAGES):
                yield repository, hook


def _version(text: str, rev: str) -> str:
    """A frozen `rev` is a commit, with its tag in a comment."""
    tag = re.search(rf"""{re.escape(rev)}["']? *# *(?:frozen: *)?(v?\d+\.\S+)""", text) if rev else None
    found = re.fullmatch(r"v?(\d+\.[\w.]+)", tag[1] if tag else rev)
    return found[1] if found else ""


def _hook(
    files: Files, config: Value, repository: Value, hook: Value, version: str, count: int, pre_commit: str
) -> Hook:
    name, url, entry = hook["id"].text, repository["repo"].text, hook["entry"].text
    # The Python that runs the tests runs the hooks too, since one that they name may not be installed.
    own = {key: hook[key].raw for key in hook.names if key != "language_version"}
    shared = {key: config[key].raw for key in ("files", "exclude") if config[key]}

    def alone(source: dict[str, object], definition: dict[str, object]) -> str:
        return shlex.quote(
            json.dumps(shared | {"repos": [source | {"hooks": [definition]}]}, ensure_ascii=False)
        )

    stand_in = _stand_in(hook, own, version) if url != "local" and url else None
    suffix = f"-{count + 1}" if count else ""
    path = f"{FOLDER}/{re.sub(r'[^A-Za-z0-9_-]', '_', name)}{suffix}.json"
    install = INSTALL.format(
        pre_commit=pre_commit,
        folder=FOLDER,
        config=path,
        log=f"{FOLDER}/log",
        unreachable=f"{FOLDER}/unreachable-{sha256(url.encode()).hexdigest()[:16]}",
        own=alone({key: repository[key].raw for key in ("repo", "rev") if repository[key]}, own),
        otherwise=f"use {alone({'repo': 'local'}, stand_in)} && exit\n" if stand_in else "",
        empty=alone({"repo": "local"}, _doing_nothing(name, stand_in or own)),
    )
    command = f"pre-commit run --config {path} --files {{FILES}}"
    words = re.split(r"[\s=]+", " ".join([entry, *(each.text for each in hook["args"].entries)]))
    linter = Linter(
        name=f"{name}{suffix} (pre-commit)",
        is_hook=True,
        install=install,
        fix=command,
        check=command,
        settings=[normpath(word) for word in words if normpath(word) in files],
        checks_types=bool(CHECKS_TYPES.search(f"{name} {entry}")),
    )
    return Hook(name, entry if url == "local" else "", url == "local" or bool(stand_in), linter)


def _doing_nothing(name: str, definition: dict[str, object]) -> dict[str, object]:
    filters = {key: definition[key] for key in FILTERS if key in definition}
    return filters | {"id": name, "name": f"{name} (not installed)", "entry": "true", "language": "system"}


def _stand_in(hook: Value, own: dict[str, object], version: str) -> dict[str, object] | None:
    name = hook["id"].text
    if name not in FROM_PYPI or not version:
        return None
    package, entry, types = FROM_PYPI[name]
    packages = [f"{package}=={version}", *(each.text for each in hook["additional_dependencies"].entries)]
    usual = {"name": name, "entry": entry, "types_or": types.split(), "require_serial": True}
    return usual | own | {"language": "python", "additional_dependencies": packages}
