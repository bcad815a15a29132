"""What action.yml runs: a dispatched stage, or a flow with no server."""

import traceback
from collections.abc import Mapping
from pathlib import Path

import structlog

from flowkeeper.action import dispatched
from flowkeeper.action.inputs import BadStep, DispatchInputs, FlowInputs, read_inputs, read_token
from flowkeeper.action.job_log import JobLog
from flowkeeper.action.runner_env import runner_settings
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.executors.models import secret_values
from flowkeeper.git.repository import GitError
from flowkeeper.github.client import GitHubError
from flowkeeper.runner.client import Abandoned
from flowkeeper.runs.refusals import CannotStart
from flowkeeper.settings import Settings, SettingsError
from flowkeeper.text.markdown import literal, plain

RUNNER_VARIABLES = [
    "GITHUB_SERVER_URL", "GITHUB_API_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID", "GITHUB_JOB", "GITHUB_REF",
    "GITHUB_EVENT_PATH",
]  # fmt: skip


def main(environ: Mapping[str, str]) -> bool:
    """Whether the step passes."""
    log = JobLog(secret_values())
    _log_through(log)
    try:
        inputs, token = read_inputs(environ), read_token(environ)
        settings = job_settings(environ)
        log.secrets = [*secret_values(settings), token]
        if isinstance(inputs, DispatchInputs):
            dispatched.work(inputs.server, inputs.job, token, settings)
            return True
        return _run_flow(environ, settings, inputs, token, log)
    except CannotStart as refusal:
        log.annotate("error", plain(str(refusal)))
    except (BadStep, Abandoned, DefinitionError, SettingsError) as error:
        log.annotate("error", str(error))
    except (GitError, GitHubError) as error:
        log.annotate("error", f"The repository could not be read. The token needs `contents: read`. {error}")
    except KeyboardInterrupt:
        log.annotate("error", "The job was cancelled.")
    except Exception:
        # Python would print it raw, with any agent's text that it quotes.
        log.say(traceback.format_exc())
        log.annotate("error", "Flowkeeper hit an error of its own, which is in the log above.")
    _set_outputs(environ, {"status": "failed"})
    return False


def job_settings(environ: Mapping[str, str]) -> Settings:
    """The job's token goes only to the GitHub that issued it."""
    if missing := [name for name in RUNNER_VARIABLES if not environ.get(name)]:
        raise BadStep(f"This command is for a GitHub Actions job, and {missing[0]} is not set.")
    urls = {"github_url": environ["GITHUB_SERVER_URL"], "github_api_url": environ["GITHUB_API_URL"]}
    return runner_settings(environ).model_copy(update=urls)


def _run_flow(
    environ: Mapping[str, str], settings: Settings, wanted: FlowInputs, token: str, log: JobLog
) -> bool:
    # A dispatched stage shouldn't wait for the database and the worker to load.
    from flowkeeper.action.questions import NotAsked
    from flowkeeper.action.step import FlowStep

    step = FlowStep(environ, settings, token, log)
    try:
        report = step.run(wanted)
    except NotAsked as why:
        log.say(str(why))
        _set_outputs(environ, {"status": "skipped"})
        return True
    _set_outputs(environ, report.outputs())
    summary = report.summary()
    _append(environ, "GITHUB_STEP_SUMMARY", summary)
    with log.commands_off():
        log.say(report.comment())
    for shortfall in step.publish(report):
        log.annotate("warning", shortfall)
        _append(environ, "GITHUB_STEP_SUMMARY", f"\n> {literal(shortfall)}")
    if report.refusals:
        log.annotate("warning", "GitHub refused the push or the pull request. The summary has the remedy.")
    log.annotate(report.level, plain(report.headline()))
    # These come last, since GitHub shows only a step's first ten errors.
    for place in step.places_at_fault(report.run):
        log.mark(place)
    return report.status != "failed"


def _set_outputs(environ: Mapping[str, str], outputs: Mapping[str, str]) -> None:
    """None of them may hold a line end."""
    _append(environ, "GITHUB_OUTPUT", "\n".join(f"{name}={value}" for name, value in outputs.items()))


def _append(environ: Mapping[str, str], variable: str, text: str) -> None:
    if path := environ.get(variable):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(f"{text}\n")


def _log_through(log: JobLog) -> None:
    def write(_logger: object, _level: str, event: structlog.typing.EventDict) -> str:
        log.say(" ".join(f"{key}={value}" for key, value in event.items()))
        raise structlog.DropEvent

    structlog.configure([structlog.processors.format_exc_info, write])
