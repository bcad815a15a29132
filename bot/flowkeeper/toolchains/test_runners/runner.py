"""All that is known about a test runner, and one attempt at running it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files as package_files
from posixpath import basename, join, normpath

from flowkeeper.sandbox.errors import TooLarge
from flowkeeper.sandbox.shell import Completed, Shell
from flowkeeper.toolchains.manifests import Value
from flowkeeper.toolchains.progress import SuiteProgress
from flowkeeper.toolchains.reports.results import MAX_REPORT_BYTES, Results, Unreadable


@dataclass
class Attempt:
    """One run of a test command. A runner's `prepare` may change `command`, `arguments` and `env`."""

    shell: Shell
    # {TESTS} and {REPORT} are still to be filled.
    command: str
    # Where the runner runs, from the repository's root.
    folder: str
    # A folder outside the workspace that no other attempt uses.
    scratch: str
    test_seconds: int
    # Begins as the project's variables.
    env: dict[str, str]
    progress: SuiteProgress
    # What {TESTS} stands for.
    arguments: list[str] = field(default_factory=list)
    # The test files that the run is narrowed to, from `folder`. Empty: the whole suite.
    files: list[str] = field(default_factory=list)
    # The names of the only tests that are wanted in those files. A runner may run others too.
    tests: Sequence[str] = ()
    # Whether a listing will do, and whether the runner has arranged for one.
    may_list: bool = False
    is_listing: bool = False
    # After a hang or a crash: the tests at fault, which must be left out.
    culprits: Sequence[str] = ()
    # How many attempts came before, and the packages or targets that a runner has noted as run to their end.
    number: int = 0
    finished: set[str] = field(default_factory=set)
    # A runner's own word on whether another attempt would help. None: as `SuiteRunner.resumes` says.
    again: bool | None = None
    # Is shown each line of output as it comes, and tells `progress` which tests start and end.
    follow: Callable[[str], None] | None = None
    # Whether it is also shown a line that has not ended yet, each time that the line grows.
    follows_open_lines: bool = False

    @property
    def report(self) -> str:
        """What {REPORT} stands for."""
        return f"{self.scratch}/report.xml"

    def full_path(self, file: str) -> str:
        return normpath(join(self.shell.workspace, self.folder, file))

    def install(self, resource: str) -> str:
        """Copies a file of ours, such as "reports/Watch.java", into `scratch`, and gives its path."""
        path = f"{self.scratch}/{basename(resource)}"
        self.shell.write(path, package_files("flowkeeper.toolchains").joinpath(resource).read_bytes())
        return path

    def read(self, path: str) -> bytes:
        """A report that the runner left."""
        try:
            return self.shell.read(path, MAX_REPORT_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip()
        except OSError as error:
            raise Unreadable("it left no report") from error
        except TooLarge as error:
            raise Unreadable(f"its report is over the limit of {MAX_REPORT_BYTES:,} bytes") from error


@dataclass(frozen=True)
class Selection:
    """One test to run alone."""

    # As its runner's report gives it.
    id: str
    # From the runner's folder. Empty if it is not known.
    file: str
    # Whether the command has a {TESTS}. If not, it may name tests of its own, which a path would only add to.
    takes_files: bool

    @property
    def name(self) -> str:
        """Without its file, package or target."""
        return self.id.partition("::")[2]


def names_report(command: str) -> bool:
    return "{REPORT}" in command


def as_path(file: str) -> str:
    # The prefix keeps a name from being read as an option.
    return f"./{file}"


def as_paths(attempt: Attempt, files: list[str]) -> list[str]:
    return sorted(set(map(as_path, files)))


def as_pattern(name: str) -> str:
    """A regular expression for the name, in the syntax that all runners share."""
    return re.sub(r"[][\\^$.|?*+(){}]", r"\\\g<0>", name)


def is_cut(done: Completed) -> bool:
    return len(done.output.encode()) >= MAX_REPORT_BYTES


def check_printed(done: Completed, results: Results) -> None:
    """For results that were read from the output."""
    if is_cut(done):
        raise Unreadable(f"its output is over the limit of {MAX_REPORT_BYTES:,} bytes")
    check_reported(done, results)


def check_reported(done: Completed, results: Results) -> None:
    if done.exit_code and not (results.cases or results.unloadable):
        raise Unreadable("it reported no tests")


def read_events(attempt: Attempt, done: Completed, results: Results) -> str:
    """For a runner whose results all come from a plugin or reporter of ours."""
    reported = attempt.progress.results
    check_reported(done, reported)
    results.cases.update(reported.cases)
    results.unloadable.update(reported.unloadable)
    return done.output


@dataclass(frozen=True, kw_only=True, eq=False)
class SuiteRunner:
    name: str

    # A pattern for the words by which a command calls it.
    program: str = ""
    # Whether this is its output, where a script hid which runner it calls.
    printed: Callable[[str], object] | None = None

    # Put after the program in a configured command that plainly calls it once and asks for no report.
    report_options: str = ""
    # Put before `make`, for a runner that takes options from the environment.
    make_variables: str = ""
    prepare: Callable[[Attempt], None]

    # The files that it can be given. Any other, such as a fixture, may affect every test.
    runnable: re.Pattern[str]
    # {TESTS} for some such files, which exist and are given from the folder. Empty: run everything.
    narrow: Callable[[Attempt, list[str]], list[str]] = as_paths
    # {TESTS} for the whole suite.
    everything: Sequence[str] = ()
    # The arguments that run one test. Empty where no arguments would.
    select: Callable[[Selection], list[str]] | None = None
    # Whether it would take an option that follows a file for the file's own.
    wants_options_first: bool = False

    # Whether the command gives each test's result. If not, there is only its exit code.
    has_results: Callable[[str], object] = names_report
    # Fills the results and returns the log, or raises Unreadable. Also called after a kill.
    read: Callable[[Attempt, Completed, Results], str]

    # Whether another attempt would leave out `attempt.culprits`.
    resumes: bool = False

    # Globs, as in .gitignore, of the files that configure it.
    config_files: Sequence[str] = ()
    # By file name, the part that configures it: of a JSON, TOML or INI file, and of any other text.
    config_sections: Mapping[str, Callable[[Value], object]] = field(default_factory=dict)
    config_passages: Mapping[str, Callable[[str], object]] = field(default_factory=dict)
    # The same, where only a file's text before and after tells whether a change was to that part.
    config_changes: Mapping[str, Callable[[str, str], bool]] = field(default_factory=dict)
    # New files that would be loaded in its place.
    shadowed_by: re.Pattern[str] | None = None
