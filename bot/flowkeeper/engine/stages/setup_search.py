"""Before the first stage: where detection has failed, an agent proposes commands, and programs check them."""

from flowkeeper.engine.agent_setup import (
    MAX_ATTEMPTS,
    MAX_TOKENS,
    Candidate,
    SetupResult,
    SetupSearch,
    with_commands,
)
from flowkeeper.engine.answers.parts import parts
from flowkeeper.engine.jobs import AgentWork, Answered, CommandWork, Outcome, Ran, SuiteWork
from flowkeeper.engine.proof.evidence import Evidence
from flowkeeper.engine.proof.stored_report import StoredReport
from flowkeeper.engine.proof.suite import passing
from flowkeeper.engine.proof.verifying import load_problem
from flowkeeper.engine.protocol import JobError, SuiteReport
from flowkeeper.engine.run import Run
from flowkeeper.engine.setup_progress import Rejection, SetupProgress
from flowkeeper.engine.spec import RunSpec
from flowkeeper.engine.stages import budget
from flowkeeper.engine.stages.failures import stop
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.message import Message, joined

MAX_COMMANDS = 2_500
MAX_EXPLANATION = 500
SPENT = Message("It used up its budget.")
NOT_AGAIN = Message("No agent tries again until the manifests change, or a run is given `--retry-setup`.")


def with_kept(spec: RunSpec, kept: SetupResult) -> RunSpec:
    assert spec.setup_search
    search = spec.setup_search.model_copy(update={"failed": kept if kept.failure else None})
    spec = spec.model_copy(update={"setup_search": search})
    return _adopting(spec, kept.toolchain) if kept.toolchain else spec


def _adopting(spec: RunSpec, chosen: Toolchain) -> RunSpec:
    assert spec.setup_search
    warnings = [each for each in spec.warnings if each not in spec.setup_search.warnings]
    return spec.model_copy(update={"toolchain": with_commands(spec.toolchain, chosen), "warnings": warnings})


def begin_or_stop(run: Run, problem: JobError) -> None:
    """For whatever keeps a run from going on. Only a failure of detection, at the start, gets an agent."""
    if not (search := _search_for(run, problem)):
        stop(run, problem)
    elif search.failed:
        stop(run, _with_failure(problem, search.failed))
    elif run.trees.base.commit == search.on.commit:
        run.setup = SetupProgress(problem=problem, trusted_problem=problem)
    elif run.spec.toolchain.test:
        run.setup = SetupProgress(problem=problem)
    elif problem.failed_key == "test":
        # It only says that there is no command, so nothing of the pull request's has run.
        run.setup = SetupProgress(problem=problem, trusted_problem=problem)
    else:
        stop(run, problem)


def begin_if_red(run: Run) -> bool:
    """A command that fails with no result for any test may have run none. The run can go on with it."""
    on_base = (each.report for each in run.evidence.reports if each.tree == run.trees.base.tree)
    problem = next(filter(None, map(_red_problem, on_base)), None)
    search = problem and _search_for(run, problem)
    if not (problem and search) or search.failed:
        return False
    trusted = problem if run.trees.base.commit == search.on.commit else None
    run.setup = SetupProgress(problem=problem, trusted_problem=trusted, is_optional=True)
    return True


def _red_problem(report: SuiteReport) -> JobError | None:
    if report.cases is not None or not report.exit_code or report.remedy:
        return None
    message = Message("The test command fails on the base, and gives no result for each test.")
    return JobError(cause="setup", message=message, log=report.log, failed_key="test")


def _search_for(run: Run, problem: JobError) -> SetupSearch | None:
    search = run.spec.setup_search
    may_begin = search and search.role and not (run.current or run.setup)
    return search if may_begin and _is_of_detection(run, problem) else None


def _is_of_detection(run: Run, problem: JobError) -> bool:
    return problem.failed_key is not None and getattr(run.spec.config, problem.failed_key) is None


