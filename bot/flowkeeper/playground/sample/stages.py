"""What the scripted model does at each stage. Its words are fixed; the output that it quotes is real."""

import shlex
from collections.abc import Callable
from pathlib import Path
from string import Template

from flowkeeper.playground.model import Call, Failure, Reply, Request, call

SOURCE = "renewals/subscription.py"
TESTS = "tests/test_subscription.py"

DRIFTING = """\
        day = self.started
        while True:
            yield day
            day = add_months(day, self.months)
"""
ANCHORED = """\
        # Count from the start: a date that a short month clamped has lost the billing day.
        for elapsed in itertools.count(step=self.months):
            yield add_months(self.started, elapsed)
"""
NEXT_TEST = "    def test_the_next_billing_date_is_never_today(self):\n"
NEW_TESTS = """\
    def test_returns_to_the_starting_day_after_a_short_month(self):
        dates = Subscription(date(2025, 1, 31)).billing_dates(4)
        self.assertEqual(dates[2:], [date(2025, 3, 31), date(2025, 4, 30)])

    def test_a_yearly_plan_returns_to_the_leap_day(self):
        subscription = Subscription(date(2024, 2, 29), months=12)
        self.assertEqual(subscription.next_billing_date(date(2027, 3, 1)), date(2028, 2, 29))

"""
SHOW_MONTHLY = """\
from datetime import date
from renewals import Subscription
print(*Subscription(date(2025, 1, 31)).billing_dates(4))
"""
SHOW_YEARLY = "print(Subscription(date(2024, 2, 29), months=12).next_billing_date(date(2027, 3, 1)))\n"
SWEEP = """\
from calendar import monthrange
from datetime import date, timedelta
from renewals import Subscription
plans = [Subscription(date(2024, 1, 1) + timedelta(n), months) for n in range(366) for months in (1, 3, 12)]
dates = [(plan.started.day, day) for plan in plans for day in plan.billing_dates(24)]
wrong = sum(day.day != min(wanted, monthrange(day.year, day.month)[1]) for wanted, day in dates)
print(len(dates), "dates checked,", wrong, "on the wrong day")
raise SystemExit(wrong > 0)
"""
CANNOT_ADAPT = (
    "_This model is a script. It can't act on feedback or notes in free text, so its work is the same as"
    " it would have been without them. A real model would take them into account._"
)
FLOWS = ("bugfix", "task", "quality", "cheap", "fast", "fix-ci", "check", "prove")
NO_PART = (
    "The demo's script has no part for the stage `{stage}`. It plays the flows {flows}."
    " For the others, start `flowkeeper demo --model PROVIDER:NAME`."
)

# The tool calls of each turn before the report.
Turns = list[list[Call]]


def script(request: Request) -> Reply | Failure:
    # A critic is asked under the name of the stage that it judges.
    name = "critic" if "VERDICT: APPROVE" in request.instructions else request.stage
    if name not in STAGES:
        return Failure(400, NO_PART.format(stage=name, flows=", ".join(FLOWS)))
    work, artifact = STAGES[name]
    turns = work(request)
    if request.turn < len(turns):
        return Reply(calls=turns[request.turn])
    return Reply(_report(artifact, request))


def _think(request: Request) -> Turns:
    return [[call("read", path="README.md"), call("read", path=SOURCE)], [_python(SHOW_MONTHLY)]]


def _analyze(request: Request) -> Turns:
    return [
        [call("search", pattern="add_months")],
        [call("read", path=path) for path in ("renewals/months.py", SOURCE, TESTS)],
        [_python(SHOW_MONTHLY + SHOW_YEARLY)],
    ]


def _reproduce(request: Request) -> Turns:
    summary = f"python3 run_tests.py {TESTS} 2>&1 | grep -E '^(FAIL|ERROR|AssertionError|Ran|OK)'"
    return [[call("read", path=TESTS)], *_add_tests(request), [call("run", command=summary)]]


def _fix(request: Request) -> Turns:
    run_tests = call("run", command="python3 run_tests.py")
    return [[call("read", path=SOURCE), run_tests], *_anchor_schedule(request), [run_tests]]


def _code(request: Request) -> Turns:
    return [
        [call("read", path=SOURCE), call("read", path=TESTS)],
        *_add_tests(request),
        *_anchor_schedule(request),
        [call("run", command="python3 run_tests.py")],
    ]


def _review(request: Request) -> Turns:
    return [[call("run", command="git diff $FLOW_BASE")], [_python(SWEEP)]]


def _ship(request: Request) -> Turns:
    return [
        [
            call("run", command="git diff $FLOW_BASE"),
            call("run", command="git log -15 --format=%s $FLOW_BASE"),
            call("read", path=".github/pull_request_template.md"),
        ]
    ]


def _criticize(request: Request) -> Turns:
    return [[call("read", path=SOURCE)]]


STAGES: dict[str, tuple[Callable[[Request], Turns], str]] = {
    "think": (_think, "think"),
    "analyze": (_analyze, "analyze"),
    "reproduce": (_reproduce, "reproduce"),
    "fix": (_fix, "fix"),
    "debug": (_fix, "fix"),
    "code": (_code, "code"),
    "verify": (_review, "review"),
    "test": (_review, "review"),
    "review": (_review, "review"),
    "ship": (_ship, "ship"),
    "critic": (_criticize, "critic"),
}


def _add_tests(request: Request) -> Turns:
    edit = call("edit", path=TESTS, old=NEXT_TEST, new=NEW_TESTS + NEXT_TEST)
    return [] if _has_read(request, NEW_TESTS) else [[edit]]


def _anchor_schedule(request: Request) -> Turns:
    return [] if _has_read(request, ANCHORED) else [[call("edit", path=SOURCE, old=DRIFTING, new=ANCHORED)]]


def _has_read(request: Request, change: str) -> bool:
    """A later attempt may find an earlier one's change in place."""
    first_line = change.partition("\n")[0]
    return any(result.tool == "read" and first_line in result.text for result in request.results)


def _python(program: str) -> Call:
    return call("run", command=f"python3 -c {shlex.quote(program)}")


def _report(artifact: str, request: Request) -> str:
    output, _, status = request.results[-1].text.rpartition("\n")
    verdict = "VERDICT: APPROVE" if artifact == "critic" else ""
    if artifact == "review":
        passed = status == "[Exit status 0]"
        artifact, verdict = ("review", "VERDICT: PASS") if passed else ("review-failed", "VERDICT: FAIL")
    template = (Path(__file__).with_name("artifacts") / f"{artifact}.md").read_text(encoding="utf-8")
    admission = CANNOT_ADAPT if request.attempt > 1 or request.messages else ""
    return "\n\n".join(
        filter(None, [Template(template).substitute(output=output).strip(), admission, verdict])
    )
