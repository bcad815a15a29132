"""Reads what a folder's files ask for. The nearest pin decides, within the nearest manifest's range."""

import re
from collections.abc import Callable, Iterator
from posixpath import basename, dirname, join

from flowkeeper.definitions.config import ToolName
from flowkeeper.engine.runtimes import VersionChoice, VersionRequest
from flowkeeper.toolchains.ci import MAX_WORKFLOWS, WORKFLOW
from flowkeeper.toolchains.manifests import Value, parse
from flowkeeper.toolchains.projects.project import Files
from flowkeeper.toolchains.versions import node, ranges

CONFIG = ".github/flowkeeper.yml"
TOOL_VERSIONS = ".tool-versions"
PINS: dict[ToolName, list[str]] = {
    "python": [".python-version", TOOL_VERSIONS],
    "node": [".nvmrc", ".node-version", TOOL_VERSIONS],
    "go": [".go-version", TOOL_VERSIONS],
    "rust": ["rust-toolchain", "rust-toolchain.toml", TOOL_VERSIONS],
}
MANIFESTS: dict[ToolName, list[str]] = {
    "python": ["pyproject.toml", "setup.cfg", "setup.py"],
    "node": ["package.json"],
    "go": ["go.work", "go.mod"],
    "rust": ["Cargo.toml"],
}
PLUGINS = {"nodejs": "node", "golang": "go"}
MAX_CHOICES, MAX_SHOWN_CHARACTERS = 20, 60
ANY = VersionChoice()
NUMBERS = r"[0-9]{1,6}(?:\.[0-9]{1,6}){0,2}"
RELEASE = rf"{NUMBERS}(?:(?:a|b|rc)[0-9]{{1,3}})?"
PYTHON = re.compile(
    rf"(?:(?P<kind>pypy|cpython|python)[-@]?|v)?(?P<version>{RELEASE})(?:\.[x*])?(?P<free>t|\+freethreaded)?"
    r"(?:-dev|-[\d.]+|-(?:linux|macos|windows)-[\w-]+|/envs/.+|:latest)?"
)
# Such as a virtualenv's, which means something only on its author's machine.
PYTHON_NAME = re.compile(r"[\w.+-]*[^\W\d][\w.+/:-]*|[/~.].*")
RUST_HOST = r"(?:-(?:x86_64|aarch64|i686)-[\w-]+)?"
RUST_CHANNEL = r"(?:stable|beta|nightly)(?:-\d{4}-\d\d-\d\d)?"
RUST_PART = re.compile(r"\w[\w.-]{0,60}", re.ASCII)
# By number, since these lines are too old to be looked up.
OLD_NODE_LINES = {"argon": "4", "boron": "6", "carbon": "8", "dubnium": "10", "erbium": "12"}
LIKELY_PYTHON_MINORS = [*range(11, 20), 10, 9, 8]


def request_for(files: Files, tool: ToolName, folder: str) -> VersionRequest | None:
    pin = _first(_pin(files, tool, path) for path in _upwards(folder, PINS[tool]) if path in files)
    manifests = [path for path in _upwards(folder, MANIFESTS[tool]) if path in files]
    # A Go workspace speaks for all its modules.
    manifests.sort(key=lambda path: basename(path) != "go.work")
    limit = _first(_limit(files, path) for path in manifests)
    if not (pin and limit and pin.choices):
        return pin or limit
    both = [each for choice in pin.choices for other in limit.choices if (each := ranges.both(choice, other))]
    # npm only warns about `engines`. The other installers refuse a pin that the manifest rules out.
    if tool == "node" and not both:
        return pin
    if not both:
        return limit.model_copy(update={"parts": pin.parts})
    return (limit if ANY in pin.choices else pin).model_copy(
        update={"choices": both[:MAX_CHOICES], "allowed": limit.choices, "parts": pin.parts}
    )