def toolchain_of(run: Run) -> Toolchain:
    """For the search's next job."""
    search, progress = _parts(run)
    toolchain, config = run.spec.toolchain, run.spec.config
    if progress.candidate:
        return with_commands(toolchain, progress.candidate.toolchain)
    if not progress.trusted_problem or config.setup is not None:
        return toolchain
    bare = Toolchain(env=config.env, runtimes=search.runtimes, registries_only=search.installers)
    return with_commands(toolchain, bare).model_copy(update={"linters": [], "services": []})


def tokens_left(run: Run) -> int:
    """No other agent has been at work yet, so all that the run has spent is the search's."""
    return min(budget.tokens_left(run), MAX_TOKENS - run.usage.tokens)


def go_on(run: Run) -> None:
    search, progress = _parts(run)
    dollars = search.dollars - run.usage.cost
    if progress.candidate:
        run.add_job(_checks(run, progress.candidate)[progress.checks_passed])
    elif not progress.trusted_problem:
        run.add_job(_tests_on_trusted_commit(run))
    elif problem := budget.exhausted(run):
        stop(run, problem)
    elif dollars <= 0 or tokens_left(run) <= 0:
        _give_up(run, SPENT)
    else:
        run.add_job(AgentWork(purpose="setup", on=search.on))
        key, job = run.jobs.popitem()
        run.jobs[key] = job.model_copy(update={"dollars": min(dollars, budget.dollars_left(run))})


def _parts(run: Run) -> tuple[SetupSearch, SetupProgress]:
    assert run.spec.setup_search
    assert run.setup
    return run.spec.setup_search, run.setup


def _tests_on_trusted_commit(run: Run) -> SuiteWork:
    return run.suite.first_run.model_copy(update={"on": _parts(run)[0].on})


def _checks(run: Run, candidate: Candidate) -> list[SuiteWork | CommandWork]:
    tests = _tests_on_trusted_commit(run)
    return [
        tests,
        CommandWork(purpose="setup", on=tests.on, commands=candidate.rerun),
        *(tests.model_copy(update={"on": each}) for each in candidate.spoilt.values()),
    ]


def job_done(run: Run, outcome: Outcome) -> None:
    progress = _parts(run)[1]
    if progress.candidate:
        _checked(run, progress.candidate, outcome)
    elif progress.trusted_problem:
        _answered(run, outcome)
    else:
        _tried_on_trusted_commit(run, outcome)


def _tried_on_trusted_commit(run: Run, outcome: Outcome) -> None:
    progress = _parts(run)[1]
    problem = load_problem(outcome) or _red_problem(outcome) if isinstance(outcome, SuiteReport) else outcome
    if not isinstance(problem, JobError):
        # The commands are sound, and the pull request has broken them.
        _leave(run, progress.problem)
    elif _is_of_detection(run, problem):
        progress.trusted_problem = problem
    else:
        stop(run, problem)


def _answered(run: Run, outcome: Outcome) -> None:
    progress = _parts(run)[1]
    answer = Answered(problem=outcome) if isinstance(outcome, JobError) else outcome
    assert isinstance(answer, Answered)
    if problem := answer.problem:
        # Only the agent's own limits end the search. An outage says nothing of the repository.
        is_limit = problem.cause in ("cost", "tokens", "calls", "time") and not budget.exhausted(run)
        if is_limit and (answer.usage.calls or answer.usage.unpriced):
            _give_up(run, SPENT)
        else:
            stop(run, problem)
        return
    blocks = [part.code for part in parts(answer.artifact) if part.code]
    run.retrying, progress.commands = None, "".join(blocks[-1:])[:MAX_COMMANDS]
    if answer.candidate:
        progress.candidate, progress.checks_passed = answer.candidate, 0
    elif answer.refusal:
        _reject(run, Message("Its commands could not be used."), answer.refusal)
    else:
        words = " ".join(answer.artifact.split())[:MAX_EXPLANATION]
        _give_up(run, Message('It proposed no commands, and said "{words}".', words.rstrip(".")))


