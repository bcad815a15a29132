"""Gives a sandbox the versions that a project asks for: the machine's where they suit, or else new ones."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from shlex import quote

from flowkeeper.caching import cached_property
from flowkeeper.definitions.config import ToolName
from flowkeeper.engine.projects import holds
from flowkeeper.engine.runtimes import Runtime, VersionChoice, VersionRequest, VersionUsed
from flowkeeper.message import Message, joined
from flowkeeper.sandbox.network import Allowance
from flowkeeper.sandbox.shell import Shell, versions_bin
from flowkeeper.toolchains.versions import go, node, python, rust
from flowkeeper.toolchains.versions.installer import Build, Installer, NotInstalled, find, name_of

INSTALLERS: dict[ToolName, Installer] = {
    "python": python.INSTALLER,
    "node": node.INSTALLER,
    "go": go.INSTALLER,
    "rust": rust.INSTALLER,
}
MAX_OUTPUT_BYTES = 2_000_000
REASON_CHARACTERS = 300
INSTALLS_TRIED = REFUSALS_NAMED = 3


class NoSuchVersion(Exception):
    def __init__(self, message: str) -> None:
        self.message = message


def provide(
    shell: Shell, runtimes: list[Runtime], allowance: Allowance, announce: Callable[[str], None]
) -> list[VersionUsed]:
    """Raises NoSuchVersion."""
    used: list[VersionUsed] = []
    for tool in INSTALLERS:
        if own := [each for each in runtimes if each.tool == tool]:
            used += _Tool(shell, tool, allowance, announce).provide(own)
    # The installers' hosts are not opened to later jobs, nor blamed for a failure of setup's.
    allowance.reached.clear()
    allowance.refused.clear()
    return used


def as_set_up(shell: Shell, used: list[VersionUsed]) -> Iterator[VersionUsed]:
    """A project's own setup may have brought another version, as in its .venv."""
    for each in used:
        installer = INSTALLERS[each.tool]
        found = find(shell, installer, place=quote(f"./{each.folder}"))
        yield each.model_copy(update={"name": name_of(installer, found[0])}) if found else each