def configured(tool: ToolName, text: str) -> VersionRequest:
    return _request(CONFIG, text, _choices(tool, text) or [])


def python_hint(files: Files) -> VersionRequest | None:
    """An application often says no more than this, though its pinned packages need that version."""
    workflows = "\n".join(map(files.text, files.matching(WORKFLOW)[:MAX_WORKFLOWS]))
    in_ci = " ".join(re.findall(r"(?i)python[\w-]*:.*(?:\n *- .*)*", workflows))
    minors = re.findall(r"\b3\.(\d\d?)\b", files.text("runtime.txt") or in_ci)
    if not minors:
        return None
    choice = VersionChoice(range=f">=3.{min(map(int, minors))}")
    return VersionRequest(file="", text=choice.range, choices=[choice])


def likely_python_minor(files: Files) -> int:
    """Before any machine has been asked."""
    request = request_for(files, "python", "") or python_hint(files)
    wanted = request.choices[0].range if request and request.choices else ""
    suited = (minor for minor in LIKELY_PYTHON_MINORS if ranges.lowest(f"{wanted},==3.{minor}.*"))
    return next(suited, LIKELY_PYTHON_MINORS[0])


def _upwards(folder: str, names: list[str]) -> Iterator[str]:
    yield from (join(folder, name) for name in names)
    if folder:
        yield from _upwards(dirname(folder), names)


def _first(requests: Iterator[VersionRequest | None]) -> VersionRequest | None:
    return next(filter(None, requests), None)


def _request(path: str, text: str, choices: list[VersionChoice]) -> VersionRequest:
    shown = re.sub(r"[^ -~]|`", "?", " ".join(text.split())[:MAX_SHOWN_CHARACTERS])
    return VersionRequest(file=path, text=shown, choices=choices[:MAX_CHOICES])


def _pin(files: Files, tool: ToolName, path: str) -> VersionRequest | None:
    # PowerShell's `>` writes UTF-16.
    text = re.sub("^\ufffd\ufffd|\0", "", files.text(path))
    lines = [line for each in text.splitlines() if (line := each.partition("#")[0].strip())]
    if basename(path) == TOOL_VERSIONS:
        rows = [line.split() for line in lines]
        entries = next((row[1:] for row in rows if PLUGINS.get(row[0], row[0]) == tool), [])
    elif tool == "rust" and (path.endswith(".toml") or "[toolchain]" in text):
        return _rust_table(path, parse("toolchain.toml", text.encode())["toolchain"], lines)
    elif tool == "python":
        # uv takes a range, which may have spaces in it.
        entries = re.split(r"\s+|:(?=\d)", " ".join(re.sub(r"(?<=[<>=,]) +", "", each) for each in lines))
    else:
        # nvm keeps lines with `=` for settings.
        entries = [line for line in lines if not re.match(r"\w+ *=", line)][:1]
    read = {entry: found for entry in entries[:MAX_CHOICES] if (found := _choices(tool, entry)) is not None}
    choices = [choice for found in read.values() for choice in found]
    return _request(path, " ".join(read), choices) if read else None


def _rust_table(path: str, table: Value, lines: list[str]) -> VersionRequest | None:
    if not table:
        return _request(path, " ".join(lines), []) if lines else None
    channel = table["channel"].text.strip() or "system"
    parts = [each.text for each in table["components"].entries]
    parts += [f"rust-std-{each.text}" for each in table["targets"].entries]
    request = _request(path, channel, _choices("rust", channel) or [])
    return request.model_copy(update={"parts": list(filter(RUST_PART.fullmatch, parts))[:MAX_CHOICES]})


def _choices(tool: ToolName, entry: str) -> list[VersionChoice] | None:
    """None: it is not about a version. Empty: it can't be read."""
    entry = entry.strip("\"' ")
    if not entry or entry.startswith(("ref:", "path:")):
        return None
    entry = entry.lower().removeprefix("latest:").removeprefix("prefix:")
    return [ANY] if entry in ("system", "latest") else READERS[tool](entry)


