"""A repository's flows, roles, rules and configuration, over the built-in ones."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple, get_args

from flowkeeper.caching import cached_property
from flowkeeper.definitions.automation import EVERY
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.config_file import changes_files, read_config, unknown_flows, unsuitable_flows
from flowkeeper.definitions.document import Document, read_document
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.definitions.flow import Flow
from flowkeeper.definitions.flow_file import ProviderCheck, read_flow
from flowkeeper.definitions.inheritance import filled_in, in_place_of
from flowkeeper.definitions.names import no_flow, no_role, quoted
from flowkeeper.definitions.people import People
from flowkeeper.definitions.role import Role
from flowkeeper.definitions.role_file import read_role
from flowkeeper.definitions.rules import RULES_FOLDER, Rules, read_rule, read_rules
from flowkeeper.definitions.syntax import MAX_FILE_BYTES as MAX_FILE_BYTES
from flowkeeper.message import Message

CONFIG_FILES = (".github/flowkeeper.yml", ".github/flowkeeper.yaml")
FLOWS_FOLDER = ".github/flowkeeper/flows"
ROLES_FOLDER = ".github/flowkeeper/agents"
_BUILT_IN = "built-in "

Kind = Literal["config", "flow", "role", "rule"]


class _Source(NamedTuple):
    file: str
    content: bytes


def kind_of(path: str) -> Kind | None:
    """What a path from the repository's root holds."""
    folder, _, name = path.rpartition("/")
    if path in CONFIG_FILES:
        return "config"
    if name.startswith("."):
        return None
    if folder == FLOWS_FOLDER and name.lower().endswith((".yml", ".yaml", ".json")):
        return "flow"
    if (
        folder in (ROLES_FOLDER, RULES_FOLDER)
        and name.lower().endswith(".md")
        and name.lower() != "readme.md"
    ):
        return "role" if folder == ROLES_FOLDER else "rule"
    return None


def guess_kind(path: Path, content: bytes) -> Kind:
    """What a file that may lie anywhere is meant to be."""
    if path.suffix.lower() == ".md":
        return "rule" if path.absolute().parent.name == "rules" else "role"
    if path.absolute().parent.name == "flows":
        return "flow"
    if path.stem == "flowkeeper":
        return "config"
    return "flow" if read_document(str(path), content).data.keys() & {"name", "stages"} else "config"


def is_definition(path: str) -> bool:
    return kind_of(path) is not None