def _checked(run: Run, candidate: Candidate, outcome: Outcome) -> None:
    progress, checks = _parts(run)[1], _checks(run, candidate)
    work = checks[progress.checks_passed]
    if isinstance(outcome, JobError) and not _is_commands_fault(outcome):
        stop(run, outcome)
        return
    spoilt = next((name for name, each in candidate.spoilt.items() if each == work.on), None)
    if isinstance(outcome, Ran):
        objection = _against_rerun(candidate, outcome)
    elif spoilt and progress.tests:
        objection = _against_spoilt(spoilt, outcome, progress.tests.report)
    elif isinstance(outcome, SuiteReport):
        objection = _against_results(outcome)
        progress.tests = StoredReport.of(_tests_on_trusted_commit(run), outcome)
    else:
        assert isinstance(outcome, JobError)
        objection = Message("Its commands failed."), f"{outcome.message}\n\n{outcome.log}"
    if objection:
        _reject(run, *objection)
        return
    progress.checks_passed += 1
    if progress.tests and progress.checks_passed == len(checks):
        # The detected commands' results are void, and the first check's spare the base a second run.
        run.evidence = Evidence(reports=[progress.tests])
        run.spec = _adopting(run.spec, candidate.toolchain)
        progress.result = SetupResult(run=run.id, toolchain=candidate.toolchain)
        progress.candidate, progress.tests, progress.is_over = None, None, True


def _is_commands_fault(problem: JobError) -> bool:
    is_outside = problem.retry_after or problem.is_beyond_commands
    return problem.cause in ("setup", "time", "disk") and not is_outside


# Why the commands are not accepted, and the output that shows it.
_Objection = tuple[str, str] | None


def _against_results(report: SuiteReport) -> _Objection:
    if report.cases is None:
        return Message("Its test command gave no result for each test."), report.log
    if not passing(report):
        problem = load_problem(report)
        return Message("No test passed with its commands."), problem.log if problem else report.log
    return None


def _against_rerun(candidate: Candidate, ran: Ran) -> _Objection:
    assert candidate.toolchain.chosen_by
    setup, changed = ran.reports[: len(candidate.toolchain.chosen_by.setup or [])], ran.reports[-1]
    if failed := next((report for report in setup if report.exit_code), None):
        return Message("Its setup failed when it ran a second time."), f"$ {failed.command}\n{failed.log}"
    if changed.exit_code:
        return Message("Its commands changed tracked files."), changed.log
    return None


def _against_spoilt(spoilt: str, outcome: Outcome, sound: SuiteReport) -> _Objection:
    if not isinstance(outcome, SuiteReport) or len(passing(outcome)) < len(passing(sound)):
        return None
    if spoilt == "tests":
        return Message("As many tests passed when the project's tests were made to fail."), outcome.log
    return Message("As many tests passed with the project's source files emptied."), outcome.log


def _reject(run: Run, why: str, log: str) -> None:
    progress = _parts(run)[1]
    progress.candidate = progress.tests = None
    progress.rejections.append(Rejection(commands=progress.commands, why=why, log=log))
    if len(progress.rejections) >= MAX_ATTEMPTS:
        _give_up(run, why)


def _give_up(run: Run, why: str) -> None:
    progress = _parts(run)[1]
    # Earlier commands stay, since the code may be broken only here or for now.
    toolchain = run.spec.toolchain
    result = SetupResult(run=run.id, toolchain=toolchain if toolchain.chosen_by else None, failure=why)
    # A fork gets no private package, so its failure says nothing of other runs.
    is_kept = run.spec.subject.kind != "fork"
    problem = _with_failure(progress.problem, result, is_kept=is_kept)
    if progress.is_optional:
        run.spec = run.spec.model_copy(update={"warnings": [problem.message, *run.spec.warnings]})
    _leave(run, problem)
    progress.result = result if is_kept else None


def _leave(run: Run, problem: JobError) -> None:
    progress = _parts(run)[1]
    progress.is_over = True
    if not progress.is_optional:
        stop(run, problem)


def _with_failure(problem: JobError, failed: SetupResult, *, is_kept: bool = True) -> JobError:
    message = joined(
        problem.message,
        Message("An agent could not work the commands out either, in the run {run}.", failed.run),
        failed.failure,
        NOT_AGAIN if is_kept else "",
    )
    return JobError(cause="setup", message=message, log=problem.log)
