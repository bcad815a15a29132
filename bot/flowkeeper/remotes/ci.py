"""Reads the repository's own checks and statuses on a commit, and gives a failure one re-run."""

import re
from dataclasses import dataclass

from flowkeeper.engine.jobs import CiSeen, CiWork
from flowkeeper.github.actions import Actions
from flowkeeper.github.models import CheckRun, WorkflowRun
from flowkeeper.github.repo import Repo
from flowkeeper.text.visible import visible_text

FAILED = ("failure", "timed_out", "startup_failure", "error")
# These pass a required check on GitHub, but nothing was shown to work.
NO_RESULT = ("skipped", "neutral")
MAX_LOGS = 3
LINES_BEFORE_ERROR = 120
MAX_EXCERPT = 6_000
_DECORATION = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[\d;]*[A-Za-z]", re.M)
_WORDING_CHECK = re.compile(
    r"\b(commit ?(lint|check)|git ?lint|commitizen|commitsar|(lint|check|validate) (commits?|pr$|title)"
    r"|(conventional|semantic) (commits?|pr|pull|title)|commit (messages?|msg|subjects?)"
    r"|(pr|pull request) (title|name))\b",
    re.I,
)
_WORDING_ERROR = re.compile(
    # commitlint's rules, gitlint's, and the step that runs one of these tools
    r"^\W*✖ .* \[(subject|type|header|body|footer|scope|references|signed|trailer)-[a-z-]+\]"
    r"|^\d+: (T|B|CT)\d+ [A-Z]|\ARun [^\n&;]*(commitlint|gitlint|semantic-pull-request|cz check)[^\n&;]*$"
    # Other tools, and a project's own script
    r"|(?i:^(##\[error\]|error: )?((invalid|bad|the|your) )?"
    r"(commit (message|subject)|(pull request|PR) title)\b"
    r"|\bin (the )?pull request title\b)",
    re.M,
)
_SIGN_OFF_CHECK = re.compile(r"\b(dco|sign(ed)? ?offs?|certificate of origin)\b", re.I)
# Not the trailer itself, in a message that the check repeats.
_SIGN_OFF_LINE = re.compile(r"^(?![ \t]*signed-off-by: ).*\bsign(ed)?[ -]?off.*$", re.I | re.M)
_ERROR_LINE = re.compile(r"^(##\[error\]|error: ).*\bsigned-off-by\b", re.I | re.M)


@dataclass(frozen=True)
class Result:
    name: str
    # A check run's conclusion or a status's state. None while it runs.
    state: str | None
    words: str
    # Set for a check of GitHub Actions. One that a job made, such as a test report, is no job after all.
    job: int | None = None
    # Set for a check that has annotations.
    annotated: int | None = None


def read_ci(repo: Repo, work: CiWork, target: str, *, has_workflows: bool) -> CiSeen:
    # In this order, so that the results are never older than what is known of their workflows.
    actions = Actions(repo)
    workflows = {each.id: each for each in actions.runs_on(work.commit) if each.event != "workflow_dispatch"}
    results = _results(repo, work.commit)
    passed = [each.name for each in results if each.state == "success"]
    failed = [each for each in results if each.state in FAILED]
    # A failure cancels the rest of its matrix, and a newer run the older. Any other cancelled check is owed.
    ended = ("success", *FAILED, *NO_RESULT)
    decided = {each.name for each in results if each.state in ended}
    pending = [
        each.name
        for each in results
        if each.state not in ended and not (each.state == "cancelled" and (failed or each.name in decided))
    ]
    # A job that needs another has no check run yet, and neither has a workflow that waits for approval.
    pending = pending or [each.name for each in workflows.values() if _is_unfinished(each)]
    failed += [
        Result(each.name, each.conclusion, "The workflow could not start.")
        for each in workflows.values()
        if each.conclusion == "startup_failure"
    ]

    on_base = _results(repo, target) if failed or not results else []
    excused = {each.name for each in on_base if each.state in FAILED and work.excuse_base}
    seen = CiSeen(
        passed=passed,
        pending=pending,
        failed=[each.name for each in failed if each.name not in excused],
        failing_on_base=[each.name for each in failed if each.name in excused],
        # A job on the base may be one of our own dispatched ones.
        expected=has_workflows or bool(results) or any(each.job is None for each in on_base),
    )
    failed = [each for each in failed if each.name not in excused]
    if pending or not failed:
        return seen

    runs = {actions.run_of_job(each.job) for each in failed if each.job}
    first_tries = [run for run in runs if run in workflows and workflows[run].run_attempt == 1]
    if again := [run for run in first_tries if run in work.rerun or actions.rerun_failed_jobs(run)]:
        return seen.model_copy(update={"pending": seen.failed, "failed": [], "rerun": again})
    logs = {each: _details(actions, each) for each in failed[:MAX_LOGS]}
    said = [(each.name, logs.get(each, each.words)) for each in failed]
    sign_off = [name for name, text in said if is_about_sign_off(name, text)]
    wording = [name for name, text in said if name not in sign_off and is_about_wording(name, text)]
    log = "\n\n".join(f"{each.name}:\n{text}" for each, text in logs.items())
    return seen.model_copy(update={"log": log, "about_wording": wording, "about_sign_off": sign_off})


