"""Fetches a commit's submodules and LFS files to the host, from the addresses in the trusted commit."""

import hashlib
import posixpath
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from flowkeeper.git import checkout, lfs, lfs_transfer
from flowkeeper.git.lfs import Pointer
from flowkeeper.git.objects import SUBMODULE, TreeEntry, parse_listing, printable
from flowkeeper.git.program import GitError, SignInRefused
from flowkeeper.git.repository import GitRemote, Repository
from flowkeeper.git.source import Source, web_url, without_login
from flowkeeper.message import Message

MAX_SUBMODULES = 500
FILES_NAMED = 3


@dataclass(frozen=True)
class Module:
    """The repository itself, whose path is empty, or one of its submodules."""

    path: str
    url: str
    repository: Repository
    commit: str
    # Whose .gitmodules and .lfsconfig count. None: only an untrusted commit has this submodule.
    trusted: str | None
    # Its working trees and git folders in the person's checkout.
    copies: Sequence[Path] = ()
    # Those whose content is in `repository`.
    lfs_files: Sequence[Pointer] = ()


@dataclass
class Fetched:
    # Each comes before its own submodules.
    modules: list[Module] = field(default_factory=list)
    # For the run's warnings: a sentence for each thing that could not be fetched.
    missing: list[str] = field(default_factory=list)


def fetch_all(source: Source, repository: Repository, trusted: str, commit: str) -> Fetched:
    copies = []
    if root := source.checkout:
        folders = checkout.ask(root, "rev-parse", "--git-dir", "--git-common-dir").splitlines()
        copies = list(dict.fromkeys([root, *(root / folder for folder in folders)]))
        if (cloned := Path(source.url.removeprefix("file://"))).is_absolute() and cloned != root:
            copies += cloned, cloned / ".git"
    fetcher = _Fetcher(source, repository.path / "submodules", Fetched())
    fetcher.add(Module("", source.url, repository, commit, trusted, copies))
    return fetcher.fetched


