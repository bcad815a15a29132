"""What programs already know about an agent's job, so that it need not spend calls on finding out."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from posixpath import basename

from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.jobs import AgentWork, Job, Ran
from flowkeeper.engine.protocol import CommandReport
from flowkeeper.engine.run import Run
from flowkeeper.engine.stages.steps import CONTEXT_COMMANDS
from flowkeeper.git import patches, program
from flowkeeper.git.objects import folders_of, printable, split_records
from flowkeeper.git.repository import Repository
from flowkeeper.jobs.file_map import file_map
from flowkeeper.jobs.known_results import KnownResults, results_for
from flowkeeper.runs.guides import Guides, changelogs
from flowkeeper.text.visible import reveal
from flowkeeper.toolchains.paths import matcher_for_tests
from flowkeeper.toolchains.sources import is_scratch

MAX_DIFF_BYTES = 12_000
MAX_FILES = 100
MAX_PATH = 200
MAX_FOLDERS_INSTRUCTED = 8
MAX_FOLDER_INSTRUCTIONS = 16_000
# A name that more files share, such as `index.js`, points at none of them.
MAX_NAMESAKES = 3
MAX_SPELLINGS = 50
RECENT_COMMITS = 12
MAX_SUBJECT = 120
_PATH = re.compile(r"[\w@+./\\-]+")


@dataclass(frozen=True)
class ChangeSoFar:
    paths: list[str] = field(default_factory=list)
    # Empty when it is too long. There is then a line for each of the first files.
    diff: str = ""
    listing: str = ""
    scratch: list[str] = field(default_factory=list)


def change_so_far(
    repository: Repository, base: str, commit: str, files: Collection[str], is_test: Callable[[str], bool]
) -> ChangeSoFar:
    """`files` are those at the commit."""
    changes = repository.changes(base, commit)
    if not changes:
        return ChangeSoFar()
    added = {change.path for change in changes if not change.old}
    # The files nearest to the root come first, so one test tells whether the root is a place for them.
    old = sorted((path for path in files if path not in added), key=lambda path: "/" in path)
    root_has_tests = "/" not in next(filter(is_test, old), "")
    scratch = [path for path in sorted(added) if is_scratch(path, is_test(path), root_has_tests)]
    # With --text, a NUL in a script can't hide it.
    options = "--patch", "--text", "--find-renames", base, commit, "--"
    patch = program.run_capped(repository.path, "diff-tree", *options, limit=MAX_DIFF_BYTES + 1)
    is_small = len(patch) <= MAX_DIFF_BYTES
    return ChangeSoFar(
        paths=[change.path for change in changes],
        diff=reveal(re.sub(r"(?m)^index \S+.*\n", "", patches.readable(patch))) if is_small else "",
        listing="" if is_small else _listing(repository, base, commit),
        scratch=list(map(printable, scratch)),
    )


def _listing(repository: Repository, base: str, commit: str) -> str:
    records = split_records(repository.git("diff-tree", "-r", "-z", "--numstat", base, commit, "--"))
    lines = []
    for added, removed, path in (record.split("\t", 2) for record in records[:MAX_FILES]):
        size = "binary" if added == "-" else f"+{added} -{removed}"
        lines.append(f"{ascii(path)[1:-1] if not path.isprintable() else path:.{MAX_PATH}} ({size})")
    if len(records) > MAX_FILES:
        lines.append(f"[and {len(records) - MAX_FILES:,} more files]")
    return "\n".join(lines)


@dataclass(frozen=True)
class Facts:
    results: KnownResults = field(default_factory=KnownResults)
    change: ChangeSoFar = field(default_factory=ChangeSoFar)
    # By path, for the folders concerned. Then the paths of the others.
    instructions: dict[str, str] = field(default_factory=dict)
    other_instructions: list[str] = field(default_factory=list)
    changelogs: list[str] = field(default_factory=list)
    commits: str = ""
    file_map: str = ""
    # By name, for the attached text files.
    excerpts: dict[str, str] = field(default_factory=dict)


def facts_for(repository: Repository, run: Run, job: Job, work: AgentWork) -> Facts:
    base, files = run.trees.base.commit, repository.paths(work.on.commit)
    results = results_for(run, work.on, run.state_of(job).feedback)
    change = change_so_far(repository, base, work.on.commit, files, matcher_for_tests(run.spec.toolchain))
    text = _all_text(run, job)
    concerned = [*change.paths, *results.files, *_named_files(text, files)]
    folders = {folder for path in concerned for folder in folders_of(path)}

    origin = run.spec.origin
    guides = Guides(repository, origin, files if origin == work.on.commit else repository.paths(origin))
    instructions = _instructions(guides, folders, text)
    return Facts(
        results=results,
        change=change,
        instructions={printable(path): each for path, each in instructions.items()},
        other_instructions=sorted(map(printable, {*guides.instructed_folders.values()} - {*instructions})),
        changelogs=changelogs(guides.paths, folders) if run.writes_of(job) == "all" else [],
        commits=_recent_commits(repository, base, "") if run.stage.agent == "shipper" else "",
        file_map=printable(file_map(files, concerned)) if _needs_map(run, work) else "",
    )


def _needs_map(run: Run, work: AgentWork) -> bool:
    """A run's first agent has no earlier report to point it at the files, but a reviewer has the diff."""
    others = (stage for stage in run.plan.stages if stage.agent and stage != run.stage)
    is_first = work.purpose == "stage" and not any(run.stages[stage.id].artifact for stage in others)
    return is_first and "context" not in run.stage.pre and not run.plan.reviews


