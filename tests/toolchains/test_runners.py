import pytest

from flowkeeper.toolchains.test_runners.known import with_results


@pytest.mark.parametrize(
    "expected",
    [
        "pytest --junitxml={REPORT}",
        "cd api && A=b uv run python3 -m pytest --junitxml={REPORT} -q {TESTS}",
        "./generate\n.venv/bin/pytest --junitxml={REPORT} -- tests",
        "go vet ./... && go test -json -count=1 -race ./...",
    ],
)
def test_a_plain_run_is_asked_for_its_results(expected):
    configured = expected.replace(" --junitxml={REPORT}", "").replace(" -json -count=1", "")

    assert with_results(configured) == expected


@pytest.mark.parametrize(
    "command",
    [
        "pytest a && pytest b",
        "pytest && go test ./...",
        "pytest --junitxml=ours.xml",
        "pip install pytest && ./check",
        "make pytest",
        "tox -e pytest",
        "for part in a b; do cd $part; pytest; done",
        "go test ./... | tee log",
        "go test -json ./...",
        "gotestsum",
        "cargo test",
    ],
)
def test_any_other_command_is_left_as_it_is(command):
    assert with_results(command) == command
