"""Gives a sandbox the versions that a project asks for: the machine's where they suit, or else new ones."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from posixpath import basename
from shlex import quote

from packaging.version import Version

from flowkeeper.caching import cached_property
from flowkeeper.definitions.config import ToolName
from flowkeeper.engine.projects import holds
from flowkeeper.engine.runtimes import Runtime, VersionChoice, VersionRequest, VersionUsed
from flowkeeper.message import Message, joined
from flowkeeper.sandbox.network import Allowance
from flowkeeper.sandbox.shell import Shell, versions_bin
from flowkeeper.toolchains.versions import go, node, python, ranges, rust
from flowkeeper.toolchains.versions.installer import Build, Installer, NotInstalled, find, name_of
from flowkeeper.toolchains.versions.requests import ANY, MANIFESTS

INSTALLERS: dict[ToolName, Installer] = {
    "python": python.INSTALLER,
    "node": node.INSTALLER,
    "go": go.INSTALLER,
    "rust": rust.INSTALLER,
}
NONE = Version("0")
MAX_OUTPUT_BYTES = 2_000_000
REASON_CHARACTERS = 150
# No series of these tools has had nearly so many releases.
MAX_RELEASES_IN_SERIES = 40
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
        self._failures: dict[str, NotInstalled] = {}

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
            if build and problem and self._installer.stop_downloads and not self._shell.image:
                self._use(build, folder, self._installer.stop_downloads)
            elif build and (build != around or is_pinned):
                self._use(build, folder)
            if problem or (build and (build != around or not folder)):
                yield self._used(runtime, build, problem)
            chosen[folder] = build

    def _used(self, runtime: Runtime, build: Build | None, problem: str) -> VersionUsed:
        used = VersionUsed(tool=self._name, name=self._title(build), folder=runtime.folder, problem=problem)
        if not (problem and (request := runtime.request)):
            return used
        is_near = build is not None and self._differs_in_patch(request, build)
        may_come = not (is_near or self._shell.image) and bool(self._supported(request))
        return used.model_copy(update={"is_harmless": is_near or not runtime.is_needed, "may_come": may_come})

    def _differs_in_patch(self, request: VersionRequest, build: Build) -> bool:
        """Installers enforce a manifest's range, and nobody minds a pin's last number."""
        if basename(request.file) in MANIFESTS[self._name] or not build.labels.issuperset(request.parts):
            return False
        minor = build.version.release[:2]
        pinned = [
            each for each in request.choices if (ranges.lowest(each.range) or NONE).release[:2] == minor
        ]
        return any(map(build.suits, self._series(pinned))) and any(map(build.suits, request.allowed or [ANY]))

    def _choose(self, request: VersionRequest, is_needed: bool) -> tuple[Build | None, str]:
        """With what is wrong, if it is not what was asked for."""
        if build := self._suited(request.choices, request.parts):
            return build, ""
        if not request.file:
            return self._default, ""
        failure = self._install(request)
        if build := self._suited(request.choices, request.parts):
            return build, ""
        installer, setting = self._installer, f"versions: {{{self._name}: system}}"
        wanted = " + ".join([request.text, *request.parts])
        asks = Message("`{file}` asks for {tool} `{version}`.", request.file, installer.title, wanted)
        if is_needed and failure.is_unknown:
            own = Message("To use the machine's own, put `{setting}` in .github/flowkeeper.yml.", setting)
            remedy = self._remedy(request, failure)
            raise NoSuchVersion(joined(asks, failure.reason, remedy, own if self._default else ""))
        # Most projects work with another release, and their own installers refuse one that won't do.
        build = self._nearest(request)
        instead = Message("{version} is used in its place.", self._title(build)) if build else ""
        return build, joined(asks, failure.reason, instead, self._remedy(request, failure))

    def _remedy(self, request: VersionRequest, failure: NotInstalled) -> str:
        if not self._supported(request):
            return Message("Correct the file.")
        if self._shell.image:
            return Message("Use an image that has it.")
        provide = Message(
            "To provide it, put it on the PATH of the process that runs Flowkeeper, or name a mirror as"
            " {variable} in FLOWKEEPER_SANDBOX_ENV.",
            self._installer.mirror_variable,
        )
        return joined(Message("Correct the file if it is wrong.") if failure.is_unknown else "", provide)

    def _supported(self, request: VersionRequest) -> list[VersionChoice]:
        oldest = f">={self._installer.oldest}"
        narrowed = [ranges.both(each, VersionChoice(range=oldest)) for each in request.choices]
        return [each for each in narrowed if each]

    def _nearest(self, request: VersionRequest) -> Build | None:
        """Within what the manifest allows: one of the same series, or else a newer one, or else any."""
        newer = [VersionChoice(range=f">={self._series_name(each)}") for each in request.choices]
        for choices in (request.choices, self._series(request.choices), newer, [ANY]):
            allowed = [ranges.both(each, limit) for each in choices for limit in request.allowed or [ANY]]
            if build := self._suited([each for each in allowed if each], []):
                return build
        return self._default

    def _series(self, choices: list[VersionChoice]) -> list[VersionChoice]:
        return [
            VersionChoice(label="nightly")
            if each.label.startswith("nightly")
            else VersionChoice(range=f"=={self._series_name(each)}.*", label=each.label)
            for each in choices
        ]

    def _series_name(self, choice: VersionChoice) -> str:
        numbers = (ranges.lowest(choice.range) or NONE).release
        return ".".join(map(str, numbers[: self._installer.series_numbers]))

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
        found = find(self._shell, self._installer, self._installer.others)
        return [each for each in found if each.version >= Version(self._installer.oldest)]

    def _install(self, request: VersionRequest) -> NotInstalled:
        """Gives the cause, should the version still be missing afterwards."""
        installer, choices = self._installer, self._supported(request)
        if not request.choices:
            return NotInstalled(Message("That is not a version."), is_unknown=True)
        if not choices:
            return NotInstalled(
                Message("Flowkeeper needs {tool} {version} or newer.", installer.title, installer.oldest)
            )
        key = repr([choices, request.parts])
        if self._shell.image:
            self._failures[key] = NotInstalled(Message("The image lacks it."))
        elif key not in self._failures:
            self._announce(f"installing {installer.title} {request.text}")
            self._failures[key] = self._download(choices[:INSTALLS_TRIED], request.parts)
            with suppress(AttributeError):
                del self._others
        failure = self._failures[key]
        return (
            failure if any(map(self._may_exist, choices)) else NotInstalled(failure.reason, is_unknown=True)
        )

    def _may_exist(self, choice: VersionChoice) -> bool:
        """With the releases out of reach, only this shows `200` or `3.12.99` to be a slip."""
        installer, lowest = self._installer, ranges.lowest(choice.range) or NONE
        if any(each > MAX_RELEASES_IN_SERIES for each in lowest.release[installer.series_numbers :]):
            return False
        is_due = lowest < Version(installer.unreleased_in(datetime.now(UTC).year))
        return is_due or bool(self._suited(self._series([choice]), []))

    def _download(self, choices: list[VersionChoice], parts: list[str]) -> NotInstalled:
        errors: list[NotInstalled] = []
        for choice in choices:
            try:
                self._installer.install(self._run, choice, parts)
            except NotInstalled as error:
                errors.append(error)
            else:
                errors = [NotInstalled(Message("What was downloaded is another version, or doesn't run."))]
                break
        refusals = [
            Message("The sandbox kept it from reaching {host}: {reason}.", host, reason)
            for host, reason in list(self._allowance.refused.items())[:REFUSALS_NAMED]
        ]
        self._allowance.refused.clear()
        lacks = Message("The machine lacks it, and it could not be installed.")
        is_unknown = all(each.is_unknown for each in errors)
        return NotInstalled(joined(lacks, errors[0].reason, *refusals), is_unknown=is_unknown)

    def _use(self, build: Build, folder: str, then: str = "") -> None:
        place = (
            f'folder={quote(f"{self._shell.workspace}/{folder}")} bin="$HOME"/{quote(versions_bin(folder))}'
        )
        try:
            self._run(f'{place}\nmkdir -p "$bin"\n{self._installer.use(build)}\n{then}')
        except NotInstalled as error:
            unusable = Message("{version} could not be put to use.", self._title(build))
            raise NoSuchVersion(joined(unusable, error.reason)) from None

    def _run(self, script: str) -> str:
        # Outside the workspace, where the installers would read the project's files.
        done = self._shell.run(f"set -e; cd ~\n{script}", limit=MAX_OUTPUT_BYTES, split_errors=True)
        if done.exit_code:
            lines = [line.strip() for line in done.errors.splitlines() if line.strip()]
            start = next((at for at, line in enumerate(lines) if line.startswith("error")), -1)
            detail = " ".join(lines[start:])
            if len(detail) > 2 * REASON_CHARACTERS:
                # The cause comes last.
                detail = f"{detail[:REASON_CHARACTERS]} … {detail[-REASON_CHARACTERS:]}"
            reason = detail and Message('Its first error was "{detail}".', detail)
            raise NotInstalled(reason, is_unknown=bool(re.search(self._installer.says_unknown, done.errors)))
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
