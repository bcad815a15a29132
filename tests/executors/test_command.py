import pytest

from flowkeeper.engine.protocol import MAX_ARTIFACT_BYTES


def test_the_command_gets_the_prompt_and_its_output_is_the_artifact(bench):
    bench.notes = ["Mind the rounding."]
    result = bench.command("cat; echo chatter >&2")
    assert result.artifact.startswith("You fix bugs.\n\nStage: fix (attempt 1)\n\nFix it.")
    assert result.artifact.endswith("Mind the rounding.")
    assert result.usage.unpriced
    assert "chatter" in result.transcript


def test_a_written_file_is_the_artifact(bench):
    command = 'echo chatter; echo $FLOW_STAGE $FLOW_ROLE $FLOW_ATTEMPT $FLOW_ARTIFACT > "$FLOW_ARTIFACT"'
    result = bench.command(command, attempt=2)
    assert result.artifact == f"fix debugger 2 {bench.shell.workspace}/.workbench/artifacts/fix.md\n"


@pytest.mark.parametrize(
    ("command", "artifact"),
    [
        ('echo "I read: $(cat "$FLOW_ARTIFACT")"', "I read: earlier\n"),
        ('echo chatter; echo earlier > "$FLOW_ARTIFACT"', "earlier\n"),
    ],
)
def test_an_earlier_attempts_file_counts_only_if_written_again(bench, command, artifact):
    bench.put(".workbench/artifacts/fix.md", "earlier\n")
    assert bench.command(command).artifact == artifact


def test_a_command_may_ignore_a_long_prompt(bench):
    assert bench.command("echo done", prompt="x" * 1_000_000).artifact == "done\n"


def test_a_failure_carries_the_end_of_the_log(bench):
    problem = bench.command('echo done > "$FLOW_ARTIFACT"; seq 100000; echo out of luck >&2; exit 3').problem
    assert (problem.cause, problem.message) == ("agent", "The agent command exited with status 3.")
    assert problem.log.endswith("100000\nout of luck") and len(problem.log) <= 4000


def test_a_missing_program_points_to_the_sandboxs_paths(bench):
    assert "FLOWKEEPER_SANDBOX_PATHS" in bench.command("no-such-agent").problem.message


@pytest.mark.parametrize("target", ["", '> "$FLOW_ARTIFACT"'])
def test_the_artifact_has_a_limit(bench, target):
    assert bench.command(f"yes | head -c {MAX_ARTIFACT_BYTES} {target}").problem is None
    for size in (MAX_ARTIFACT_BYTES + 1, 5 * MAX_ARTIFACT_BYTES):
        assert "over the limit" in bench.command(f"yes | head -c {size} {target}").problem.message


def test_an_artifact_that_is_no_file_is_a_problem(bench):
    assert "isn't a readable file" in bench.command('mkfifo "$FLOW_ARTIFACT"').problem.message


def test_a_cancelled_step_starts_no_command(bench):
    bench.cancel = True
    assert bench.command("touch ran").problem.cause == "cancelled"
    assert not (bench.folder / "ran").exists()