def _details(actions: Actions, result: Result) -> str:
    if result.job and (log := excerpt(actions.log(result.job))):
        return log
    notes = actions.repo.annotations(result.annotated) if result.annotated else []
    notes.sort(key=lambda each: each.annotation_level != "failure")
    listed = "\n".join(f"{each.path}:{each.start_line}: {each.message or ''}" for each in notes)
    return f"{result.words}\n{visible_text(listed[:MAX_EXCERPT])}".strip() or "It left no log or report."


def is_about_wording(name: str, log: str) -> bool:
    """Whether the check failed on a commit's message or the pull request's title."""
    return bool(_WORDING_CHECK.search(_words(name)) or _WORDING_ERROR.search(log))


def is_about_sign_off(name: str, log: str) -> bool:
    """Whether the check asks for a `Signed-off-by` line, and for nothing that a new message could give."""
    # A job's log starts with its command.
    rest, mentions = _SIGN_OFF_LINE.subn("", re.sub(r"\ARun .*", "", log))
    asks = _ERROR_LINE.search(log) or (mentions and is_about_wording(name, log))
    return bool(_SIGN_OFF_CHECK.search(_words(name)) or (asks and not _WORDING_ERROR.search(rest)))


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name)


def _is_unfinished(workflow: WorkflowRun) -> bool:
    return workflow.status != "completed" or workflow.conclusion == "action_required"


def _results(repo: Repo, ref: str) -> list[Result]:
    own = repo.app.login.removesuffix("[bot]")
    checks = [_of_check(each) for each in repo.check_runs(ref) if not each.app or each.app.slug != own]
    statuses = [Result(each.context, each.state, each.description or "") for each in repo.statuses(ref)]
    return sorted(checks + statuses, key=lambda each: each.name)


def _of_check(check: CheckRun) -> Result:
    words = "\n".join(filter(None, (check.output.title, check.output.summary, check.output.text)))
    is_job = check.app is not None and check.app.slug == "github-actions"
    job, annotated = check.id if is_job else None, check.id if check.output.annotations_count else None
    return Result(check.name, check.conclusion, visible_text(words[:MAX_EXCERPT]), job, annotated)


def excerpt(log: str) -> str:
    """The failing step's command and the end of its output, without the steps around it."""
    lines = _DECORATION.sub("", log).splitlines()
    errors = [number for number, line in enumerate(lines) if line.startswith("##[error]")]
    exits = [number for number in errors if "exit code" in lines[number]]
    end = (exits[0] if exits else errors[-1] if errors else len(lines) - 1) + 1
    step = next(
        (number for number in reversed(range(end)) if lines[number].startswith("##[group]Run ")), None
    )
    start = max(end - LINES_BEFORE_ERROR, 0 if step is None else step + 1)
    command = "" if step is None else lines[step].removeprefix("##[group]")[:500] + "\n"
    return command + "\n".join(lines[start:end])[-MAX_EXCERPT:]