class Catalog:
    """Reads each file on first use, so that a broken one raises only for those who need it."""

    def __init__(
        self,
        files: Mapping[str, bytes],
        builtin: "Catalog | None",
        check_providers: ProviderCheck | None = None,
    ) -> None:
        self._check_providers = check_providers
        self._builtin = builtin
        self._own: dict[Kind, dict[str, list[_Source]]] = {kind: {} for kind in get_args(Kind)}
        for path in sorted(files):
            if kind := kind_of(path):
                name = PurePosixPath(path).stem.lower()
                self._own[kind].setdefault(name, []).append(_Source(path, files[path]))
        self._flows: dict[str, tuple[Flow, list[str]]] = {}
        self._roles: dict[str, tuple[Role, list[str]]] = {}

    @property
    def config(self) -> RepoConfig:
        return self._config[0]

    @property
    def flow_names(self) -> list[str]:
        return self._names("flow")

    @cached_property
    def rules(self) -> Rules:
        return read_rules(source for sources in self._own["rule"].values() for source in sources)

    def changes_files(self, flow_name: str) -> bool:
        flow = self.flow(flow_name)
        return changes_files(flow, self.roles_for(flow), self.config)

    def is_builtin(self, flow_name: str) -> bool:
        return flow_name not in self._own["flow"]

    def is_builtin_role(self, name: str) -> bool:
        return name not in self._own["role"]

    def flow(self, name: str) -> Flow:
        """Raises unless the flow can run: the configuration and its roles must be sound too."""
        self.warnings(name)
        return self._flow(name)[0]

    def role(self, name: str) -> Role:
        return self._role(name)[0]

    @property
    def role_names(self) -> list[str]:
        return self._names("role")

    def starters(self, name: str) -> People:
        """A flow with no list of its own has that of the flow that it extends."""
        lists = self.config.starters
        names = [*self._lineage(name), EVERY] if lists else []
        return next((lists[each] for each in names if each in lists), People())

    def roles_for(self, flow: Flow) -> dict[str, Role]:
        """The stages' roles, and the critic, who judges criteria and `ai` gates."""
        names = [stage.agent for stage in flow.stages if stage.agent]
        return {name: self._role(name)[0] for name in [*names, "critic"]}

    def warnings(self, name: str) -> list[str]:
        """What has no effect in the configuration, the flow and its roles."""
        of_config = self._config[1]
        flow, of_flow = self._flow(name)
        of_roles = [warning for role in self.roles_for(flow) for warning in self._role(role)[1]]
        return of_config + of_flow + of_roles

    def check(self, kind: Kind, file: str, content: bytes) -> list[str]:
        """Read one file as if it were among these, and return its warnings."""
        if kind == "rule":
            read_rule(file, content)
            return [why for path, why in self.rules.left_out.items() if path == file]
        if kind == "role":
            return self._read_role(_Source(file, content))[1]
        if kind == "flow":
            return self._read_flow(_Source(file, content))[1]
        document = read_document(file, content)
        config, warnings = self._read_config(document)
        document.refuse_any(unsuitable_flows(config, lambda name: self._flow(name)[0], self.roles_for))
        return warnings

    def check_own(self, path: str) -> tuple[Kind, list[str]]:
        """Read one of the repository's files, and return its kind and its warnings."""
        kind = kind_of(path)
        assert kind
        return kind, self.check(kind, *self._source(kind, PurePosixPath(path).stem.lower()))

    @cached_property
    def _config(self) -> tuple[RepoConfig, list[str]]:
        if not self._own["config"]:
            return RepoConfig(), []
        return self._read_config(read_document(*self._source("config", "flowkeeper")))

    def _read_config(self, document: Document) -> tuple[RepoConfig, list[str]]:
        config, warnings = read_config(document)
        document.refuse_any(unknown_flows(config, self.flow_names))
        return config, warnings

    def _lineage(self, name: str) -> list[str]:
        """The flow, the one that it extends, and so on."""
        parent = self._flow(name)[0].extends if name in self.flow_names else None
        lender = self._builtin if self._builtin and (parent == name or self.is_builtin(name)) else self
        return [name, *(lender._lineage(parent) if parent else ())]

    def _flow(self, name: str, borrowers: tuple[str, ...] = ()) -> tuple[Flow, list[str]]:
        if name not in self._flows:
            self._flows[name] = self._read_flow(self._source("flow", name), borrowers)
        return self._flows[name]

    def _role(self, name: str) -> tuple[Role, list[str]]:
        if self._builtin and name not in self._own["role"]:
            return self._builtin._role(name)
        if name not in self._roles:
            self._roles[name] = self._read_role(self._source("role", name))
        return self._roles[name]

    def _read_flow(self, source: _Source, borrowers: tuple[str, ...] = ()) -> tuple[Flow, list[str]]:
        own = PurePosixPath(source.file).stem.lower()

        def lend(name: str) -> Flow | None:
            # A built-in flow is made of built-in parts, and a file can extend the flow that it replaces.
            wants_builtin = name == own or source.file.startswith(_BUILT_IN)
            if wants_builtin and self._builtin and name in self._builtin.flow_names:
                return self._builtin._flow(name)[0]
            return None if name in (own, *borrowers) else self._flow(name, (*borrowers, own))[0]

        document, roles = filled_in(read_document(*source), self.flow_names, lend), self._names("role")
        if self._builtin and not source.file.startswith(_BUILT_IN) and own in self._builtin.flow_names:
            document = in_place_of(document, self._builtin._flow(own)[0])
        return read_flow(document, roles, lambda name: self._role(name)[0], self._check_providers)

    def _read_role(self, source: _Source) -> tuple[Role, list[str]]:
        name = PurePosixPath(source.file).stem
        if self._builtin and name in self._builtin._own["role"]:
            return read_role(*source, self._builtin._role(name)[0])
        return read_role(*source)

    def _names(self, kind: Kind) -> list[str]:
        return sorted({*self._own[kind], *(self._builtin._own[kind] if self._builtin else ())})

    def _source(self, kind: Kind, name: str) -> _Source:
        if name not in self._names(kind):
            if kind == "flow":
                raise DefinitionError(FLOWS_FOLDER, None, no_flow(name, self.flow_names))
            raise DefinitionError(ROLES_FOLDER, None, no_role(name, self._names(kind)))
        if self._builtin and name not in self._own[kind]:
            source = self._builtin._source(kind, name)
            return source._replace(file=source.file.replace(".github/flowkeeper/", _BUILT_IN))
        first, *others = self._own[kind][name]
        if others:
            message = Message("{file} has the same name. Keep one of the two.", quoted(others[0].file))
            raise DefinitionError(first.file, None, message)
        return first


def load_catalog(files: Mapping[str, bytes], check_providers: ProviderCheck | None = None) -> Catalog:
    """`files` maps paths from the repository's root to contents. Any but definitions are ignored."""
    return Catalog(files, _builtin(), check_providers)


@cache
def _builtin() -> Catalog:
    return Catalog(builtin_files(), None)


@cache
def builtin_files() -> Mapping[str, bytes]:
    """By the path of the file that would replace each."""
    # Found from this file, not by import: an editable install also leaves a stale copy in site-packages.
    package = Path(__file__).resolve().parents[1]
    root = package / "builtin" if (package / "builtin").is_dir() else package.parents[1]
    paths = [*root.glob("flows/*.yml"), *root.glob("agents/*.md")]
    return {f".github/flowkeeper/{p.parent.name}/{p.name}": p.read_bytes() for p in paths}


def flows_in(catalog: Catalog, is_offered: Callable[[str], bool]) -> dict[str, Flow | str]:
    """Each flow, or why it can't run."""
    flows: dict[str, Flow | str] = {}
    for name in filter(is_offered, catalog.flow_names):
        try:
            flows[name] = catalog.flow(name)
        except DefinitionError as error:
            flows[name] = str(error)
    return flows
