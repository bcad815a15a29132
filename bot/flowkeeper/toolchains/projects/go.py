"""Go modules."""

from flowkeeper.toolchains.projects.project import Files, Language, Project

# Fills the build cache for every later job, and runs no test. A compile error is for the test run to report.
COMPILE = "go test -exec true ./... || true"


def find(files: Files) -> Project | None:
    if "go.mod" not in files:
        return None
    fetches = "require" in files.text("go.mod") and "vendor/modules.txt" not in files
    return Project(
        stack="Go",
        runner="go test",
        setup=["go mod download", COMPILE] if fetches else [COMPILE],
        # Without -count, a second run would repeat the first one's cached result.
        test="go test -json -count=1 {TESTS}",
        needs=["go"],
        setup_inputs=["go.mod", "go.sum", "go.work"],
        weight=len(files.matching(r".*_test\.go")),
    )


LANGUAGE = Language(find=find, programs="go", manifests=r"go\.mod", test_paths=["testdata/", "*.golden"])
