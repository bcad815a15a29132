"""`rerun`: the one script in an answer prints, on a clean checkout, what the answer says it does."""

from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.answers.parts import blocks_under
from flowkeeper.engine.check_failures import CheckFailure, Failed
from flowkeeper.engine.run import Run

MAX_SCRIPT_BYTES = 32_000


def script_and_output(artifact: str) -> tuple[str, str]:
    """Raises Failed."""
    scripts, outputs = blocks_under(artifact, "script"), blocks_under(artifact, "output")
    if len(scripts) != 1 or len(outputs) != 1 or not outputs[0].strip():
        raise Failed(CheckFailure(name="no-script"))
    if len(scripts[0].encode(errors="replace")) > MAX_SCRIPT_BYTES or "\0" in scripts[0]:
        raise Failed(
            CheckFailure(name="no-script", log=f"A script is text of at most {MAX_SCRIPT_BYTES:,} bytes.")
        )
    return scripts[0], outputs[0]


def rerun(run: Run, stage: Stage) -> None:
    run.check_results.reproduced = [name for name in run.check_results.reproduced if name != stage.id]
    script, output = script_and_output(run.stages[stage.id].artifact)
    [report] = run.evidence.commands("script", run.trees.work, [script])
    if report.exit_code or _lines(report.log) != _lines(output):
        raise Failed(CheckFailure(name="output-differs", log=f"{report.log}\nExit code: {report.exit_code}"))
    run.check_results.reproduced.append(stage.id)


def _lines(text: str) -> list[list[str]]:
    return [line.split() for line in text.splitlines() if line.strip()]
