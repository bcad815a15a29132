"""Entries of `private_registries` and `image_logins`. No error here quotes a value, which may be secret."""

import os
import re
from base64 import b64encode
from fnmatch import fnmatchcase
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    SecretStr,
    field_validator,
    model_validator,
)

from flowkeeper.definitions.document import read_document
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.definitions.format import Format, OneOrMore

Kind = Literal["python", "npm", "go", "cargo", "maven"]

# A sandbox has a loopback of its own, so its programs never ask the proxy for these.
LOCAL_HOSTS = ("localhost", "127.0.0.1")
# A shorter password may be an ordinary word, which would be found in every package and log.
SHORTEST_TELLING_SECRET = 12
_ADDRESS = re.compile(r"(https?)://([a-z0-9][a-z0-9.-]*)(?::([0-9]{1,5}))?((?:/[\w.~@+%-]+)*)/?", re.I | re.A)
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_NAMES = {
    "npm": (r"@[a-z0-9][\w.-]*", "scopes, such as @acme"),
    "go": (r"[\w.~/*-]+", "the starts of module paths, such as example.com/acme"),
    "cargo": (r"[A-Za-z][\w-]*", "what Cargo.toml calls the registry, such as acme"),
}


class RegistryServer(NamedTuple):
    scheme: str
    host: str
    port: int

    @property
    def url(self) -> str:
        is_usual = (self.scheme, self.port) == ("https", 443)
        return f"{self.scheme}://{self.host}" + ("" if is_usual else f":{self.port}")


def split_address(url: str) -> tuple[RegistryServer, str]:
    """The path ends with a slash. Raises ValueError."""
    found = _ADDRESS.fullmatch(url.strip().removeprefix("sparse+"))
    if not found or int(found[3] or 0) > 65535 or re.search(r"/\.+(/|$)", found[4]):
        raise ValueError(
            "should be an address like https://packages.example.com/npm/, with no password or query"
        )
    server = RegistryServer(found[1].lower(), found[2].lower().rstrip("."), int(found[3] or 443))
    if server.host not in LOCAL_HOSTS and server.scheme != "https":
        raise ValueError("should start with https://, since the credential would cross the network")
    if server.host in LOCAL_HOSTS and server.port < 1024:
        raise ValueError("should have a port from 1024 up, since it is on this machine")
    return server, f"{found[4]}/"


def _tidy_address(url: str) -> str:
    server, path = split_address(url)
    return server.url + path


def _repository(pattern: str) -> str:
    if not re.fullmatch(r"\*|[\w.*-]+/[\w.*-]+", pattern):
        raise ValueError("should be like acme/shop or acme/*")
    return pattern.lower()


def _from_variable(given: object) -> str:
    if not isinstance(given, str | None):
        raise ValueError("should be text, in quotes")
    text = (given or "").strip()
    if re.search(r"(?:^| )\$(?:[A-Z][A-Z0-9_]+$|\{(?!\w+\}))", text):
        raise ValueError("should name its variable as ${NAME}")
    values = {name: os.environ.get(name, "").strip() for name in _VARIABLE.findall(text)}
    text = _VARIABLE.sub(lambda found: values[found[1]], text) if all(values.values()) else ""
    if not text.isprintable():
        raise ValueError("should be one line of text")
    return text


Address = Annotated[str, AfterValidator(_tidy_address)]
Repositories = Annotated[list[Annotated[str, AfterValidator(_repository)]], OneOrMore]


class PrivateRegistry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    kind: Kind
    url: Address
    downloads: Annotated[list[Address], OneOrMore] = []
    token: SecretStr | None = None
    username: str = ""
    password: SecretStr | None = None
    repositories: Repositories = []
    public: bool = False
    default: bool = False
    names: Annotated[list[str], OneOrMore] = []

    @property
    def secret(self) -> str:
        """Empty where a variable or a workflow's secret is missing, as on a fork's pull request."""
        given = self.token or self.password
        lacks_user = self.password is not None and not self.username
        return given.get_secret_value() if given and not lacks_user else ""

    @property
    def authorization(self) -> str:
        if self.username or self.kind == "python":
            return "Basic " + b64encode(f"{self.username or '__token__'}:{self.secret}".encode()).decode()
        # Cargo sends a token as it is.
        return self.secret if self.kind == "cargo" or " " in self.secret else f"Bearer {self.secret}"

    @property
    def secret_forms(self) -> list[str]:
        """What must never be shown."""
        sent = self.authorization.split(" ")[-1]
        forms = {
            self.secret.rpartition(" ")[2] if self.token else self.secret,
            sent if len(sent) >= SHORTEST_TELLING_SECRET else self.authorization,
        }
        return sorted(form for form in forms if self.secret and len(form) >= SHORTEST_TELLING_SECRET)

    @property
    def servers(self) -> set[RegistryServer]:
        return {split_address(url)[0] for url in (self.url, *self.downloads)}

    def lists(self, repository: str) -> bool:
        return any(fnmatchcase(repository.lower(), pattern) for pattern in self.repositories)

    @field_validator("token", "username", "password", mode="before")
    @classmethod
    def _filled(cls, given: object) -> str:
        return _from_variable(given)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: object) -> object:
        keys = given.keys() if isinstance(given, dict) else set()
        if not keys <= cls.model_fields.keys():
            raise ValueError(f"has an unknown key. The keys are {', '.join(cls.model_fields)}")
        if not keys >= {"kind", "url"}:
            raise ValueError("should have the keys `kind` and `url`, and a credential")
        return given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        given = self.model_fields_set
        if ("token" in given) == ("password" in given) or ("password" in given and "username" not in given):
            raise ValueError("should have either `token`, or `username` and `password`")
        if self.token and not self.secret.isascii():
            raise ValueError("has a token with a character that no token has. Copy it again")
        if self.names and self.kind not in _NAMES:
            raise ValueError(f"can't have `names`, which are only for {', '.join(_NAMES)}")
        if not all(re.fullmatch(_NAMES[self.kind][0], name, re.A) for name in self.names):
            raise ValueError(f"should have as its `names` {_NAMES[self.kind][1]}")
        return self


def _listed(given: object) -> object:
    """From a variable, in which the list is YAML or JSON. Raises ValueError."""
    if isinstance(given, str):
        indented = "".join(f"  {line}\n" for line in given.expandtabs(1).splitlines())
        try:
            given = read_document("list.yml", f"list:\n{indented}".encode()).data["list"] or []
        except DefinitionError as error:
            line = max((error.line or 0) - 1, 1)
            raise ValueError(
                f"should be a list in YAML or JSON, but line {line} can't be read."
                " Put quotes around a value that starts with @ or *, or has punctuation"
            ) from None
    return [given] if isinstance(given, dict) else given


PrivateRegistries = Annotated[list[PrivateRegistry], BeforeValidator(_listed)]


class ImageLogin(Format):
    username: Annotated[str, BeforeValidator(_from_variable)]
    password: Annotated[SecretStr, BeforeValidator(_from_variable)]
    repositories: Repositories
    public: bool = False
    forks: bool = False

    @property
    def auth(self) -> str:
        """As a registry is sent it."""
        return b64encode(f"{self.username}:{self.password.get_secret_value()}".encode()).decode()

    @property
    def secret_forms(self) -> list[str]:
        forms = self.password.get_secret_value(), self.auth
        return [form for form in forms if len(form) >= SHORTEST_TELLING_SECRET]
