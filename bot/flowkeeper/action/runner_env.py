"""What a sandbox is shown of a GitHub Actions runner, and what is kept from it."""

# os.path answers False for a path that we may not look at, where pathlib raises.
# ruff: noqa: PTH110, PTH112

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from pydantic import BaseModel, RootModel, ValidationError

from flowkeeper.definitions.private_registry import PrivateRegistries, PrivateRegistry
from flowkeeper.sandbox.network import OPEN_PORTS
from flowkeeper.settings import Settings, SettingsError, load_settings, setting_error

Environ = Mapping[str, str]

RUNNER_PATHS = [
    "RUNNER_TEMP", "RUNNER_WORKSPACE", "GITHUB_WORKSPACE", "GITHUB_EVENT_PATH", "GITHUB_ENV", "GITHUB_OUTPUT",
    "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY", "NPM_CONFIG_USERCONFIG",
]  # fmt: skip
# Each names the folder of a toolchain.
HOMES = re.compile(
    r"JAVA_HOME(_\d+_[A-Z0-9]+)?|GRAALVM_HOME|GOROOT|DOTNET_ROOT|pythonLocation|Python3?_ROOT_DIR"
)
SEARCH_PATHS = ["LD_LIBRARY_PATH", "PKG_CONFIG_PATH"]
PNPM_STORE = ".local/share/pnpm/store"
VERSION_CHOICES = ["GOTOOLCHAIN", "RUSTUP_TOOLCHAIN", "UV_PYTHON"]


class JobService(BaseModel):
    # The runner's port, by the container's.
    ports: dict[int, int] | None = None


class StepRegistries(BaseModel):
    private_registries: PrivateRegistries


def runner_settings(environ: Environ) -> Settings:
    """The operator's settings, with the runner's surroundings added. Raises SettingsError."""
    temporary = _path(environ, "RUNNER_TEMP")
    if temporary is None:
        raise SettingsError("RUNNER_TEMP names no folder. This command is for a step in GitHub Actions.")
    settings, home = load_settings(), _path(environ, "HOME") or Path.home()
    hidden = list(_runner_paths(environ, temporary))
    off_limits = {place for path in (home, *hidden) for place in (path.resolve(), *path.resolve().parents)}
    homes = {name: path for name in environ if HOMES.fullmatch(name) and (path := _path(environ, name))}
    toolchains = [
        folder
        for folder in dict.fromkeys([*_installed(environ, home), *homes.values()])
        if os.path.isdir(folder) and folder.resolve() not in off_limits
    ]
    variables = {name: str(folder) for name, folder in homes.items() if folder in toolchains}
    caches = _caches(environ, home)
    if environ.get("RUNNER_ENVIRONMENT") != "github-hosted":
        # Other repositories' jobs may have left private packages. pnpm keeps its store beside its program.
        if PNPM_STORE not in settings.sandbox_caches:
            hidden.append(caches[PNPM_STORE])
        caches = {}
    caches |= settings.sandbox_caches
    if PNPM_STORE in caches and os.path.isdir(caches[PNPM_STORE]):
        # Otherwise pnpm starts a new store on the workspace's own file system.
        variables |= dict.fromkeys(["npm_config_store_dir", "pnpm_config_store_dir"], f"~/{PNPM_STORE}")
    ports = [f"{inside}:{outside}" for inside, outside in _ports(environ).items()]
    return settings.model_copy(
        update={
            "data_dir": temporary / "flowkeeper-data",
            "sandbox_paths": _joined(":", settings.sandbox_paths, *toolchains),
            "sandbox_hidden": _joined(":", settings.sandbox_hidden, *hidden),
            "sandbox_ports": _joined(",", *ports, settings.sandbox_ports),
            "sandbox_env": variables | _tool_variables(environ, toolchains) | settings.sandbox_env,
            "sandbox_caches": caches,
            "private_registries": _registries(environ, settings),
        }
    )


def _registries(environ: Environ, settings: Settings) -> list[PrivateRegistry]:
    """The step's own are for its repository, unless they name others. The machine's must name it."""
    given = {"private_registries": environ.get("FLOWKEEPER_ACTION_REGISTRIES", "")}
    try:
        registries = StepRegistries.model_validate(given).private_registries
    except ValidationError as error:
        raise setting_error({"private_registries": "`private-registries`"}, error) from None
    own = {"repositories": [environ.get("GITHUB_REPOSITORY", "").lower()]}
    registries = [each if each.repositories else each.model_copy(update=own) for each in registries]
    return [*registries, *settings.private_registries]


