"""The scripted model's answer to a question. The lines that it cites are those that it has just found."""

import re

from flowkeeper.playground.model import Reply, Request, call
from flowkeeper.playground.sample.stages import SOURCE

ONE_ANSWER = "_This model is a script. Whatever you ask, it explains how billing dates are worked out._"
DRIFTING = (
    "In `_schedule`, at `{schedule}`. It adds a month to the date before (`{step}`), and `add_months`"
    " shortens a day that the month lacks (`renewals/months.py:11`). So after February the 31st is lost for"
    " good. Counting from the day of purchase would mend that."
)
ANCHORED = (
    "In `_schedule`, at `{schedule}`. It counts each date from the day of purchase (`{step}`), so a short"
    " month moves only its own date."
)
FIX = "COMMAND: /flow bugfix Count each billing day from the day of purchase."


def answer(request: Request) -> Reply:
    if not request.results:
        return Reply(calls=[call("run", command=f"grep -n -e 'def _schedule' -e 'add_months(' {SOURCE}")])
    found = request.results[0].text
    lines = re.findall(r"(?m)^(\d+):", found)
    if len(lines) < 2:
        return Reply(f"`{SOURCE}` has changed too much for me to explain.\n\n{ONE_ANSWER}")
    drifts = "add_months(day," in found
    words = (DRIFTING if drifts else ANCHORED).format(
        schedule=f"{SOURCE}:{lines[0]}-{lines[-1]}", step=f"{SOURCE}:{lines[-1]}"
    )
    offer = [FIX] if drifts and "  - `bugfix`:" in request.prompt else []
    return Reply("\n\n".join([words, ONE_ANSWER, *offer]))