def _within(specifiers: list[str]) -> list[VersionChoice]:
    """One that allows no version, such as that of `3,12`, is a slip."""
    return [VersionChoice(range=each) for each in specifiers if ranges.lowest(each)]


def _python(entry: str) -> list[VersionChoice] | None:
    if found := PYTHON.fullmatch(entry):
        label = "pypy" if found["kind"] == "pypy" else "freethreaded" if found["free"] else "cpython"
        return [VersionChoice(range=ranges.exactly(found["version"]), label=label)]
    if entry == "pypy":
        return [VersionChoice(label="pypy")]
    if PYTHON_NAME.fullmatch(entry):
        return None
    return _within(ranges.of_python(entry))


def _node(entry: str) -> list[VersionChoice]:
    if entry in ("node", "stable", "current", "default"):
        return [ANY]
    if found := re.fullmatch(r"lts(?:[/-](?:\*|-\d|latest|([a-z]{1,20})))?", entry):
        if found[1] not in OLD_NODE_LINES:
            return [VersionChoice(label=found[1] or "lts")]
        entry = OLD_NODE_LINES[found[1]]
    return _within(ranges.of_npm(entry))


def _go(entry: str) -> list[VersionChoice]:
    """The Action setup-go takes npm's ranges and two names too."""
    if entry in ("stable", "oldstable"):
        return [ANY]
    found = re.fullmatch(rf"(?:go|v)?({RELEASE})(?:\.x)?", entry)
    return _within([ranges.exactly(found[1])] if found else ranges.of_npm(entry))


def _rust(entry: str) -> list[VersionChoice]:
    if found := re.fullmatch(rf"({NUMBERS}){RUST_HOST}", entry):
        return [VersionChoice(range=ranges.exactly(found[1]), label="release")]
    found = re.fullmatch(rf"({RUST_CHANNEL}|{NUMBERS}-beta(?:\.\d{{1,2}})?){RUST_HOST}", entry)
    return [VersionChoice(label=found[1])] if found else []


READERS: dict[ToolName, Callable[[str], list[VersionChoice] | None]] = {
    "python": _python,
    "node": _node,
    "go": _go,
    "rust": _rust,
}


def _limit(files: Files, path: str) -> VersionRequest | None:
    """A range that can't be read is for the project's own installer to judge."""
    name, read = basename(path), ranges.of_python
    if name == "package.json":
        text, read = files.manifest(path)["engines"]["node"].text, _of_engines
    elif name == "pyproject.toml":
        manifest = files.manifest(path)
        poetry = manifest["tool"]["poetry"]["dependencies"]["python"]
        text = manifest["project"]["requires-python"].text or poetry.text
    elif name == "setup.cfg":
        text = files.manifest(path)["options"]["python_requires"].text
    elif name == "setup.py":
        text = "".join(re.findall(r"python_requires *= *['\"](.*?)['\"]", files.text(path))[:1])
    else:
        text = _at_least(files, path)
    choices = _within(read(text.strip()))
    return _request(path, text, choices) if choices else None


def _of_engines(text: str) -> list[str]:
    """npm never enforced it, so many a package still names only a Node that is long gone."""
    return [each for each in ranges.of_npm(text) if ranges.lowest(f"{each},>={node.INSTALLER.oldest}")]


def _at_least(files: Files, path: str) -> str:
    """Go takes both of its lines for a minimum, as Cargo does `rust-version`."""
    if basename(path) == "Cargo.toml":
        manifest = files.manifest(path)
        named = [each["package"]["rust-version"].text for each in (manifest, manifest["workspace"])]
    else:
        named = re.findall(rf"(?m)^[ \t]*(?:go[ \t]+|toolchain[ \t]+go)({RELEASE})", files.text(path))
    versions = list(filter(None, map(ranges.parsed, named)))
    return f">={max(versions)}" if versions else ""
