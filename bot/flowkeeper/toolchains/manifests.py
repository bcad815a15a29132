"""Reads manifests that may be malformed. Their own tools explain the fault when setup runs."""

import configparser
import json
import tomllib
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Value:
    """Part of a manifest. Whatever is absent or of another type reads as empty."""

    raw: object = None

    def __getitem__(self, key: str) -> "Value":
        return Value(self.raw.get(key) if isinstance(self.raw, dict) else None)

    def __bool__(self) -> bool:
        return self.raw is not None

    @property
    def text(self) -> str:
        return self.raw if isinstance(self.raw, str) else ""

    @property
    def names(self) -> list[str]:
        return list(self.raw) if isinstance(self.raw, dict) else []

    @property
    def entries(self) -> list["Value"]:
        return [Value(entry) for entry in self.raw] if isinstance(self.raw, list) else []


def decode(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def parse(path: str, content: bytes) -> Value:
    """Empty when the content is malformed."""
    loaders: dict[str, Callable[[str], object]] = {"json": json.loads, "toml": tomllib.loads}
    try:
        return Value(loaders.get(path.rpartition(".")[2], _load_ini)(decode(content)))
    except (ValueError, RecursionError, configparser.Error):
        return Value()


def _load_ini(text: str) -> object:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return {name: dict(section) for name, section in parser.items()}
