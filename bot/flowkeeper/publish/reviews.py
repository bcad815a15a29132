"""A stage's findings as one pull-request review."""

from typing import Literal

from pydantic import BaseModel

from flowkeeper.engine.check_results import Finding
from flowkeeper.engine.checks.follow_ups import finding_id, head_of
from flowkeeper.engine.notices import Notice
from flowkeeper.publish import review_threads, suggestions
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


def forms_of_review(view: View, notice: Notice) -> list[ReviewToPost]:
    """Best first. With none, what was reviewed is on no pull request, and a comment has to do."""
    run, subject = view.run, view.run.spec.subject
    is_on_pull = run.branch.pull or subject.kind in ("pull", "fork")
    if notice.private or not is_on_pull or run.branch.tree != run.trees.work.tree:
        return []
    fullest = review_for(view, notice, inline=run.trees.base.tree != run.trees.work.tree)
    return [fullest, review_for(view, notice, inline=False)] if fullest.comments else [fullest]


def review_for(view: View, notice: Notice, *, inline: bool) -> ReviewToPost:
    """Without `inline`, every finding is in the body."""
    findings = view.run.check_results.findings
    kept = enumerate(findings.kept if findings and inline else [])
    on_lines = {finding_id(view.run, index): each for index, each in kept if each.located}
    return ReviewToPost(
        commit_id=head_of(view.run),
        body=suggestions.as_plain_code(view.render("notices", "review", notice, list(on_lines.values()))),
        comments=[_inline(view, *each) for each in on_lines.items()],
    )


def _inline(view: View, name: str, finding: Finding) -> InlineComment:
    body = suggestions.kept_if_exact(view.render("promises", "inline", finding), finding.text)
    spans = finding.first < finding.last
    return InlineComment(
        path=finding.path,
        line=finding.last,
        start_line=finding.first if spans else None,
        start_side="RIGHT" if spans else None,
        body=review_threads.marked(name, body),
    )