def _runner_paths(environ: Environ, temporary: Path) -> Iterator[Path]:
    yield from filter(None, (_path(environ, name) for name in RUNNER_PATHS))
    # A runner keeps its registration and its key above its work folder.
    yield from (folder for folder in temporary.parents if os.path.exists(folder / ".runner"))
    if environ.get("DOCKER_HOST", "").startswith("unix:///"):
        yield Path(environ["DOCKER_HOST"].removeprefix("unix://"))


def _installed(environ: Environ, home: Path) -> Iterator[Path]:
    """The folders on the PATH that setup actions and installers fill, with what their programs need."""
    tool_cache, pnpm = _path(environ, "RUNNER_TOOL_CACHE"), _path(environ, "PNPM_HOME")
    only_programs = [_go_path(environ, home) / "bin", _cargo_home(environ, home) / "bin", pnpm]
    for folder in _paths(environ, "PATH"):
        if tool_cache and tool_cache in folder.parents:
            # The layout is TOOL/VERSION/ARCHITECTURE.
            yield tool_cache.joinpath(*folder.relative_to(tool_cache).parts[:3])
            yield folder
        elif folder in only_programs:
            yield folder
            if folder.match("node_modules/.bin"):
                yield folder.parent


def _tool_variables(environ: Environ, toolchains: list[Path]) -> dict[str, str]:
    variables = {name: environ.get(name, "") for name in VERSION_CHOICES}
    visible = [Path("/usr"), *toolchains]
    for name in SEARCH_PATHS:
        folders = [folder for folder in _paths(environ, name) if any(map(folder.is_relative_to, visible))]
        variables[name] = _joined(":", *folders)
    return {name: value for name, value in variables.items() if value}


def _caches(environ: Environ, home: Path) -> dict[str, Path]:
    """By their usual places in a home folder. Each is named narrowly, since logins lie next to them."""
    cache = _path(environ, "XDG_CACHE_HOME") or home / ".cache"
    npm = _path(environ, "npm_config_cache") or _path(environ, "NPM_CONFIG_CACHE") or home / ".npm"
    return {
        ".cache/pip": _path(environ, "PIP_CACHE_DIR") or cache / "pip",
        ".cache/uv": _path(environ, "UV_CACHE_DIR") or cache / "uv",
        ".npm/_cacache": npm / "_cacache",
        PNPM_STORE: (_path(environ, "PNPM_HOME") or home / ".local/share/pnpm") / "store",
        ".cache/yarn": _path(environ, "YARN_CACHE_FOLDER") or cache / "yarn",
        ".yarn/berry/cache": home / ".yarn/berry/cache",
        "go/pkg/mod": _path(environ, "GOMODCACHE") or _go_path(environ, home) / "pkg/mod",
        ".cache/go-build": _path(environ, "GOCACHE") or cache / "go-build",
        ".cargo/registry": _cargo_home(environ, home) / "registry",
        ".m2/repository": home / ".m2/repository",
    }


def _ports(environ: Environ) -> dict[int, int]:
    """The runner's port, by the sandbox's. A service has its own port too, since the other may be random."""
    listing = environ.get("FLOWKEEPER_ACTION_SERVICES", "").strip() or "null"
    try:
        services = RootModel[dict[str, JobService] | None].model_validate_json(listing).root
    except ValidationError:
        raise SettingsError("FLOWKEEPER_ACTION_SERVICES should be `toJSON(job.services)`.") from None
    published = [pair for service in (services or {}).values() for pair in (service.ports or {}).items()]
    ports = dict(reversed(published)) | {outside: outside for _, outside in published}
    for word in re.findall(r"[^\s,\[\]]+", environ.get("FLOWKEEPER_ACTION_PORTS", "")):
        if not re.fullmatch("[0-9]{1,5}", word) or int(word) not in OPEN_PORTS:
            raise SettingsError(
                f"`ports` has {word[:40]!r}. List numbers from 1024 to 65535, as in 5432, 6379."
            )
        ports[int(word)] = int(word)
    return {inside: outside for inside, outside in ports.items() if inside in OPEN_PORTS}


def _go_path(environ: Environ, home: Path) -> Path:
    return next(iter(_paths(environ, "GOPATH")), home / "go")


def _cargo_home(environ: Environ, home: Path) -> Path:
    return _path(environ, "CARGO_HOME") or home / ".cargo"


def _path(environ: Environ, name: str) -> Path | None:
    value = environ.get(name, "")
    return Path(os.path.normpath(value)) if value.startswith("/") else None


def _paths(environ: Environ, name: str) -> list[Path]:
    return [Path(os.path.normpath(part)) for part in environ.get(name, "").split(":") if part.startswith("/")]


def _joined(separator: str, *parts: object) -> str:
    return separator.join(str(part) for part in parts if part)
