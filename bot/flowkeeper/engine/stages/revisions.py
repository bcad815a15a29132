"""Finds the stages that a request for changes to finished work concerns, and runs only those."""

import re

from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.check_failures import CheckFailure
from flowkeeper.engine.run import Note, Run
from flowkeeper.engine.stages.fault_routing import author_of_tests, named_in
from flowkeeper.engine.stages.routing import fresh_loops, go_back, send_back

_SENTENCE_END = re.compile(r"[.!?;]\s|\n")
_TESTS = re.compile(r"\b(tests?|evals?|pins?|benchmarks?|assert\w*)\b", re.I)
_MESSAGE = re.compile(r"\bcommit('s)? (message|subject)", re.I)
_DESCRIPTION = re.compile(
    r"\b(pull request|PR)('s)? (title|description|body)"
    r"|\b(title|description) of (the|this) (pull request|PR)\b"
    r"|\b(reword|rewrite|shorten) the (title|description)\W*$",
    re.I,
)
# These read a whole answer, so one can't be added to another.
_READ_WHOLE = ("findings", "rubric", "rerun", "subtasks")
# After these the last answer has to go: its change was not kept, or it is itself at fault.
_VOID_ANSWER = (
    "refused", "collided", "empty-artifact", "no-verdict", "criteria", "cannot-fail",
    "new-tests-no-benchmark", "new-tests-benchmark-fails",
)  # fmt: skip


def begin(run: Run) -> None:
    requests = [note for note in run.notes if note.open_request and not note.read_by_writer]
    for note in requests:
        note.stages = sorted({stage.id for stage in _concerned(run, note)})
        # A checkout has no pull request, so its title and description are the commit's.
        is_in_commit = run.spec.mode == "local" and _DESCRIPTION.search(note.text)
        run.branch.reword |= bool(is_in_commit or _MESSAGE.search(note.text))
    asked = {name for note in requests for name in note.stages}
    fresh_loops(run)
    _revise(run, [stage for stage in run.plan.stages if stage.id in asked])


def for_critic(run: Run, request: CheckFailure) -> None:
    """A report speaks of the tests whatever it asks for, so only the files that it names count."""
    if not run.plan.hands_over(run.stage):
        go_back(run, run.stage, request)
        return
    asked = [*_owners_of_named(run, request.log), *_code_stages(run)]
    stages = [stage for stage in run.plan.stages if stage in asked]
    for stage in filter(None, (*stages, run.plan.shipper)):
        run.stages[stage.id].next_feedback = request
    _revise(run, stages)


def _revise(run: Run, stages: list[Stage]) -> None:
    for stage in run.plan.stages:
        keep_report(run, stage)
    run.passed_over = [stage.id for stage in _code_stages(run) if stage not in stages]
    _run_only(run, stages)


def widen(run: Run) -> bool:
    """The request also concerns the stages that were passed over. Returns whether the run went back."""
    stages, run.passed_over = [run.plan.stage(name) for name in run.passed_over], []
    if stages and run.stage in run.plan.later(stages[0]):
        _run_only(run, stages)
        return True
    for stage in stages:
        run.stages[stage.id].stands_on = None
    return False


def keep_report(run: Run, stage: Stage) -> None:
    """A report of work done is added to. A document, such as a plan or a description, is replaced."""
    plan, state = run.plan, run.stages[stage.id]
    is_document = stage.keep or stage.agent == "shipper"
    reports = (plan.writes(stage) != "none" or plan.verdicts(stage)) and not is_document
    if (
        stage.agent
        and reports
        and not plan.is_audited(stage)
        and not any(s in stage.post for s in _READ_WHOLE)
    ):
        state.earlier = state.artifact


def keep_report_of_kept_work(run: Run) -> None:
    """Before another attempt, whose answer may speak only of the last finding."""
    fault = run.state.feedback
    is_void = fault and (fault.in_answer or fault.name in _VOID_ANSWER)
    # A tester that comes by again with nothing to mend reviews the change afresh.
    builds_on_it = fault or run.plan.writes(run.stage) != "none"
    if run.state.changed and builds_on_it and not is_void:
        keep_report(run, run.stage)


def _run_only(run: Run, stages: list[Stage]) -> None:
    send_back(run, stages[0], keeps_work=True)
    # The description is of the whole change, and may be what an unclear request meant.
    for stage in filter(None, (*stages, run.plan.shipper)):
        run.stages[stage.id].stands_on = None


def _code_stages(run: Run) -> list[Stage]:
    writers = run.plan.writers()
    usual = [each for each in writers if not run.plan.reproduces(each) and not each.run_only_when_jumped_to]
    return usual or writers[:1]


def _concerned(run: Run, note: Note) -> list[Stage]:
    stages = [stage for thread in note.threads for stage in _owners(run, thread.path)]
    for sentence in filter(str.strip, _SENTENCE_END.split(note.text)):
        stages += _concerned_by(run, sentence)
    return stages or _code_stages(run)


def _concerned_by(run: Run, sentence: str) -> list[Stage]:
    stages = _owners_of_named(run, sentence)
    if run.plan.shipper and (_MESSAGE.search(sentence) or _DESCRIPTION.search(sentence)):
        return [*stages, run.plan.shipper]
    if not stages and _TESTS.search(sentence) and (author := author_of_tests(run)):
        return [author, *_code_stages(run)]
    return stages or _code_stages(run)


def _owners_of_named(run: Run, text: str) -> list[Stage]:
    paths = named_in(text, sorted({path for state in run.stages.values() for path in state.changed}))
    return [stage for path in paths for stage in _owners(run, path)]


def _owners(run: Run, path: str) -> list[Stage]:
    """No other stage may change the protected tests, or the tester's."""
    plan = run.plan
    changers = [stage for stage in plan.stages if path in run.stages[stage.id].changed]
    only = [each for each in changers if plan.adds_doubts(each) and path in run.doubts]
    able = [each for each in changers if plan.reproduces(each) or each in _code_stages(run)]
    return only or able or _code_stages(run)
