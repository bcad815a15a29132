"""`findings`: each finding in a review has a severity, and cites lines that are really there."""

import re

from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.answers.parts import parts
from flowkeeper.engine.answers.verdicts import is_verdict
from flowkeeper.engine.check_failures import CheckFailure, Failed
from flowkeeper.engine.check_results import Finding, Findings, FindingTest, PostedFinding, Severity
from flowkeeper.engine.checks import finding_tests, follow_ups
from flowkeeper.engine.jobs import Located, LocateWork
from flowkeeper.engine.run import Run

MAX_FINDINGS = 50
_SEVERITIES: dict[str, Severity] = {
    **dict.fromkeys(("blocking", "blocker", "critical", "high"), "blocking"),
    **dict.fromkeys(("important", "major", "medium"), "important"),
    **dict.fromkeys(("optional", "minor", "low", "nit"), "optional"),
}
_GAP = r"[ ,:\u2014-]{0,4}"
# In ASCII, since a Turkish dotless i would match too, and then not be found in the table.
_SEVERITY = rf"(?:\*\*|__|\[)((?a:{'|'.join(_SEVERITIES)}))[:.,]?(?:\*\*|__|\])"
_PATH = r"(?:`([^`]{1,400}?)|([^`\s]{1,400}?))"
_LINES = r":L?(\d{1,7})(?:[\u2013-]L?(\d{1,7}))?(?::\d{1,5})?\b`?"
_ITEM = re.compile(rf" ?(?:[-*+]|\d{{1,3}}[.)]) {{1,4}}{_SEVERITY}{_GAP}(?:{_PATH}{_LINES}{_GAP})?(.*)", re.I)
_OTHER_FORM = re.compile(
    rf"[\W\d]{{0,12}}(?:{'|'.join(_SEVERITIES)})[*_]{{0,2}}[]:*_|\u2014].{{0,200}}?\w\.\w{{1,9}}:L?\d"
    rf"|[\W\d]{{0,12}}\S{{1,400}}:L?\d.{{0,20}}?[(\[*](?:{'|'.join(_SEVERITIES)})[])*:]",
    re.I,
)
_TEST = re.compile(r"(?:`{3,}|~{3,})[ \t]*(?:[\w+#]+ +)?test[ :=]+(\S.*)")
_NOTHING = re.compile(r"(none|nothing|n/a|no (findings|issues))( found)?\.?", re.I)


def read(artifact: str) -> tuple[str, list[Finding]]:
    """The rest of the answer, and its findings. An item runs on through indented lines and blocks."""
    rest: list[str] = []
    items: list[tuple[re.Match[str], list[str]]] = []
    into = rest
    for part in parts(artifact):
        if part.code is None and is_verdict(part.raw):
            into = rest
        elif part.code is None and (item := _ITEM.fullmatch(part.raw)):
            into = []
            items.append((item, into))
        else:
            is_outdented = part.code is None and part.raw[:1].strip()
            into = rest if is_outdented else into
            into.append(_out_of_list(part.raw) if into is not rest else part.raw)
    found = (_finding(*item) for item in items)
    return "\n".join(rest).strip(), [each for each in found if each.path or not _NOTHING.fullmatch(each.text)]


def listed(artifact: str) -> tuple[str, list[Finding]]:
    """Like `read`, but raises Failed for too many."""
    summary, found = read(artifact)
    if len(found) > MAX_FINDINGS:
        raise Failed(CheckFailure(name="bad-list", names=["findings"], log=f"Give at most {MAX_FINDINGS}."))
    return summary, found


def unread(summary: str) -> str | None:
    """A line that `read` left over, though it has a severity and a place."""
    prose = (part.raw for part in parts(summary) if part.code is None)
    return next((line for line in prose if _OTHER_FORM.match(line)), None)


def _out_of_list(raw: str) -> str:
    """A block's code loses its fence's indentation, unless it was written without that."""
    first, *more = raw.split("\n")
    margin = first[: len(first) - len(first.lstrip())]
    if all(line.startswith(margin) for line in more[:-1] if line.strip()):
        more = [line.removeprefix(margin) for line in more]
    return "\n".join([first.lstrip(), *more[:-1], *(line.lstrip() for line in more[-1:])])


def _finding(item: re.Match[str], more: list[str]) -> Finding:
    severity, quoted_path, bare_path, first, last, text = item.groups()
    lines = sorted((int(first or 0), int(last or first or 0)))
    test, more = _test_in(more)
    return Finding(
        severity=_SEVERITIES[severity.lower()],
        text="\n".join([text, *more]).strip(),
        test=test,
        path=(quoted_path or bare_path or "").removeprefix("./"),
        first=lines[0],
        last=lines[1],
    )


def _test_in(more: list[str]) -> tuple[FindingTest | None, list[str]]:
    """The first block that opens with `test PATH`, and the rest."""
    for index, raw in enumerate(more):
        if (opening := _TEST.match(raw)) and (code := next(parts(raw)).code):
            test = FindingTest(path=opening[1].strip().removeprefix("./"), code=code.strip("\n"))
            return test, [*more[:index], *more[index + 1 :]]
    return None, more


def locate(run: Run, stage: Stage) -> None:
    state = run.stages[stage.id]
    summary, found = listed(state.artifact)
    kept = _with_places(run, found)
    astray = [f"{each.path}:{each.first}" for each in kept if each.path and not each.located]
    if astray and not state.missed:
        # After one more try they are shown all the same, though not on a line.
        raise Failed(CheckFailure(name="lines-astray", names=astray))
    still_open = []
    if earlier := run.spec.earlier_review:
        kept, run.check_results.follow_up = follow_ups.sort_out(run, earlier, summary, kept)
        summary, still_open = follow_ups.without_claims(summary), run.check_results.follow_up.still_open
        was_for_finding = any(each.severity == "blocking" for each in found)
        if was_for_finding and state.shortfall and state.shortfall.name == "verdict":
            # That finding may have been left out. Any that stands fails the stage below.
            state.shortfall = None
    kept = finding_tests.with_results(run, kept)
    audited = run.stages.get(stage.second_opinion or "")
    proposed = len(read(audited.artifact)[1]) if audited else None
    run.check_results.findings = Findings(stage=stage.id, summary=summary, kept=kept, proposed=proposed)
    standing: list[Finding | PostedFinding] = [*kept, *still_open]
    if blocking := [each for each in standing if each.severity == "blocking"]:
        places = [f"{each.path}:{each.first}" for each in blocking if each.path]
        raise Failed(CheckFailure(name="blocking-findings", names=places, log=state.artifact))


def _with_places(run: Run, found: list[Finding]) -> list[Finding]:
    paths = sorted({each.path for each in found if each.path})
    if not paths:
        return found
    base, work = run.trees.base, run.trees.work
    asked = LocateWork(on=work, since=base if base.tree != work.tree else None, paths=paths)
    ranges = run.evidence.answer(asked, Located).ranges
    return [
        each.model_copy(update={"located": True})
        if any(start <= each.first and each.last <= end for start, end in ranges.get(each.path, []))
        else each
        for each in found
    ]