class _Tool:
    def __init__(
        self, shell: Shell, name: ToolName, allowance: Allowance, announce: Callable[[str], None]
    ) -> None:
        self._shell, self._name, self._allowance, self._announce = shell, name, allowance, announce
        self._installer = INSTALLERS[name]
        self._default = next(iter(find(shell, self._installer, self._installer.default)), None)
        self._failures: dict[str, str] = {}

    def provide(self, runtimes: list[Runtime]) -> Iterator[VersionUsed]:
        if (
            any(each.request for each in runtimes)
            and not self._shell.run(self._installer.is_overruled).exit_code
        ):
            runtimes = [Runtime(tool=self._name)]
        chosen = {"": self._default}
        for runtime in _from_root_down(runtimes):
            request, folder = runtime.request, runtime.folder
            build, problem = self._choose(request, runtime.is_needed) if request else (self._default, "")
            around = chosen[max((at for at in chosen if holds(at or ".", folder)), key=len)]
            is_pinned = self._installer.reads_pins and request and not request.file.endswith("Cargo.toml")
            if build and (build != around or is_pinned):
                self._use(build, folder)
            if problem or (build and (build != around or not folder)):
                yield VersionUsed(tool=self._name, name=self._title(build), folder=folder, problem=problem)
            chosen[folder] = build

    def _choose(self, request: VersionRequest, is_needed: bool) -> tuple[Build | None, str]:
        """With what is wrong, if it is not what was asked for."""
        if build := self._suited(request.choices, request.parts):
            return build, ""
        if not request.file:
            return self._default, ""
        title = self._installer.title
        asks = Message("`{file}` asks for {tool} `{version}`.", request.file, title, request.text)
        if self._shell.image:
            return self._default, joined(asks, Message("The image lacks it. Use an image that has it."))
        if request.choices:
            reason = self._install(request)
            if build := self._suited(request.choices, request.parts):
                return build, ""
            cause = joined(Message("The machine lacks it, and it could not be installed."), reason)
            remedy = Message(
                "Correct the file, or put that version on the PATH of the process that runs Flowkeeper, or"
                " name a mirror as {variable} in FLOWKEEPER_SANDBOX_ENV.",
                self._installer.mirror_variable,
            )
        else:
            cause, remedy = Message("That is not a version."), Message("Correct the file.")
        near = self._suited(list(map(self._loosened, request.choices)), [])
        if is_needed and not near:
            own = Message(
                "To use the machine's own, put `{setting}` in .github/flowkeeper.yml.", self._setting
            )
            raise NoSuchVersion(joined(asks, cause, remedy, own if self._default else ""))
        build = near or self._default
        instead = Message("{version} is used in its place.", self._title(build)) if build else ""
        return build, joined(asks, cause, instead, remedy)

    @property
    def _setting(self) -> str:
        return f"versions: {{{self._name}: system}}"

    def _loosened(self, choice: VersionChoice) -> VersionChoice:
        """uv has no build of many a patch release of Python."""
        series = re.sub(r"^(==3\.\d+)\.\d+", r"\1.*", choice.range)
        return choice.model_copy(update={"range": series}) if self._name == "python" else choice

    def _suited(self, choices: list[VersionChoice], parts: list[str]) -> Build | None:
        def suits(build: Build) -> bool:
            return any(map(build.suits, choices)) and build.labels.issuperset(parts)

        default = self._default
        if default and suits(default):
            return default
        suited = sorted(filter(suits, self._others), key=lambda build: build.version)
        # Releases before previews, and then the nearest to the machine's own, which most packages support.
        suited = [each for each in suited if not each.version.is_prerelease] or suited
        newer = [each for each in suited if default and each.version >= default.version]
        return newer[0] if newer else suited[-1] if suited else None

    @cached_property
    def _others(self) -> list[Build]:
        return find(self._shell, self._installer, self._installer.others)

    def _install(self, request: VersionRequest) -> str:
        """Why it failed, if it did."""
        key = repr([request.choices, request.parts])
        if key not in self._failures:
            self._announce(f"installing {self._installer.title} {request.text}")
            reasons = []
            for choice in request.choices[:INSTALLS_TRIED]:
                try:
                    self._installer.install(self._run, choice, request.parts)
                    break
                except NotInstalled as error:
                    reasons.append(error.reason)
            refusals = [
                Message("The sandbox kept it from reaching {host}: {reason}.", host, reason)
                for host, reason in list(self._allowance.refused.items())[:REFUSALS_NAMED]
            ]
            self._allowance.refused.clear()
            self._failures[key] = joined(*reasons[:1], *refusals)
            with suppress(AttributeError):
                del self._others
        return self._failures[key]

    def _use(self, build: Build, folder: str) -> None:
        place = (
            f'folder={quote(f"{self._shell.workspace}/{folder}")} bin="$HOME"/{quote(versions_bin(folder))}'
        )
        try:
            self._run(f'{place}\nmkdir -p "$bin"\n{self._installer.use(build)}')
        except NotInstalled as error:
            unusable = Message("{version} could not be put to use.", self._title(build))
            raise NoSuchVersion(joined(unusable, error.reason)) from None

    def _run(self, script: str) -> str:
        # Outside the workspace, where the installers would read the project's files.
        done = self._shell.run(f"set -e; cd ~\n{script}", limit=MAX_OUTPUT_BYTES, split_errors=True)
        if done.exit_code:
            lines = [line.strip() for line in done.errors.splitlines() if line.strip()]
            start = next((at for at, line in enumerate(lines) if line.startswith("error")), -1)
            detail = " ".join(lines[start:])[:REASON_CHARACTERS]
            raise NotInstalled(detail and Message('Its first error was "{detail}".', detail))
        return done.output

    def _title(self, build: Build | None) -> str:
        return name_of(self._installer, build) if build else ""


def _from_root_down(runtimes: list[Runtime]) -> list[Runtime]:
    """One for each folder. Where all that ask for a version agree, the root has it too."""
    by_folder = {each.folder: each for each in sorted(runtimes, key=lambda each: each.is_needed)}
    asking = [each for each in by_folder.values() if each.request]
    if asking and all(each.request == asking[0].request for each in asking):
        is_needed = any(each.is_needed for each in asking)
        root = asking[0].model_copy(update={"folder": "", "is_needed": is_needed})
        by_folder = {each.folder: each for each in asking} | {"": root}
    by_folder.setdefault("", Runtime(tool=runtimes[0].tool))
    return [by_folder[folder] for folder in sorted(by_folder)]