def describe_repository(repository: Repository, run: Run, job: Job, on: Snapshot) -> Ran:
    """The work of the step `context`."""
    files = repository.paths(on.commit)
    commits = _recent_commits(repository, on.commit, "%h ")
    listing = printable(file_map(files, _named_files(_all_text(run, job), files)))
    answers = zip(CONTEXT_COMMANDS, (commits, listing), strict=True)
    return Ran(reports=[CommandReport(command=command, exit_code=0, log=log) for command, log in answers])


def _recent_commits(repository: Repository, commit: str, prefix: str) -> str:
    log = repository.git("log", f"-{RECENT_COMMITS}", "--no-merges", f"--format={prefix}%s", commit, "--")
    return "\n".join(line[:MAX_SUBJECT] for line in log.decode(errors="replace").strip().split("\n"))


def _all_text(run: Run, job: Job) -> str:
    """Where a file may be named before anyone has changed it."""
    feedback = run.state_of(job).feedback
    return "\n".join([
        *(passage.text for passage in run.spec.task),
        *(note.text for note in run.notes),
        *(thread.path for note in run.notes for thread in note.threads),
        *(state.artifact for name, state in run.stages.items() if run.plan.stage(name).agent),
        *(f"{path}/" for path in run.scope_of(job)),
        *run.scope_of(job),
        *((feedback.log, *(case.file for case in feedback.cases)) if feedback else ()),
    ])  # fmt: skip


def _named_files(text: str, files: Iterable[str]) -> list[str]:
    """A traceback gives a path on another machine, and a person may give only the end of one."""
    words = dict.fromkeys(word.replace("\\", "/").rstrip("./") for word in _PATH.findall(text))
    by_name = defaultdict(list)
    for word in words:
        if "." in word or "/" in word:
            by_name[basename(word)].append(word)
    candidates = defaultdict(list)
    for file in files:
        if (name := basename(file)) in by_name:
            candidates[name].append(file)
    return [
        file
        for name, namesakes in candidates.items()
        for word in by_name[name][:MAX_SPELLINGS]
        for file in _closest(word, namesakes)
    ]


def _closest(word: str, files: list[str]) -> list[str]:
    parts = word.split("/")[-20:]
    for ending in ("/".join(parts[start:]) for start in range(len(parts))):
        if ending in files:
            return [ending]
        if found := [file for file in files if file.endswith(f"/{ending}")]:
            return found if len(found) <= MAX_NAMESAKES else []
    return []


def _instructions(guides: Guides, concerned: Collection[str], text: str) -> dict[str, str]:
    """Outer folders come first, so that the nearest file has the last word."""

    def is_named(folder: str) -> bool:
        ending = r"(?![\w-])" if "/" in folder else "[/`]"
        return folder in text and bool(re.search(rf"(?<![\w/-])(\./)?{re.escape(folder)}{ending}", text))

    named = [folder for folder in guides.instructed_folders if folder in concerned or is_named(folder)]
    folders = sorted(
        {*named, *(each for folder in named for each in folders_of(folder))} & {*guides.instructed_folders}
    )
    folders = folders[:MAX_FOLDERS_INSTRUCTED]
    found = (guides.instructions(folder, MAX_FOLDER_INSTRUCTIONS // len(folders)) for folder in folders)
    return {path: each for path, each in found if path}
