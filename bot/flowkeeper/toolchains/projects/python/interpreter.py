"""Which of the machine's Pythons a project can use."""

import re

from flowkeeper.toolchains.ci import MAX_WORKFLOWS, WORKFLOW
from flowkeeper.toolchains.projects.project import Files

# What `python3` is likely to be, the oldest first, and then what else a machine may have.
USUAL = range(11, 16)
KNOWN = [*USUAL, 10, 9, 8]
LIMIT = re.compile(r"(>=?|<=?|==|~=?|\^)? *3\.(\d\d?)(\.\d+)?")


def allowed_minors(files: Files) -> list[int]:
    """The best first."""
    pyproject = files.manifest("pyproject.toml")
    in_setup = re.search(r"python_requires *= *['\"](.*?)['\"]", files.text("setup.py"))
    wanted = (
        pyproject["project"]["requires-python"].text
        or pyproject["tool"]["poetry"]["dependencies"]["python"].text
        or files.manifest("setup.cfg")["options"]["python_requires"].text
        or (in_setup[1] if in_setup else "")
    )
    limits = [
        found.groups()
        for part in wanted.split(",")
        if (found := LIMIT.match(part.strip())) and "|" not in wanted
    ]
    minors = [minor for minor in KNOWN if all(_allows(minor, *limit) for limit in limits)] or KNOWN
    oldest = 0 if wanted else _oldest_in_use(files)
    return sorted(minors, key=lambda minor: minor < oldest)


def _oldest_in_use(files: Files) -> int:
    """An application often says no more than this, though its pinned packages need that version."""
    workflows = "\n".join(map(files.text, files.matching(WORKFLOW)[:MAX_WORKFLOWS]))
    in_ci = " ".join(re.findall(r"(?i)python[\w-]*:.*(?:\n *- .*)*", workflows))
    named = files.text(".python-version") or files.text("runtime.txt") or in_ci
    return min(map(int, re.findall(r"\b3\.(\d\d?)\b", named)), default=0)


def _allows(minor: int, sign: str | None, named: str, patch: str | None) -> bool:
    if sign in (">", ">=", "^") or (sign == "~=" and not patch):
        return minor >= int(named)
    if sign in ("<", "<="):
        return minor < int(named) + (sign == "<=" or patch not in (None, ".0"))
    return minor == int(named)


def python_for(minors: list[int]) -> str:
    """As a word of a shell command. With none of them installed, the installer says which it wants."""
    if minors[: len(USUAL)] == list(USUAL):
        return "python3"
    return f'"$(command -v {" ".join(f"python3.{minor}" for minor in minors)} python3 | sed -n 1p)"'