@dataclass(frozen=True)
class _Fetcher:
    source: Source
    # Within the repository's own folder, so that nothing fetched for one repository serves another.
    store: Path
    fetched: Fetched

    def add(self, module: Module) -> None:
        files = parse_listing(module.repository.git("ls-tree", "-r", "-z", module.commit))
        self.fetched.modules.append(replace(module, lfs_files=self._lfs_files(module, files)))
        links = {path: entry.id for path, entry in files.items() if entry.mode == SUBMODULE}
        declared = _declared(module) if links else {}
        for path, commit in links.items():
            settings, whole = declared.get(path, {}), posixpath.join(module.path, path)
            if settings.get("update") == "none" or ".." in path.split("/"):
                continue
            try:
                self.add(self._submodule(module, path, commit, settings))
            except GitError as error:
                self.fetched.missing.append(
                    Message("The submodule {path} could not be fetched. {detail}", printable(whole), error)
                )

    def _lfs_files(self, module: Module, files: Mapping[str, TreeEntry]) -> list[Pointer]:
        repository, reason = module.repository, ""
        if not (pointers := lfs_transfer.wanted(repository, module.trusted, files)):
            return []
        for pointer, content in lfs.made_here(repository, files).items():
            lfs.save(repository.path, pointer, [content])
        try:
            lfs_transfer.fetch(self.source, repository, module.trusted, module.url, pointers, module.copies)
        except GitError as error:
            reason = str(error)
        there = {each for each in pointers.values() if each.is_in(repository.path)}
        if lacking := [
            posixpath.join(module.path, path) for path, each in pointers.items() if each not in there
        ]:
            names = ", ".join(map(printable, lacking[:FILES_NAMED]))
            names += f" (+{len(lacking) - FILES_NAMED})" * (len(lacking) > FILES_NAMED)
            self.fetched.missing.append(
                Message(
                    "These LFS files could not be fetched: {names}. They are only pointers. {detail}",
                    names,
                    reason,
                )
            )
        return sorted(there)

    def _submodule(self, parent: Module, path: str, commit: str, settings: Mapping[str, str]) -> Module:
        if len(self.fetched.modules) > MAX_SUBMODULES:
            raise GitError(f"There are over {MAX_SUBMODULES} submodules.")
        url = self._address(parent.url, settings.get("url", ""))
        copies = _copies(parent, path, settings.get("name", path))
        # What a token fetched is out of reach once the operator stops listing it.
        key = repr((url or (parent.path, path), self.source.may_sign_in(url)))
        repository = Repository(self.store / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.git")
        link = parent.repository.entries(parent.trusted, [path]).get(path) if parent.trusted else None
        trusted = link.id if link and link.mode == SUBMODULE else None
        repository.with_repair(lambda: self._fetch(repository, commit, url, copies, settings.get("url", "")))
        if trusted and trusted != commit:
            try:
                self._fetch(repository, trusted, url, copies, settings.get("url", ""))
            except GitError:
                trusted = None
        return Module(posixpath.join(parent.path, path), url, repository, commit, trusted, copies)

    def _address(self, parent: str, given: str) -> str:
        """Empty where there is none that may be used."""
        if not given.startswith(("./", "../")):
            return web_url(given, self.source.site) or ""
        if base := web_url(parent, self.source.site):
            return web_url(f"{base}/{given}") or ""
        # A clone of a folder has this machine as its origin's host.
        folder = Path(parent.removeprefix("file://"))
        is_clone = self.source.checkout not in (None, folder) and folder.is_absolute()
        return posixpath.normpath(folder / given) if is_clone else ""

    def _fetch(self, repository: Repository, commit: str, url: str, copies: list[Path], given: str) -> None:
        if repository.keeps(commit):
            # Damage that showed only later would be taken for a submodule that can't be fetched.
            repository.paths(commit)
            return
        for folder in [*copies, *[Path(url)] * url.startswith("/")]:
            with suppress(GitError):
                if repository.fetch(GitRemote(str(folder)), commit):
                    return
        remedy = " Fetch it with: git submodule update --init --recursive" if self.source.checkout else ""
        if not given:
            raise GitError(f"The trusted commit's .gitmodules has no address for it.{remedy}")
        if GitRemote(url).is_local:
            raise GitError(f"Its address, {printable(without_login(given))}, is not on the web.{remedy}")
        try:
            with self.source.reach(url) as remote:
                repository.fetch(remote, commit)
        except SignInRefused:
            name = self.source.name_of(url)
            if name and not self.source.may_sign_in(url):
                remedy = (
                    remedy
                    or f" If it is private, the operator can add {name} to FLOWKEEPER_PRIVATE_SUBMODULES."
                )
            raise GitError(f"{printable(url)} is private or gone.{remedy}") from None
        except GitError as error:
            raise GitError(f"{str(error).rstrip('.')}.{remedy}") from None


def _declared(module: Module) -> dict[str, dict[str, str]]:
    """Each submodule's name and settings, by its path."""
    config = module.repository.config_file(module.trusted, ".gitmodules") if module.trusted else {}
    by_name: dict[str, dict[str, str]] = {}
    for key, value in config.items():
        name, _, setting = key.removeprefix("submodule.").rpartition(".")
        by_name.setdefault(name, {"name": name})[setting] = value
    return {posixpath.normpath(each["path"]): each for each in by_name.values() if "path" in each}


def _copies(parent: Module, path: str, name: str) -> list[Path]:
    trees = [folder / path for folder in parent.copies if (folder / path / ".git").exists()]
    stores = [
        folder / "modules" / name
        for folder in parent.copies
        if ".." not in name.split("/") and name[:1] != "/"
    ]
    return [folder for folder in [*trees, *(tree / ".git" for tree in trees), *stores] if folder.is_dir()]
