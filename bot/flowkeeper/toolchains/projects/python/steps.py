"""The commands that a project runs to test itself, as words, with its scripts and recipes opened up."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from posixpath import basename, join, normpath

from flowkeeper.toolchains.projects import make
from flowkeeper.toolchains.projects.project import Files

MAX_DEPTH = 3
MAX_STEPS = 200
ASSIGNMENT = re.compile(r"(\w+)=(.*)")
SHELL_WORDS = {"then", "else", "do", "env", "exec", "export", "time", "xvfb-run", "sh", "bash", "source"}
# `${PREFIX}pytest` and `$(BIN)/pytest` are pytest, wherever it is installed.
PROGRAM_FOLDER = re.compile(r"^[@-]*(\$[({]\w+[)}]/?(?=\w)|\S*bin/)?")
PYTHON = re.compile(r"python[\d.]*|\$[({]?PY\w*[)}]?")


@dataclass(frozen=True)
class ProjectCommand:
    words: list[str]
    env: Mapping[str, str] = field(default_factory=dict)
    # From the project's folder.
    folder: str = "."

    def path(self, word: str) -> str:
        return normpath(join(self.folder, word))


def words_of(line: str) -> list[str]:
    try:
        return shlex.split(line, comments=True)
    except ValueError:
        return []


def from_script(
    script: str, env: Mapping[str, str] | None = None, folder: str = "."
) -> Iterator[ProjectCommand]:
    """Conditions are not weighed: every command counts."""
    env = dict(env or {})
    for line in script.replace("\\\n", " ").split("\n")[:MAX_STEPS]:
        here = folder
        for command in re.split(r"&&|\|\|?|;(?= |;|$)(?! +(?:python_|sys_|platform_))", line):
            words, own = words_of(re.sub(r"\d?>&? *\S+$", "", command) if " >" in command else command), {}
            while words and (words[0] in SHELL_WORDS or ASSIGNMENT.fullmatch(words[0])):
                if assigned := ASSIGNMENT.fullmatch(words.pop(0)):
                    own[assigned[1]] = assigned[2]
            if not words:
                env |= own
            elif words[0] == "cd":
                here = normpath(join(here, *words[1:2]))
            else:
                yield ProjectCommand(words, env | own, here)


def opened(steps: Iterable[ProjectCommand], files: Files, depth: int = 0) -> list[ProjectCommand]:
    """With each call of make, just or a shell script replaced by what that runs."""
    found: list[ProjectCommand] = []
    for step in steps:
        if len(found) >= MAX_STEPS or not step.words:
            continue
        script = _script_called(step, files) if depth < MAX_DEPTH else ""
        if script:
            found += opened(from_script(script, step.env, step.folder), files, depth + 1)
        else:
            program = PROGRAM_FOLDER.sub("", step.words[0])
            found.append(
                replace(step, words=["python" if PYTHON.fullmatch(program) else program, *step.words[1:]])
            )
    return found[:MAX_STEPS]


def _script_called(step: ProjectCommand, files: Files) -> str:
    program, *arguments = step.words
    targets = [word for word in arguments[:10] if re.fullmatch(r"\w[\w.-]*", word)]
    if program.lstrip("@") in ("make", "$(MAKE)") and step.folder == "." and "-C" not in arguments:
        return "\n".join(make.recipe(files, target) or "" for target in targets)
    if program == "just":
        justfile = files.text("justfile") or files.text("Justfile")
        recipes = (
            re.search(rf"(?m)^@?{re.escape(name)}(?: .*)?:.*((?:\n[ \t].*)+)", justfile) for name in targets
        )
        return "\n".join(re.sub(r"\{\{.*?\}\}", "", recipe[1]) for recipe in recipes if recipe)
    script = files.text(step.path(program))
    is_shell = basename(program).endswith(".sh") or re.match(r"#!.*\b(ba)?sh\b", script)
    return script if is_shell else ""
