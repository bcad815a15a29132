"""Every formatter and linter, in the order in which they are applied, and the files that configure them."""

import re
from posixpath import basename

from pathspec import GitIgnoreSpec

from flowkeeper.toolchains.linters import compiled, node, python
from flowkeeper.toolchains.manifests import parse

RECORDS = [*python.RECORDS, *node.RECORDS, *compiled.RECORDS]

# With those that several tools read, and those of the usual hooks.
CONFIG_FILES = GitIgnoreSpec.from_lines(
    [
        *(glob for record in RECORDS for glob in record.config_files),
        *(
            ".editorconfig",
            ".gitignore",
            ".ignore",
            ".codespellrc",
            "*pylintrc",
            ".yamllint*",
            ".markdownlint*",
        ),
    ]
)
SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json", "Cargo.toml")
_SECTIONS = re.compile("|".join([*(record.config_sections for record in RECORDS), "codespell|pylint.*"]))


def is_shared(path: str) -> bool:
    """It may configure linters among other things."""
    return basename(path) in SHARED_FILES


def sections_of(path: str, content: bytes) -> list[tuple[str, object]]:
    """What such a file says to linters."""
    manifest = parse(path, content)
    tables = manifest, manifest["tool"], manifest["workspace"]
    return [(name, table[name].raw) for table in tables for name in table.names if _SECTIONS.fullmatch(name)]
