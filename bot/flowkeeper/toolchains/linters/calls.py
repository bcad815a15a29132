"""How a project's own scripts and workflows call a tool: with which options, and on which files."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from posixpath import normpath

from flowkeeper.toolchains.ci import WORKFLOW
from flowkeeper.toolchains.manifests import Value
from flowkeeper.toolchains.projects.project import Files

MAX_SCRIPTS = 40
MAX_LINE = 1000
MAX_GLOBS = 100
SCRIPTS = rf"{WORKFLOW}|(GNUm|M|m)akefile|\.?[Jj]ustfile|(scripts?/)?(lint|check|format|fmt)(\.sh)?"
# These list packages too, so a tool's name alone is no call.
TASKS = r"tox\.(ini|toml)|noxfile\.py|pyproject\.toml|hatch\.toml"
# What stands before a program: the start of a command, or whatever launches it.
_START = (
    r"""(?:^[\s@-]*|[;&|(\[`] *|bin/|["']"""
    r"|(?:run:|=|\b(?:run|npx|uvx|exec|yarn|pnpm)|\s-m|\s--[\w-]*|\}) +)"
)
_ENDS = re.compile(r"&&|\|\||[;|<>#]|\d>")
_GLOB = re.compile(r"[\w.*/@+-][\w.*?/@+ -]*")
_EXCLUDES = re.compile(r"--(extend-)?(exclude|skip)|--ignore-pattern")


@dataclass(frozen=True)
class LinterCall:
    # As written, and empty where the tool is only configured.
    text: str = ""
    options: list[str] = field(default_factory=list)
    # Globs of what it is given. Empty: nothing, or something that only a shell could tell.
    paths: list[str] = field(default_factory=list)
    excludes: list[str] = field(default_factory=list)


def script_lines(files: Files) -> list[str]:
    package = files.manifest("package.json")
    lines = [package["scripts"][name].text for name in package["scripts"].names]
    lines += _staged(package["lint-staged"])
    for path in files.matching(f"{SCRIPTS}|{TASKS}")[:MAX_SCRIPTS]:
        text = re.sub(r" *\\\n\s*", " ", files.text(path))
        if re.fullmatch(TASKS, path):
            text = "\n".join(_tasks(text))
        lines += text.split("\n")
    is_prose = re.compile(
        r"[\s@-]*(#|name:|echo |description)|.*\b(pip3?|npm|brew|tool|pipx) (install|add)\b"
    )
    return [line for line in lines if len(line) < MAX_LINE and not is_prose.match(line)]


def _staged(commands: Value) -> Iterator[str]:
    for glob in commands.names:
        for command in commands[glob].entries or [commands[glob]]:
            yield f"{command.text} {json.dumps(glob if '/' in glob else f'**/{glob}')}"


def _tasks(text: str) -> Iterator[str]:
    """Commands, whether written as text or as lists of words, that give their program something."""
    for line in re.sub(r"""["'], *["']""", " ", text).split("\n"):
        line = re.sub(r"""["'][\]),\s]*$""", "", line)
        if re.search(r"\w (-|\.|\{|check\b|format\b|src\b|tests?\b|\w+/)", line):
            yield line


def find_call(files: Files, lines: list[str], program: str, flags: str, options: str) -> LinterCall | None:
    """The options are the first call's. The files are those of all."""
    pattern = re.compile(rf"{_START}(?P<call>(?:{program})(?= |$)(?P<arguments>.*))")
    found = [match for line in lines if (match := pattern.search(line)) and "--exit-zero" not in line]
    calls = [_read(files, match["call"], match["arguments"], flags, options) for match in found]
    if not calls:
        return None
    paths = list(dict.fromkeys(path for call in calls for path in call.paths))
    return LinterCall(calls[0].text, calls[0].options, paths, calls[0].excludes)


def _read(files: Files, text: str, arguments: str, flags: str, options: str) -> LinterCall:
    call, words = LinterCall(text), iter(_words(arguments))
    for word in words:
        name, equals, value = word.partition("=")
        if _EXCLUDES.fullmatch(name):
            call.excludes.extend(listed_globs(value or next(words, "")))
        elif re.fullmatch(options, name):
            value = value if equals else next(words, "$")
            call.options.extend([] if re.search(r"[${]", value) else [name, value])
        elif re.fullmatch(flags, word):
            call.options.append(word)
        elif word.startswith("!"):
            call.excludes.extend(_globs(files, word[1:]))
        elif not word.startswith("-"):
            call.paths.extend(_globs(files, word))
    return call


def _words(arguments: str) -> Iterator[str]:
    try:
        words = shlex.split(arguments)
    except ValueError:
        words = arguments.replace('"', " ").replace("'", " ").split()
    for word in words:
        if _ENDS.match(word):
            return
        yield word.removesuffix(";")
        if word.endswith(";"):
            return


def _globs(files: Files, word: str) -> list[str]:
    """None for a word that is no path of the project's."""
    paths = [re.sub(r"[+@]\(([\w|]+)\)", lambda choice: f"{{{choice[1].replace('|', ',')}}}", word)]
    while len(paths) < MAX_GLOBS and any(re.search(r"\{[^{}]*\}", path) for path in paths):
        paths = [each for path in paths for each in _expand_braces(path)]
    paths = [normpath(path) for path in paths if _GLOB.fullmatch(path)]
    return [
        "*" if path == "." else f"/{path}"
        for path in paths
        if path == "." or "*" in path or files.matching(rf"{re.escape(path)}(/.*)?")
    ]


def _expand_braces(path: str) -> list[str]:
    found = re.search(r"\{([^{}]*)\}", path)
    return [path.replace(found[0], choice, 1) for choice in found[1].split(",")] if found else [path]


def listed_globs(text: str) -> list[str]:
    """As in an `exclude` option."""
    return [re.sub(r"^\./", "/", word) for word in re.split(r"[\s,|]+", text) if _GLOB.fullmatch(word)]
