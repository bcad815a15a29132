"""The scripted model's part: good work whatever has been interrupted, and a log of what it was paid for."""

import itertools
import re
from dataclasses import dataclass

from flowkeeper.playground.model import Failure, Reply, call
from tests.chaos.faults import Fault
from tests.support import shop, subtasks

SUBTASKS = ["a", "b", "c"]
REVISION = "Look at rounding too."
ENDLESS = "Take as long as you like."
FINDING = "- **Blocking** `shop.py:2`: The last price is left out.\n\nVERDICT: FAIL"
WORDS = shop.GOOD_WORDS | {"split": subtasks.plan_of(SUBTASKS), "review": FINDING, "audit": FINDING}


@dataclass(frozen=True)
class Bill:
    stage: str
    subtask: str
    is_revised: bool
    # What the last words of a stage carry, so that they can be known again.
    stamp: str | None
    # The earlier answers that GitHub showed when this was asked for.
    published: frozenset[str]

    @property
    def work(self):
        return self.stage, self.subtask, self.is_revised


class Agents:
    def __init__(self, weather, stories):
        self._weather, self._stories, self._stamps = weather, stories, itertools.count(1)
        self._draw = weather.deck([500, 529, 429], blanks=21)

    def __call__(self, request):
        if status := self._draw():
            self._weather.happened.append(Fault.MODEL)
            return Failure(status, retry_after=1)
        story = self._stories[re.search(r"team\d+", request.instructions)[0]]
        subtask = "".join(re.findall(r"(?m)^Subtask: (.*)", request.prompt))
        calls = _calls(request, subtask)
        stamp = None if calls else f"answer-{next(self._stamps)}-"
        published = frozenset(re.findall(r"answer-\d+-", story.everything_shown()))
        story.bills.append(Bill(request.stage, subtask, REVISION in request.prompt, stamp, published))
        if calls:
            return Reply(calls=calls)
        first, *rest = WORDS.get(request.stage, "It is done.").split("\n\n")
        return "\n\n".join([first, stamp, *rest])


def _calls(request, subtask):
    if ENDLESS in request.prompt and request.stage == "reproduce":
        return [call("run", command="sleep 86400")]
    files = {f"{subtask}.txt": f"{subtask}\n"} if subtask else shop.GOOD_WORK.get(request.stage, {})
    writes = [call("write", path=path, content=text) for path, text in files.items()]
    # Something for a kill to leave behind.
    calls = [*writes, call("run", command="setsid sleep 86400 >/dev/null 2>&1 &")] if writes else []
    has_worked = request.results and not any(each.failed for each in request.results[-len(calls) :])
    return [] if has_worked else calls
