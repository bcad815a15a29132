"""Finds a repository's convention for commit messages, from its linter's configuration or its history."""

import re
from collections.abc import Sequence

from flowkeeper.engine.spec import Convention
from flowkeeper.git.repository import Repository
from flowkeeper.text.commit_style import are_lower_case, are_typed

COMMITS_READ = 30
MAX_CONFIG_BYTES = 200_000
_CONFIG = re.compile(
    r"\.commitlintrc(\.\w+)?|commitlint\.config\.\w+|package\.json|\.pre-commit-config\.yaml"
    r"|\.github/(semantic\.yml|workflows/[^/]+\.ya?ml)"
)
_COMMITLINT = re.compile(rb"config-(conventional|angular)|commitlint-github-action")
_ASKS_FOR_TYPES = re.compile(rb"action-semantic-pull-request|conventional-pre-commit|commitizen-tools")


def convention_at(repository: Repository, commit: str, paths: Sequence[str]) -> Convention:
    configs = [
        repository.read(commit, path, MAX_CONFIG_BYTES) or b"" for path in filter(_CONFIG.fullmatch, paths)
    ]
    if any(map(_COMMITLINT.search, configs)):
        return Convention(typed=True, lower_case=True)
    log = repository.git(
        "log", "--no-merges", f"--max-count={COMMITS_READ}", "--format=%an%x00%s", commit, "--"
    )
    records = (line.partition("\0") for line in log.decode(errors="replace").split("\n") if line)
    # A bot words its commits the same way in every repository.
    subjects = [subject for author, _, subject in records if not author.endswith("[bot]")]
    is_asked = ".github/semantic.yml" in paths or any(map(_ASKS_FOR_TYPES.search, configs))
    return Convention(typed=is_asked or are_typed(subjects), lower_case=are_lower_case(subjects))
