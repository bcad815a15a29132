"""Go modules and workspaces."""

import re
from posixpath import dirname, normpath

from flowkeeper.toolchains.commands import in_folder
from flowkeeper.toolchains.projects.project import Files, Language, Project

PLAIN_FOLDER = re.compile(r"\.|\w[\w./-]*", re.ASCII)
# Tests that are kept in a module apart, so that their dependencies are not the library's.
TEST_MODULE = r"([^/]+/)*([\w-]+[_-])?tests?(/[^/]+)?/go\.mod"
TEST_PATHS = [
    "_test/", "_tests/", "_testdata/", "_fixtures/",
    "**/internal/testutil*/", "**/internal/testhelper*/",
    # A program's subcommand of that name.
    "!**/cmd/**/test.go",
    # A package of that name.
    "!/spec/**/*.go", "*_test.go",
]  # fmt: skip


def find(files: Files) -> Project | None:
    if "go.mod" not in files and "go.work" not in files:
        return None
    modules = [folder for folder in _modules(files) if PLAIN_FOLDER.fullmatch(folder)]
    tests = files.matching(r"(?!(.*/)?testdata/).*_test\.go")
    tested = [
        folder for folder in modules if folder == "." or any(path.startswith(f"{folder}/") for path in tests)
    ]
    if not modules:
        return None
    main, *others = tested or modules
    options = _options(files)
    # Without -count, a second run would repeat the first one's cached result.
    test = f"go test -json -count=1{options} {{TESTS}}"
    # It fills the build cache for later jobs, and runs no test. A compile error is for the run to report.
    compile_tests = f"go test -vet=off{options} -exec true ./... || true"
    download = [] if "vendor/modules.txt" in files else [in_folder(main, "go mod download")]
    races = "-race" in options
    return Project(
        stack="Go",
        runner="go test",
        setup=[*download, *(in_folder(folder, compile_tests) for folder in (main, *others))],
        test=in_folder(main, test),
        parts={folder: in_folder(folder, test) for folder in others},
        needs=["go", "cc"] if races else ["go"],
        # Otherwise each package's tests wait for a second before they exit.
        env={"GORACE": "atexit_sleep_ms=0"} if races else {},
        setup_inputs=["go.mod", "go.sum", "go.work", "go.work.sum"],
        members=[folder for folder in modules if folder != "."],
        test_paths=TEST_PATHS,
        weight=len(tests),
    )


def _modules(files: Files) -> list[str]:
    """The folders of those that are tested together, the root first."""
    if "go.work" not in files:
        apart = [path for path in files.matching(TEST_MODULE) if "testdata/" not in path]
        return [".", *(dirname(path) for path in apart if re.search(r"=> *\.\./", files.text(path)))]
    uses = re.findall(r"(?m)^\s*use\s*(\([^)]*\)|\S+)", re.sub(r"//.*", "", files.text("go.work")))
    folders = {normpath(folder) for use in uses for folder in re.findall(r'[^\s()"]+', use)}
    return sorted(folder for folder in folders if normpath(f"{folder}/go.mod") in files)


def _options(files: Files) -> str:
    """The race detector where CI uses it, and the build tags that CI never tests without."""
    calls = [step.command for step in files.ci if re.search(r"\b(go test|gotestsum)\b", step.command)]
    if not calls:
        calls = re.findall(r"(?im)^\t.*\bgo\)? test\b.*", files.text("Makefile"))
    tags = [re.search(r"""-tags[ =]+(?:["']([\w, .]+)["']|([\w,.]+))""", call) for call in calls]
    each = [set(re.findall(r"[\w.]+", found[1] or found[2])) if found else set() for found in tags]
    always = sorted(set.intersection(*each) - {"integration", "e2e"}) if each else []
    races = any(re.search(r" --?race(?![\w=])", call) for call in calls)
    return (" -race" if races else "") + (f" -tags={','.join(always)}" if always else "")


LANGUAGE = Language(
    find=find, programs="go", manifests=r"go\.(mod|work)", test_paths=["testdata/", "*.golden"]
)
