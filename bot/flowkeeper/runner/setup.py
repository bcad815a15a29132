"""Runs a project's setup commands."""

from pathspec import GitIgnoreSpec

from flowkeeper.engine.protocol import Problem
from flowkeeper.runner.context import Job
from flowkeeper.runner.failure import Failed
from flowkeeper.runner.history import changed_paths
from flowkeeper.sandbox.network import Allowance
from flowkeeper.sandbox.probe import locate
from flowkeeper.sandbox.session import Session

REFUSALS_NAMED = 5


def check_programs(job: Job, session: Session) -> None:
    needs = list(dict.fromkeys(["git", *job.spec.toolchain.needs]))
    found = locate(session, needs)
    if missing := [f"`{name}`" for name in needs if name not in found]:
        message = (
            f"This project needs {', '.join(missing)}, which the sandbox doesn't have. Install what is "
            "missing on the machine that runs Flowkeeper. If it is there already, add the folder that "
            "holds its bin/ to FLOWKEEPER_SANDBOX_PATHS."
        )
        raise Failed(Problem(cause="toolchain", message=message))


def run_setup(job: Job, session: Session, allowance: Allowance) -> None:
    for command in job.spec.toolchain.setup:
        report = job.run(session, "setup", command)
        if report.exit_code != 0:
            refusals = list(allowance.refused.items())[:REFUSALS_NAMED]
            sentences = [
                f"The setup command `{command}` exited with status {report.exit_code}.",
                *(f"It was kept from {host}: {reason}." for host, reason in refusals),
                "Correct the cause, or give the right commands under `setup` in .github/flowkeeper.yml.",
            ]
            raise Failed(Problem(cause="setup", message=" ".join(sentences), log=report.log))


def setup_is_stale(job: Job) -> bool:
    """Whether the job's commit differs from its origin in anything that setup reads."""
    spec = job.spec
    if not spec.toolchain.setup or spec.commit == spec.origin:
        return False
    changed, inputs = changed_paths(job.repository, spec.origin, spec.commit), spec.toolchain.setup_inputs
    return bool(changed) if inputs is None else any(GitIgnoreSpec.from_lines(inputs).match_files(changed))
