"""Makes a stored review's finding the task of a new run."""

from dataclasses import dataclass, replace

from flowkeeper.engine.check_results import Finding
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import Passage
from flowkeeper.runs.start import RunRequest
from flowkeeper.text.markdown import fenced
from flowkeeper.text.visible import visible_text

DEFAULT_TASK = "Fix the review's finding, and nothing else."


@dataclass(frozen=True)
class ReviewFinding:
    review: Run
    finding: Finding


def with_finding(request: RunRequest, found: ReviewFinding) -> RunRequest:
    """An agent wrote it, so it is trusted only when all that the review read was."""
    finding, spec = found.finding, found.review.spec
    test = finding.test if finding.result and finding.result.fails else None
    text = visible_text(f"`{finding.path}:{finding.first}`: {finding.text}")
    if test:
        text += f"\n\nThis test, `{test.path}`, failed on the reviewed commit:\n\n{fenced(test.code)}"
    passage = Passage(source="finding", author=spec.starter, text=text, trusted=not spec.has_outside_text)
    return replace(request, task=[*request.task, passage], finding_test=test)
