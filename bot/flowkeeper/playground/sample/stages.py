"""What the scripted model does in the checkout at each stage."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass

from flowkeeper.playground.model import Call, Request, call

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
QUARTERLY_TEST = """\
    def test_a_quarterly_plan_returns_to_the_starting_day(self):
        dates = Subscription(date(2024, 11, 30), months=3).billing_dates(3)
        self.assertEqual(dates[1:], [date(2025, 2, 28), date(2025, 5, 30)])

"""
SCHEDULE = "    def _schedule(self) -> Iterator[date]:\n"
DOCSTRING = (
    '        """Each date is on the starting day, or on the last day of a month that is too short."""\n'
)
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
SHOW_BASE = call("run", command=f"git show $FLOW_BASE:{SOURCE}")

# The tool calls of each turn before the report.
Turns = list[list[Call]]


@dataclass(frozen=True)
class Part:
    work: Callable[[Request], Turns]
    # Files in `artifacts`: the report, and what is added to it when changes are requested.
    artifact: str
    revision: str = ""
    # That revision in a few words, for a reply to a review comment.
    change: str = ""
    # It answers the review comments on paths that start with this.
    folder: str = ""
    is_plan: bool = False
    # Its last command's exit status is its verdict.
    judges: bool = False

    @property
    def needs_bug(self) -> bool:
        return bool(self.change)


def owes_replies(request: Request) -> bool:
    return "`REPLY <number>" in request.prompt


def is_revising(request: Request) -> bool:
    """A review can also arrive before a stage's first attempt."""
    return owes_replies(request) or (request.attempt > 1 and " requests changes:" in request.prompt)


def is_fixed_on_base(request: Request) -> bool:
    """By the result of SHOW_BASE, which comes first."""
    return bool(request.results) and _first_line(ANCHORED) in request.results[0].text


def place_of_fix(request: Request) -> str:
    """As a finding cites it, if the change under review holds the fix."""
    output = "\n".join(result.text for result in request.results)
    line = re.search(r"^(\d+): +for elapsed in", output, re.M)
    return f" `{SOURCE}:{line[1]}`" if line and f"+{_first_line(ANCHORED)}" in output else ""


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
    revision = _edit(request, TESTS, NEXT_TEST, QUARTERLY_TEST, after=NEXT_TEST) * is_revising(request)
    return [[call("read", path=TESTS)], *_add_tests(request), *revision, [call("run", command=summary)]]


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


def _find(request: Request) -> Turns:
    return [[call("run", command=f"grep -n 'for elapsed' {SOURCE} || true")], *_review(request)]


def _ship(request: Request) -> Turns:
    return [
        [
            call("run", command="git diff $FLOW_BASE"),
            call("run", command="git log -15 --format=%s $FLOW_BASE"),
            call("read", path=".github/pull_request_template.md"),
        ]
    ]


def _read_source(request: Request) -> Turns:
    return [[call("read", path=SOURCE)]]


_PLAN_CHANGE, _CODE_CHANGE = "the plan now covers quarterly plans", "`_schedule` now has a docstring"
_FIX = Part(_fix, "fix", "fix-revised", _CODE_CHANGE, "renewals/")
_REVIEW = Part(_review, "review", "review-revised", judges=True)
STAGES = {
    "think": Part(_think, "think", "plan-revised", _PLAN_CHANGE, is_plan=True),
    "analyze": Part(_analyze, "analyze", "plan-revised", _PLAN_CHANGE, is_plan=True),
    "reproduce": Part(
        _reproduce, "reproduce", "reproduce-revised", "a quarterly plan now has a test", "tests/"
    ),
    "fix": _FIX,
    "debug": _FIX,
    "code": Part(_code, "code", "fix-revised", _CODE_CHANGE),
    "verify": _REVIEW,
    "test": _REVIEW,
    "review": _REVIEW,
    "audit": Part(_find, "findings", judges=True),
    "rubric": Part(_read_source, "rubric"),
    "ship": Part(_ship, "ship"),
    "critic": Part(_read_source, "critic"),
}
NO_PART = Part(lambda request: [], "no-part")


def _add_tests(request: Request) -> Turns:
    return _edit(request, TESTS, NEXT_TEST, NEW_TESTS, after=NEXT_TEST)


def _anchor_schedule(request: Request) -> Turns:
    revision = _edit(request, SOURCE, SCHEDULE, DOCSTRING, before=SCHEDULE) * is_revising(request)
    return [*_edit(request, SOURCE, DRIFTING, ANCHORED), *revision]


def _edit(request: Request, path: str, old: str, new: str, before: str = "", after: str = "") -> Turns:
    """A later attempt may find an earlier one's change in place."""
    is_made = any(result.tool == "read" and _first_line(new) in result.text for result in request.results)
    return [] if is_made else [[call("edit", path=path, old=old, new=before + new + after)]]


def _first_line(text: str) -> str:
    return text.partition("\n")[0]


def _python(program: str) -> Call:
    return call("run", command=f"python3 -c {shlex.quote(program)}")
