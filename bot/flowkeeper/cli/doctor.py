"""`flowkeeper doctor`. Each check imports what it needs, so that the other commands start quickly."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import typer

from flowkeeper.cli.definitions import checkout_definitions
from flowkeeper.cli.exits import FAILED
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.definitions.names import suggestion
from flowkeeper.git import program

if TYPE_CHECKING:
    from flowkeeper.definitions.config import RepoConfig
    from flowkeeper.executors.vendors.presets import Preset
    from flowkeeper.sandbox.probe import SandboxStatus
    from flowkeeper.settings import Settings

COLOURS = {"ok": "green", "note": "yellow", "FAIL": "red"}


class Finding(NamedTuple):
    verdict: Literal["ok", "note", "FAIL"]
    subject: str
    text: str


def doctor() -> None:
    """Check this machine, the App and this checkout, and name remedies."""
    failed = False
    for verdict, subject, text in _findings():
        failed |= verdict == "FAIL"
        mark = typer.style(f"{verdict:<5}", fg=COLOURS[verdict], bold=True)
        typer.echo(f"{mark}{subject:<12}" + text.strip().replace("\n", "\n" + " " * 17))
    if failed:
        raise typer.Exit(FAILED)


def _findings() -> Iterator[Finding]:
    from flowkeeper.executors.routes import UnusableModel
    from flowkeeper.executors.vendors import presets
    from flowkeeper.sandbox.probe import probe
    from flowkeeper.settings import SettingsError, load_settings

    yield (git := _git())
    try:
        settings = load_settings()
    except SettingsError as error:
        yield Finding("FAIL", "settings", str(error))
        return
    known = [f"FLOWKEEPER_{name.upper()}" for name in ("config", *type(settings).model_fields)]
    for name in os.environ:
        if name.startswith("FLOWKEEPER_") and name not in known:
            yield Finding("note", "settings", f"{name} is not a setting. {suggestion(name, known)}")
    yield _data_folder(settings.data_dir)
    try:
        known_presets = presets.load(settings)
    except UnusableModel as error:
        known_presets = {}
        yield Finding("FAIL", "executor", str(error))
    sandbox = probe(settings, [preset.program for preset in known_presets.values()])
    yield _sandbox(sandbox)
    yield _model(settings)
    if sandbox.works:
        yield from (_executor(name, preset, settings, sandbox) for name, preset in known_presets.items())
    yield from _app(settings)
    if git.verdict == "ok":
        yield from _checkout(sandbox)


def _git() -> Finding:
    try:
        version = program.run(None, "version").stdout.decode().removeprefix("git version ").strip()
    except program.GitError as error:
        return Finding("FAIL", "git", str(error))
    if tuple(map(int, re.findall(r"\d+", version))) < program.OLDEST_VERSION:
        oldest = ".".join(map(str, program.OLDEST_VERSION))
        return Finding("FAIL", "git", f"{version} is too old. Install git {oldest} or newer.")
    return Finding("ok", "git", version)


def _data_folder(folder: Path) -> Finding:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        remedy = "Set FLOWKEEPER_DATA_DIR to a folder that you can write to."
        return Finding("FAIL", "data", f"{folder}: {error.strerror}. {remedy}")
    return Finding("ok", "data", str(folder))


def _sandbox(status: SandboxStatus) -> Finding:
    if not status.works:
        return Finding("FAIL", "sandbox", f"{status.cause}\n{status.remedy}")
    limits = "".join(f"\n{name}: {limit}" for name, limit in status.limits.items())
    if not status.isolated:
        warning = "off, so agents and tests run with all your access. Unset FLOWKEEPER_SANDBOX to turn it on."
        return Finding("note", "sandbox", warning + limits)
    return Finding("ok", "sandbox", f"bubblewrap, with {status.workspaces} workspaces{limits}")


def _model(settings: Settings) -> Finding:
    from flowkeeper.executors.models import resolve, why_unusable
    from flowkeeper.executors.providers import TIERS

    if reason := why_unusable(settings):
        return Finding("FAIL", "model", reason)
    if settings.agent_command:
        return Finding("ok", "model", "none needed: FLOWKEEPER_AGENT_COMMAND plays every role")
    chosen = (f"{name}: {resolve(name, settings)}\n" for name in dict.fromkeys([*TIERS, *settings.models]))
    return Finding("ok", "model", "".join(chosen) + "No request was sent to the provider.")


def _executor(name: str, preset: Preset, settings: Settings, sandbox: SandboxStatus) -> Finding:
    from flowkeeper.executors.models import describe
    from flowkeeper.executors.providers import PROVIDERS
    from flowkeeper.executors.routes import UnusableModel, routes_for

    try:
        routes = routes_for("balanced", settings, preset.providers)
    except UnusableModel:
        routes = []
    keys = dict.fromkeys(PROVIDERS[provider].key_variables[-1] for provider in preset.providers)
    access = f"uses {describe(routes)}" if routes else f"has no key ({' or '.join(keys)})"
    if path := sandbox.programs.get(preset.program):
        place = f"is at {path}"
    elif outside := shutil.which(preset.program):
        place = f"is at {outside}, but not in the sandbox (add its installation to FLOWKEEPER_SANDBOX_PATHS)"
    else:
        place = f"is not installed ({preset.install})"
    text = f"{name} {place}, and {access}"
    if path and routes:
        return Finding("ok", "executor", text)
    is_chosen = name == settings.executor.lower() and not settings.agent_command
    return Finding("FAIL" if is_chosen else "note", "executor", text)


def _app(settings: Settings) -> Iterator[Finding]:
    from flowkeeper.github.client import GitHubError
    from flowkeeper.github.credentials import EVENTS, PERMISSIONS, load_credentials
    from flowkeeper.service.setup.registration import look_up
    from flowkeeper.settings import SettingsError

    try:
        credentials = load_credentials(settings)
        app = credentials and look_up(settings, credentials)
    except SettingsError as error:
        yield Finding("FAIL", "app", str(error))
        return
    except GitHubError as error:
        remedy = "Check the App's id and private key, FLOWKEEPER_GITHUB_URL and this machine's clock."
        yield Finding("FAIL", "app", f"{error}\n{remedy}")
        return
    if not app:
        yield Finding(
            "note", "app", "none yet. `flowkeeper serve` registers one; `flowkeeper run` needs none."
        )
        return
    lacking = [
        f"the permission {name}: {level}"
        for name, level in PERMISSIONS.items()
        if app.permissions.get(name) not in (level, "write")
    ]
    # An App that may write checks gets their events without subscribing.
    lacking += [f"the event {name}" for name in EVENTS if name not in app.events and "check_" not in name]
    if lacking:
        remedy = (
            "Add them under Permissions & events in its settings on GitHub; each installation must accept."
        )
        yield Finding("FAIL", "app", f"{app.name} lacks {', '.join(lacking)}.\n{remedy}")
    else:
        yield Finding("ok", "app", f"{app.name}, with the permissions and events that it needs")
    if app.installations_count == 0:
        yield Finding("note", "app", f"It is not installed anywhere. Install it at {app.install_url}")


def _checkout(sandbox: SandboxStatus) -> Iterator[Finding]:
    from flowkeeper.definitions.catalog import load_catalog

    found = subprocess.run(["git", "rev-parse", "--show-toplevel"], capture_output=True)
    if found.returncode:
        return
    root = Path(os.fsdecode(found.stdout).removesuffix("\n"))
    try:
        files = checkout_definitions(root)
        catalog = load_catalog(files)
        warnings = [warning for path in files for warning in catalog.check_own(path)[1]]
    except DefinitionError as error:
        yield Finding("FAIL", "flows", str(error))
        return
    yield Finding("ok", "flows", ", ".join(catalog.flow_names))
    yield from (Finding("note", "flows", warning) for warning in warnings)
    yield from _commands(root, catalog.config, sandbox)


def _commands(root: Path, config: RepoConfig, sandbox: SandboxStatus) -> Iterator[Finding]:
    from flowkeeper.git.objects import split_records
    from flowkeeper.toolchains.detect import detect

    def read(path: str) -> bytes:
        return (root / path).read_bytes() if (root / path).is_file() else b""

    paths = split_records(subprocess.run(["git", "ls-files", "-z"], cwd=root, capture_output=True).stdout)
    toolchain = detect(paths, read, config)
    if toolchain.test:
        commands = [*(f"setup: {command}" for command in toolchain.setup), f"test: {toolchain.test}"]
        yield Finding("ok", "project", "\n".join([toolchain.detected or "as configured", *commands]))
    else:
        yield Finding("note", "project", "No tests were detected. Set `test` in .github/flowkeeper.yml.")
    if sandbox.works and (missing := [name for name in toolchain.needs if name not in sandbox.programs]):
        remedy = "Install what is missing, or add the folder that holds its bin/ to FLOWKEEPER_SANDBOX_PATHS."
        yield Finding(
            "FAIL", "toolchain", f"The sandbox has no {', '.join(dict.fromkeys(missing))}. {remedy}"
        )
