"""What a repository tells those who change it: agents' instructions, the contributing guide and templates."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from posixpath import basename, dirname, join

from flowkeeper.caching import cached_property
from flowkeeper.definitions.rules import MAX_RULE_BYTES, Rules
from flowkeeper.engine.spec import Convention
from flowkeeper.git.objects import SYMLINK, printable
from flowkeeper.git.repository import Repository
from flowkeeper.text.commit_style import are_lower_case, are_typed
from flowkeeper.text.visible import visible_text
from flowkeeper.toolchains.sources import is_changelog, is_changelog_fragment

# In one folder, only the first of these that has text counts.
INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")
MAX_INSTRUCTIONS = 40_000
MAX_GUIDES = 8_000
MAX_TEMPLATES = 6_000
MAX_FILES = 4
MAX_READ_BYTES = 200_000
MAX_SECTION = 2_500

_PROSE = r"(\.(md|markdown|mdown|mkd|mdx|rst|txt|adoc|asciidoc|org|textile|rdoc|pod))?"
# GitHub's own order.
_PLACES = (r"\.github/", "", "docs/")
_GUIDES = [
    *(rf"{place}contributing{_PROSE}" for place in _PLACES),
    rf"(changelog(\.d)?|changes|news|newsfragments|upcoming_changes)/readme{_PROSE}",
    rf"(docs?|documentation)/([\w-]+/){{0,2}}contribut(ing|e|ion[\w-]*)(/(index|readme|[\w-]*change[\w-]*))?{_PROSE}",
    rf"(\.github/|docs?/)?(contribute|hacking|development|developing)(/index)?{_PROSE}",
]
_TEMPLATES = [
    *(rf"{place}pull_request_template{_PROSE}" for place in _PLACES),
    *(rf"{place}pull_request_template/[^/.][^/]*" for place in _PLACES),
]
# A page of the documentation that only takes in another file.
_INCLUDE = re.compile(r"\.\. (md)?include::|\{include\}|--8<--|\{[%!]")
_HEADING = re.compile(r"(?m)^(?=#{1,6} \S|\S.*\n(?:={3,}|-{3,}|~{3,}|\^{3,})$)")
_ABOUT_CHANGELOG = re.compile(
    r"(?i:change ?log|changeset|towncrier|news ?(fragment|entry|file)|release.?note)|CHANGES"
)
_MAY_BE_CHANGELOG = re.compile("(?i)change|news|history|release")
# The settings of release tools that write the changelog from the commits' messages.
_WRITES_CHANGELOG = re.compile(
    r"(\.github/)?\.?(release-please[\w.-]*|(release|version)rc(\.\w+)?|cliff\.toml|release-plz\.toml)"
)
_ABOUT_CODE = re.compile(
    r"(?i)test|style|commit|pull request|patch|format|lint|convention|guideline|\bcod(e|ing)\b(?! of)"
)
COMMITS_READ = 30
MAX_CONFIG_BYTES = 200_000
_CONFIG = re.compile(
    r"\.commitlintrc(\.\w+)?|commitlint\.config\.\w+|package\.json|\.pre-commit-config\.yaml"
    r"|\.github/(semantic\.yml|workflows/[^/]+\.ya?ml)"
)
_COMMITLINT = re.compile(rb"config-(conventional|angular)|commitlint-github-action")
_ASKS_FOR_TYPES = re.compile(rb"action-semantic-pull-request|conventional-pre-commit|commitizen-tools")


@dataclass(frozen=True)
class Guides:
    """Read from the trusted commit, so that no change has a say in how it is made or judged."""

    repository: Repository
    commit: str
    paths: Collection[str]

    def instructions(self, folder: str = "", limit: int = MAX_INSTRUCTIONS) -> tuple[str, str]:
        """The folder's own file and its text. Both are empty if it has none."""
        for path in (join(folder, name) for name in INSTRUCTION_FILES):
            if text := self._text(path):
                return path, _start(text, limit, path)
        return "", ""

    @cached_property
    def instructed_folders(self) -> dict[str, str]:
        """Those below the root that have instructions, each with its file."""
        named = (path for path in self.paths if basename(path) in INSTRUCTION_FILES and "/" in path)
        return {dirname(path): path for path in sorted(named, reverse=True)}

    def contributing(self) -> dict[str, str]:
        """The guide that GitHub links to is often only a pointer to another, so there may be several."""
        texts: dict[str, str] = {}
        for path in [path for pattern in _GUIDES for path in self._matching(pattern)][: 2 * MAX_FILES]:
            text = self._text(path)
            if text and text not in texts.values() and not (len(text) < 300 and _INCLUDE.search(text)):
                texts[printable(path)] = text
        shares = _shares(dict(list(texts.items())[:MAX_FILES]), MAX_GUIDES)
        return {path: _main_sections(texts[path], shares[path], path) for path in texts if path in shares}

    def pull_template(self) -> str:
        """A folder of templates gives several, each under its path."""
        for pattern in _TEMPLATES:
            paths = self._matching(pattern)
            texts = {printable(path): text for path in paths[:MAX_FILES] if (text := self._text(path))}
            shares = _shares(texts, MAX_TEMPLATES)
            cut = {path: _start(text, shares[path], path) for path, text in texts.items()}
            if len(cut) > 1:
                parts = [f"[One of {len(paths)} templates: {path}]\n{text}" for path, text in cut.items()]
                return "\n\n".join(parts)
            if cut:
                return next(iter(cut.values()))
        return ""

    def _matching(self, pattern: str) -> list[str]:
        return sorted(filter(re.compile(pattern, re.IGNORECASE).fullmatch, self.paths))

    def _text(self, path: str) -> str:
        content = self.repository.read(self.commit, path, MAX_READ_BYTES) or b""
        return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").strip()


