"""A stage's findings as one pull-request review."""

from typing import Literal

from pydantic import BaseModel

from flowkeeper.engine.notices import Notice
from flowkeeper.engine.shown import Finding
from flowkeeper.publish.view import View


class InlineComment(BaseModel):
    path: str
    line: int
    side: Literal["RIGHT"] = "RIGHT"
    start_line: int | None = None
    start_side: Literal["RIGHT"] | None = None
    body: str


class ReviewToPost(BaseModel):
    commit_id: str
    # The verdict is in the body: the bot never approves, and never blocks a merge.
    event: Literal["COMMENT"] = "COMMENT"
    body: str
    comments: list[InlineComment]


def review_for(view: View, notice: Notice, *, inline: bool) -> ReviewToPost:
    """Without `inline`, every finding is in the body."""
    findings = view.run.shown.findings
    on_lines = [each for each in findings.kept if each.located] if findings and inline else []
    return ReviewToPost(
        commit_id=view.run.charter.base.commit,
        body=view.render("notices", "review", notice, on_lines),
        comments=[_inline(view, each) for each in on_lines],
    )


def _inline(view: View, finding: Finding) -> InlineComment:
    spans = finding.first < finding.last
    return InlineComment(
        path=finding.path,
        line=finding.last,
        start_line=finding.first if spans else None,
        start_side="RIGHT" if spans else None,
        body=view.render("promises", "inline", finding),
    )
