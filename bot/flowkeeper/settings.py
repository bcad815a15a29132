"""The operator's settings: the environment, over the file at FLOWKEEPER_CONFIG."""

from pathlib import Path
from typing import Literal

from platformdirs import user_data_path
from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FLOWKEEPER_", env_ignore_empty=True, frozen=True)

    app_id: int | None = None
    private_key: SecretStr | None = None
    private_key_file: Path | None = None
    webhook_secret: SecretStr | None = None
    github_url: str = "https://github.com"
    github_api_url: str = "https://api.github.com"

    host: str = "127.0.0.1"
    port: int = 8080
    public_url: str | None = None
    data_dir: Path = Field(default_factory=lambda: user_data_path("flowkeeper"))
    database_url: str | None = None
    workers: int = Field(4, ge=1)

    model: str | None = None
    models: dict[str, str] = {}
    agent_command: str | None = None

    sandbox: Literal["bubblewrap", "none"] = "bubblewrap"
    sandbox_paths: str = ""
    private_hosts: str = ""
    sandbox_megabytes: int = Field(8192, ge=256)
    sandbox_processes: int = Field(1024, ge=16)

    run_dollars: float = Field(10, gt=0)
    max_run_dollars: float = Field(50, gt=0)
    daily_dollars: float = Field(50, gt=0)
    run_tokens: int = Field(20_000_000, gt=0)
    stage_tokens: int = Field(8_000_000, gt=0)
    stage_calls: int = Field(150, gt=0)
    stage_seconds: int = Field(3600, gt=0)