def rule_files(repository: Repository, commit: str, paths: Collection[str]) -> dict[str, bytes]:
    """Read all at once, since there may be hundreds. A symlink is empty: it may lead where agents write."""
    files = {path: each for path, each in repository.entries(commit, paths).items() if each.mode != SYMLINK}
    sizes = repository.sizes(files.values())
    short = repository.blobs(each for each in files.values() if sizes[each] <= MAX_RULE_BYTES)
    return dict.fromkeys(paths, b"") | {
        path: short[each] if each in short else repository.read(commit, path, MAX_RULE_BYTES) or b""
        for path, each in files.items()
    }


def shown_rules(rules: Rules) -> dict[str, str]:
    """A file that was written by hand may hold text that its readers on GitHub don't see."""
    shown = {printable(path): visible_text(text).strip() for path, text in rules.texts.items()}
    return {path: text for path, text in shown.items() if text}


def changelogs(paths: Collection[str], folders: Collection[str]) -> list[str]:
    """Guides often name a changelog that has since moved. A folder of fragments is shown by its last one."""
    if any(map(_WRITES_CHANGELOG.fullmatch, paths)):
        return []
    found: dict[str, str] = {}
    for path in sorted(filter(_MAY_BE_CHANGELOG.search, paths), key=lambda path: ("/" in path, path)):
        # The documentation's page usually only takes in the file at the root.
        is_in_docs = path.startswith(("doc/", "docs/")) and all("/" in each for each in found.values())
        if is_changelog(path) and (is_in_docs or dirname(path) in ("", *folders)):
            found[path] = path
        elif is_changelog_fragment(path) and not re.match(r"(?i)readme|_?template|\.", basename(path)):
            found[dirname(path)] = path
    return sorted(map(printable, found.values()), key=lambda path: path.count("/"))[:MAX_FILES]


def _shares(texts: dict[str, str], room: int) -> dict[str, int]:
    """What a short text leaves of its equal share goes to the longer ones."""
    shares: dict[str, int] = {}
    for path in sorted(texts, key=lambda path: len(texts[path])):
        shares[path] = min(len(texts[path]), room // (len(texts) - len(shares)))
        room -= shares[path]
    return shares


def _start(text: str, limit: int, path: str) -> str:
    return text if len(text) <= limit else f"{text[:limit]}\n[Cut here. The rest is in {printable(path)}.]"


def _main_sections(text: str, room: int, path: str) -> str:
    """What a guide asks of a change usually comes after its welcome and its setup, so the start won't do."""
    if len(text) <= room:
        return text
    parts = []
    for section in filter(None, _HEADING.split(text)):
        title = section.partition("\n")[0]
        size = min(MAX_SECTION, room // 2)
        pieces = re.findall(rf"(?s).{{1,{size}}}(?:\n|\Z)|.{{1,{size}}}", section)
        parts += [(piece, _rank(title, piece)) for piece in pieces]
    kept = set()
    for number, (piece, _) in sorted(enumerate(parts), key=lambda each: each[1][1]):
        if len(piece) <= room:
            kept.add(number)
            room -= len(piece)
    shown = [
        piece if number in kept else "[...]\n\n"
        for number, (piece, _) in enumerate(parts)
        if number in kept or number - 1 in kept or not number
    ]
    return f"{''.join(shown).rstrip()}\n[Cut to its main parts. The whole is in {path}.]"


def _rank(title: str, piece: str) -> int:
    signs = _ABOUT_CHANGELOG.search(title), _ABOUT_CHANGELOG.search(piece), _ABOUT_CODE.search(title), True
    return next(rank for rank, sign in enumerate(signs) if sign)


def convention_at(repository: Repository, commit: str, paths: Sequence[str]) -> Convention:
    configs = [
        repository.read(commit, path, MAX_CONFIG_BYTES) or b"" for path in filter(_CONFIG.fullmatch, paths)
    ]
    if any(map(_COMMITLINT.search, configs)):
        return Convention(typed=True, lower_case=True)
    log = repository.git(
        "log", "--no-merges", f"--max-count={COMMITS_READ}", "--format=%an%x00%s", commit, "--"
    )
    records = (line.partition("\0") for line in log.decode(errors="replace").split("\n") if line)
    # A bot words its commits the same way in every repository.
    subjects = [subject for author, _, subject in records if not author.endswith("[bot]")]
    is_asked = ".github/semantic.yml" in paths or any(map(_ASKS_FOR_TYPES.search, configs))
    return Convention(typed=is_asked or are_typed(subjects), lower_case=are_lower_case(subjects))
