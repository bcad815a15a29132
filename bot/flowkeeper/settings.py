"""The operator's settings: the environment, over the file at FLOWKEEPER_CONFIG."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    AnyHttpUrl,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_snake
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from flowkeeper.definitions.config import Value, Variable
from flowkeeper.definitions.document import read_document
from flowkeeper.definitions.errors import DefinitionError, located
from flowkeeper.definitions.format import Command, Format
from flowkeeper.definitions.images import image_scope, image_scopes
from flowkeeper.definitions.names import quoted, suggestion
from flowkeeper.definitions.private_registry import ImageLogin, PrivateRegistries
from flowkeeper.definitions.role import McpName
from flowkeeper.definitions.syntax import MAX_FILE_BYTES

_SQLITE = "sqlite:///"
_POSTGRES = r"postgres(ql)?(\+psycopg2?)?://([^@]*@)?([\w.-]*|\[[\w:.]+\])(:\d+)?(/[^@?]*)?(\?[^@]*)?"
_LIST_SEPARATORS = {
    "sandbox_paths": ":",
    "sandbox_hidden": ":",
    "sandbox_ports": ",",
    "private_hosts": ",",
    "image_registries": ",",
    "private_submodules": ",",
    "allowed_owners": ",",
    "disabled_flows": ",",
    "model": ",",
}
_KEY_SOURCES = {"private_key", "private_key_file"}


class SettingsError(Exception):
    """The message names the setting and the remedy. It never quotes a value, which may be a secret."""


class McpProgram(Format):
    command: Command
    env: dict[Variable, Value] = {}

    @model_validator(mode="before")
    @classmethod
    def _command_alone(cls, given: object) -> object:
        return {"command": given} if isinstance(given, str) else given


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FLOWKEEPER_",
        env_ignore_empty=True,
        enable_decoding=False,
        frozen=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
    )

    app_id: int | None = None
    private_key: SecretStr | None = None
    private_key_file: Path | None = None
    webhook_secret: SecretStr | None = None
    next_webhook_secret: SecretStr | None = None
    client_id: str | None = Field(None, coerce_numbers_to_str=True)
    client_secret: SecretStr | None = None
    allowed_owners: str = Field("", coerce_numbers_to_str=True)
    disabled_flows: str = Field("", coerce_numbers_to_str=True)
    github_url: str = "https://github.com"
    github_api_url: str = "https://api.github.com"
    github_timeout: int = Field(15, ge=1)
    github_secondary_limits: bool | None = None
    recovery_seconds: int = Field(60, ge=1)
    oidc_issuer: str | None = None
    actions_start_seconds: int = Field(1800, ge=1)
    actions_silence_seconds: int = Field(180, ge=1)
    ci_start_seconds: int = Field(180, ge=0)
    ci_seconds: int = Field(3600, ge=1)

    host: str = "127.0.0.1"
    port: int = Field(8080, ge=1, le=65535)
    public_url: str | None = None
    data_dir: Path = Field(default_factory=lambda: user_data_path("flowkeeper"))
    database_url: str | None = None
    encryption_key: SecretStr | None = None
    workers: int = Field(4, ge=0)
    concurrency: int | None = Field(None, ge=1)
    repository_concurrency: int | None = Field(None, ge=1)
    takeover_seconds: int = Field(30, ge=1)
    drain_seconds: int = Field(90, ge=0)
    worker_port: int | None = Field(None, ge=1, le=65535)
    metrics_token: SecretStr | None = None
    log_level: Literal["info", "warning", "error"] = "info"
    keep_days: int = Field(30, ge=1)
    disk_gigabytes: float = Field(40, gt=0)

    model: str | None = None
    models: dict[str, str] = {}
    agent_command: str | None = None
    executor: str = "builtin"
    presets_dir: Path | None = None
    mcp_servers: dict[McpName, McpProgram] = {}
    web_search: bool = False

    sandbox: Literal["bubblewrap", "none"] = "bubblewrap"
    sandbox_paths: str = ""
    sandbox_hidden: str = ""
    sandbox_env: dict[str, str] = {}
    sandbox_caches: dict[str, Path] = {}
    sandbox_ports: str = Field("", coerce_numbers_to_str=True)
    private_hosts: str = ""
    private_submodules: str = ""
    private_registries: PrivateRegistries = []
    sandbox_megabytes: int = Field(8192, ge=256)
    sandbox_gigabytes: float = Field(50, gt=0)
    sandbox_processes: int = Field(1024, ge=16)

    image_registries: Annotated[str, AfterValidator(image_scopes)] = ""
    image_default_registry: Annotated[str, AfterValidator(image_scope)] = ""
    image_logins: dict[Annotated[str, AfterValidator(image_scope)], ImageLogin] = {}
    image_gigabytes: float = Field(10, gt=0)
    devcontainers: bool = True

    run_dollars: float = Field(10, gt=0)
    max_run_dollars: float = Field(50, gt=0)
    daily_dollars: float = Field(50, gt=0)
    setup_dollars: float = Field(1, ge=0)
    run_tokens: int = Field(20_000_000, gt=0)
    stage_tokens: int = Field(8_000_000, gt=0)
    stage_calls: int = Field(150, gt=0)
    stage_seconds: int = Field(3600, gt=0)

    @property
    def daily_tokens(self) -> int:
        """The day's budget for models with no known price."""
        return round(self.run_tokens * self.daily_dollars / self.run_dollars)

    @property
    def registry_secrets(self) -> list[str]:
        of_packages = [form for registry in self.private_registries for form in registry.secret_forms]
        return of_packages + [form for login in self.image_logins.values() for form in login.secret_forms]

    @property
    def local_url(self) -> str:
        """Where this machine reaches the service."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    @property
    def has_secondary_limits(self) -> bool:
        """Enterprise Server has none until its administrator turns them on."""
        given = self.github_secondary_limits
        return not self.is_enterprise_server if given is None else given

    @property
    def is_enterprise_server(self) -> bool:
        return self.github_api_url.endswith("/api/v3")

    @property
    def base_url(self) -> str:
        return self.public_url or self.local_url

    @property
    def database(self) -> str:
        return self.database_url or f"{_SQLITE}{self.data_dir / 'flowkeeper.db'}"

    def runs_flow(self, name: str) -> bool:
        return name not in self.disabled_flows.lower().replace(",", " ").split()

    def repository_folder(self, repository_id: int) -> Path:
        return self.data_dir / "repositories" / f"{repository_id}.git"

    @property
    def database_file(self) -> Path | None:
        """None on PostgreSQL."""
        return Path(self.database.removeprefix(_SQLITE)) if self.database.startswith(_SQLITE) else None

    @property
    def stored_url_file(self) -> Path:
        """Where the setup page keeps the public URL that it was given."""
        return self.data_dir / "app" / "public-url"

    def move_to(self, public_url: str) -> None:
        """The one setting that changes while the service runs, so nothing may keep a copy of it."""
        self.__dict__["public_url"] = public_url

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: dict[str, Any]) -> dict[str, Any]:
        values = _filled(given)
        web = str(values.get("github_url", "")).rstrip("/")
        if web and web.lower().partition("://")[2] not in ("github.com", "www.github.com"):
            values.setdefault("github_api_url", f"{web}/api/v3")
        return values

    @field_validator("github_url", "github_api_url", "public_url")
    @classmethod
    def _web_address(cls, url: str | None) -> str | None:
        return url and web_address(url)

    @field_validator("private_key", mode="before")
    @classmethod
    def _real_line_ends(cls, key: object) -> object:
        return key.replace("\\r", "").replace("\\n", "\n") if isinstance(key, str) else key

    @field_validator("models", mode="before")
    @classmethod
    def _models_from_json(cls, models: object) -> object:
        try:
            models = json.loads(models) if isinstance(models, str) else models
        except ValueError:
            raise ValueError('should map names to models, as in {"fast": "ollama:NAME"}') from None
        if not isinstance(models, dict):
            return models
        return {name: _joined("model", listed) for name, listed in models.items()}

    @field_validator("mcp_servers", mode="before")
    @classmethod
    def _servers_from_json(cls, servers: object) -> object:
        try:
            return json.loads(servers) if isinstance(servers, str) else servers
        except ValueError:
            raise ValueError('should map names to commands, as in {"docs": "docs-server"}') from None

    @field_validator("sandbox_env", "sandbox_caches", "image_logins", mode="before")
    @classmethod
    def _mapping_from_json(cls, mapping: object) -> object:
        try:
            return json.loads(mapping) if isinstance(mapping, str) else mapping
        except ValueError:
            raise ValueError('should be a JSON object, as in {"name": "value"}') from None

    @field_validator("encryption_key")
    @classmethod
    def _hard_to_guess(cls, key: SecretStr | None) -> SecretStr | None:
        if key and len(key) < 32:
            raise ValueError("should have 32 characters or more. Make one with `openssl rand -hex 32`")
        return key

    @field_validator("database_url")
    @classmethod
    def _database_address(cls, url: str | None) -> str | None:
        return url and database_address(url)


def database_address(url: str) -> str:
    """Raises ValueError."""
    if not re.fullmatch(f"{_SQLITE}(?!:memory:).+|{_POSTGRES}", url):
        raise ValueError(
            f"should be like {_SQLITE}PATH or postgresql://USER:PASSWORD@HOST/NAME, with any @ in the"
            " password written as %40"
        )
    return url


def web_address(url: str) -> str:
    """The address with no closing slash, so that a path can be added. Raises ValueError."""
    try:
        plain = AnyHttpUrl(url) and urlsplit(url).hostname and not re.search(r"[@?#\\\s]", url)
    except ValueError:
        plain = False
    if not plain:
        raise ValueError("should be an address like https://host.example.com, with no password or query")
    return urlsplit(url).geturl().rstrip("/")


def load_settings() -> Settings:
    """Raises SettingsError."""
    settings = given_settings()
    if not settings.public_url:
        with suppress(OSError):
            settings.move_to(settings.stored_url_file.read_text().strip())
    return settings


def given_settings() -> Settings:
    """Without the public URL that the setup page stored."""
    values, places = _read_file()
    environment = _filled(EnvSettingsSource(Settings)())
    if environment.keys() & _KEY_SOURCES:
        values = {key: value for key, value in values.items() if key not in _KEY_SOURCES}
    values |= {key: _anchored(key, value, Path()) for key, value in environment.items()}
    places |= {key: f"FLOWKEEPER_{key.upper()}" for key in environment}
    try:
        return Settings(**values)
    except ValidationError as error:
        raise setting_error(places, error) from None


def setting_error(places: Mapping[str, str], error: ValidationError) -> SettingsError:
    """`places` says where each setting was written."""
    fault = error.errors()[0]
    rule = fault["msg"].removeprefix("Input ").removeprefix("Value error, ").partition(", unable")[0]
    key, *inner = fault["loc"]
    steps = [f"entry {step + 1}" if isinstance(step, int) else step for step in inner]
    at = f" at {'.'.join(steps).removesuffix('.[key]')}:" if inner else ""
    return SettingsError(f"{places[str(key)]}{at} {rule.removesuffix('.')}.")


def _read_file() -> tuple[dict[str, Any], dict[str, str]]:
    """The values by field name, and where each was written."""
    name = os.environ.get("FLOWKEEPER_CONFIG", "").strip()
    if not name:
        return {}, {}
    path = _absolute(name, Path())
    try:
        with path.open("rb") as file:
            document = read_document(str(path), file.read(MAX_FILE_BYTES + 1))
    except OSError as error:
        raise SettingsError(
            f"FLOWKEEPER_CONFIG names {path}, which can't be read: {error.strerror}."
        ) from None
    except DefinitionError as error:
        raise SettingsError(str(error)) from None
    values, places = {}, {}
    for written, value in document.data.items():
        key = to_snake(written).removeprefix("flowkeeper_")
        place = located(str(path), document.lines.get((written,)), quoted(written))
        if key not in Settings.model_fields:
            raise SettingsError(f"{place} is not a setting. {suggestion(key, list(Settings.model_fields))}")
        if key in values:
            raise SettingsError(f"{place} is set twice, in two spellings. Keep one of them.")
        values[key], places[key] = _joined(key, value), place
    return {key: _anchored(key, value, path.parent) for key, value in _filled(values).items()}, places


def _joined(key: str, value: object) -> object:
    """A list of texts as the environment would hold it."""
    if key in _LIST_SEPARATORS and isinstance(value, list) and not any(isinstance(v, dict) for v in value):
        return _LIST_SEPARATORS[key].join(map(str, filter(None, value)))
    return value


def _filled(values: dict[str, Any]) -> dict[str, Any]:
    """A value that is pasted, or read from a file, often brings a line end with it."""
    stripped = {key: value.strip() if isinstance(value, str) else value for key, value in values.items()}
    return {key: value for key, value in stripped.items() if value not in (None, "")}


def _anchored(key: str, value: object, folder: Path) -> object:
    """The value with any path in it made absolute."""
    if not isinstance(value, str):
        return value
    if key in ("data_dir", "private_key_file", "presets_dir"):
        return _absolute(value, folder)
    if key in ("sandbox_paths", "sandbox_hidden"):
        return ":".join(str(_absolute(path.strip(), folder)) for path in value.split(":") if path.strip())
    if key == "database_url" and (file := re.fullmatch(f"{_SQLITE}([^:].*)", value)):
        return f"{_SQLITE}{_absolute(file[1], folder)}"
    return value


def _absolute(path: str, folder: Path) -> Path:
    # Path.expanduser raises for a name that only starts with a tilde.
    return (folder / os.path.expanduser(path)).absolute()  # noqa: PTH111
