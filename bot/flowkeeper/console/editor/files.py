"""A repository's flows and roles at one commit, over the built-in ones."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import BaseModel

from flowkeeper.caching import cached_property
from flowkeeper.console.context import RequestContext
from flowkeeper.console.editor.edits import plain_text
from flowkeeper.console.editor.yaml_format import scalar
from flowkeeper.console.errors import HttpError
from flowkeeper.console.viewer import WritableRepo
from flowkeeper.definitions import scaffolds
from flowkeeper.definitions.catalog import MAX_FILE_BYTES, Catalog, builtin_files, kind_of, load_catalog
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.definitions.names import COMMAND_WORDS, NAME
from flowkeeper.git.repository import Repository
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.remotes.remote import NotServed
from flowkeeper.runs.start import definitions_at
from flowkeeper.text.secrets import redact

ROOT = ".github/flowkeeper/"
Origin = Literal["built-in", "replaced", "own"]


class Definition(BaseModel):
    name: str
    file: str
    origin: Origin
    title: str = ""
    description: str = ""
    stages: list[str] = []
    fault: str | None = None


class Definitions(BaseModel):
    repository: str
    commit: str
    config_fault: str | None
    flows: list[Definition]
    roles: list[Definition]


def name_of(path: str) -> str:
    return PurePosixPath(path).stem.lower()


@dataclass(frozen=True)
class DefinitionFiles:
    context: RequestContext
    repo: WritableRepo
    remote: GitHubRemote
    commit: str
    files: Mapping[str, bytes]
    # The viewer's drafts of roles that the commit lacks.
    new_roles: Mapping[str, bytes] = field(default_factory=dict)

    @cached_property
    def catalog(self) -> Catalog:
        """Without the configuration, so that a mistake in that doesn't keep a flow from being edited."""
        files = {**self.files, **self.new_roles}
        return load_catalog({path: each for path, each in files.items() if kind_of(path) != "config"})

    def path(self, file: str) -> str:
        """The only way from what a browser names to what is read or written."""
        if kind_of(ROOT + file) not in ("flow", "role") or not file.isprintable():
            raise HttpError(
                422,
                self.context.t("The editor opens only flows/NAME.yml, flows/NAME.json and agents/NAME.md."),
            )
        return ROOT + file

    def content(self, path: str) -> bytes | None:
        return self.files.get(path, builtin_files().get(path))

    def text(self, path: str) -> str:
        content = self.content(path)
        if content is None:
            raise HttpError(404, self.context.t("The default branch has no {file}.", file=path))
        self.check_size(content)
        return plain_text(content.decode(errors="replace"))

    def check_size(self, content: bytes) -> None:
        if len(content) > MAX_FILE_BYTES:
            raise HttpError(
                413, self.context.t("The file is over {size} KiB. Shorten it.", size=MAX_FILE_BYTES // 1024)
            )

    def origin(self, path: str) -> Origin:
        if path not in self.files and path in builtin_files():
            return "built-in"
        return "replaced" if _identity(path) in map(_identity, builtin_files()) else "own"

    def listing(self) -> Definitions:
        own = set(map(_identity, self.files))
        paths = [*sorted(self.files), *sorted(path for path in builtin_files() if _identity(path) not in own)]
        try:
            load_catalog(self.files).config  # noqa: B018
            config_fault = None
        except DefinitionError as error:
            config_fault = self._redacted(str(error))
        return Definitions(
            repository=self.repo.name,
            commit=self.commit,
            config_fault=config_fault,
            flows=[self.summary(path) for path in paths if kind_of(path) == "flow"],
            roles=[self.summary(path) for path in paths if kind_of(path) == "role"],
        )

    def usable_roles(self) -> list[Definition]:
        """A draft counts even if it is broken, so that its mistake is what the flow reports."""
        paths = {name_of(path): path for path in (*builtin_files(), *self.files) if kind_of(path) == "role"}
        sound = [role for role in map(self.summary, sorted(paths.values())) if not role.fault]
        own_first = sorted(sound, key=lambda role: role.origin == "built-in")
        return [*map(self.summary, sorted(self.new_roles)), *own_first]

    def summary(self, path: str) -> Definition:
        found = Definition(name=name_of(path), file=path.removeprefix(ROOT), origin=self.origin(path))
        try:
            if kind_of(path) == "role":
                found.description = self._redacted(self.catalog.role(found.name).description)
            else:
                flow = self.catalog.flow(found.name)
                found.title = self._redacted((self.context.language == "ar" and flow.title_ar) or flow.title)
                found.description = self._redacted(flow.description)
                found.stages = [stage.id for stage in flow.stages]
        except DefinitionError as error:
            found.fault = self._redacted(str(error))
        return found

    def _redacted(self, text: str) -> str:
        return redact(self.context.renderer.translated(text), self.context.bot.known_secrets)


def open_files(context: RequestContext, repo: WritableRepo, commit: str | None = None) -> DefinitionFiles:
    """At the default branch's head, unless an open editor names the commit that it began from."""
    remote = context.bot.remote(context.github(repo))
    if commit is None or not remote.repository.has(commit):
        try:
            remote.admit()
        except NotServed as refusal:
            raise HttpError(403, str(refusal)) from None
        head = remote.repository.fetch(remote.git_remote(), "HEAD")
        if head is None:
            raise HttpError(409, context.t("This repository is empty. Push a first commit to it."))
        if commit and not remote.repository.has(commit):
            raise HttpError(
                409,
                context.t(
                    "The default branch's history was rewritten since you began."
                    " Copy what you need, then discard the draft."
                ),
            )
        commit = commit or head
    return DefinitionFiles(context, repo, remote, commit, _files_at(remote.repository.path, commit))


@lru_cache(maxsize=16)
def _files_at(repository: Path, commit: str) -> Mapping[str, bytes]:
    return definitions_at(Repository(repository), commit)


def _identity(path: str) -> tuple[str | None, str]:
    return kind_of(path), name_of(path)


def new_file(
    definition_files: DefinitionFiles, kind: Literal["flow", "role"], name: str, source: str
) -> tuple[str, str]:
    """The path and the first text of a new flow or role."""
    t, catalog, name = definition_files.context.t, definition_files.catalog, name.strip().lower()
    if not NAME.fullmatch(name):
        raise HttpError(
            422, t("A name has up to 64 letters, digits, - and _, and starts with a letter or a digit.")
        )
    if name in ([*catalog.role_names, "readme"] if kind == "role" else [*catalog.flow_names, *COMMAND_WORDS]):
        raise HttpError(409, t("The name {name} is taken. Choose another.", name=name))
    try:
        if kind == "role":
            return f"{ROOT}agents/{name}.md", scaffolds.role(name, catalog.role(source) if source else None)
        text = scaffolds.flow(name, catalog.flow(source)) if source else f"name: {scalar(name)}\nstages: []\n"
    except DefinitionError as error:
        raise HttpError(422, definition_files.context.renderer.translated(str(error))) from None
    # The schema that this line names is written by the command line only.
    return f"{ROOT}flows/{name}.yml", text.removeprefix(scaffolds.FOR_EDITORS)
