"""Pull requests, reviews and review comments."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flowkeeper.playground.github.payloads.accounts import Json, timestamp, user_json
from flowkeeper.playground.github.payloads.issues import (
    editable_json,
    issue_url,
    post_json,
    pull_links_json,
    thread_json,
)
from flowkeeper.playground.github.payloads.repos import repo_json

if TYPE_CHECKING:
    from flowkeeper.playground.github.pulls import Pull
    from flowkeeper.playground.github.repos import Repo
    from flowkeeper.playground.github.reviews import Review, ReviewComment


def _links(**urls: str) -> Json:
    return {name: {"href": url} for name, url in urls.items()}


def _side_json(repo: Repo, branch: str, sha: str) -> Json:
    return {
        "label": f"{repo.owner.login}:{branch}",
        "ref": branch,
        "sha": sha,
        "user": user_json(repo.site, repo.owner),
        "repo": None if repo.deleted else repo_json(repo),
    }


def pull_summary_json(pull: Pull) -> Json:
    """The shorter form, used in lists and review events: no `merged`, and no counts."""
    site, repo, url = pull.site, pull.repo, pull_links_json(pull)["url"]
    related = {
        "issue": issue_url(pull),
        "comments": f"{issue_url(pull)}/comments",
        "commits": f"{url}/commits",
        "review_comments": f"{url}/comments",
        "review_comment": f"{repo.api_url}/pulls/comments{{/number}}",
        "statuses": f"{repo.api_url}/statuses/{pull.head}",
    }
    return {
        **post_json(pull, "PR"),
        **thread_json(pull),
        **pull_links_json(pull),
        **{f"{name}_url": link for name, link in related.items()},
        "_links": _links(self=url, html=pull.html_url, **related),
        # Unlike a comment's, a pull request's author is never null.
        "user": user_json(site, site.user("ghost") if pull.user.deleted else pull.user),
        "head": _side_json(pull.head_repo, pull.branch, pull.head),
        "base": _side_json(repo, pull.base, pull.base_sha),
        "draft": pull.draft,
        "auto_merge": None,
        "merge_commit_sha": pull.merge_commit,
        "merged_at": timestamp(pull.closed_at) if pull.merged else None,
        "requested_reviewers": [user_json(site, site.user(login)) for login in pull.requested_reviewers],
        "requested_teams": [],
    }


def pull_json(pull: Pull) -> Json:
    return {
        **pull_summary_json(pull),
        "merged": pull.merged,
        "merged_by": user_json(pull.site, pull.merged_by) if pull.merged_by else None,
        "mergeable": None,
        "mergeable_state": "unknown",
        "maintainer_can_modify": False,
        "comments": len(pull.comments),
        "review_comments": len(pull.review_comments),
        "commits": len(pull.commits),
        "changed_files": len(pull.files),
        "additions": sum(file.count("added") for file in pull.files),
        "deletions": sum(file.count("removed") for file in pull.files),
    }


def review_json(review: Review) -> Json:
    pull_url = pull_links_json(review.pull)["url"]
    html_url = f"{review.pull.html_url}#pullrequestreview-{review.id}"
    return {
        **post_json(review, "PRR"),
        "body": review.body,
        "state": review.state,
        "commit_id": review.commit,
        "submitted_at": timestamp(review.created_at),
        "html_url": html_url,
        "pull_request_url": pull_url,
        "_links": _links(html=html_url, pull_request=pull_url),
    }


def positioned_comment_json(comment: ReviewComment) -> Json:
    """The form in a review's own list of comments, where GitHub promises no line numbers."""
    pull = comment.review.pull
    pull_url = pull_links_json(pull)["url"]
    url = f"{comment.repo.api_url}/pulls/comments/{comment.id}"
    html_url = f"{pull.html_url}#discussion_r{comment.id}"
    return {
        **editable_json(comment, "PRRC", url),
        **dict.fromkeys(("position", "original_position"), comment.position),
        **dict.fromkeys(("commit_id", "original_commit_id"), comment.commit),
        **({"in_reply_to_id": comment.in_reply_to.id} if comment.in_reply_to else {}),
        "pull_request_review_id": comment.review.id,
        "body": comment.body,
        "path": comment.path,
        "diff_hunk": comment.diff_hunk,
        "html_url": html_url,
        "pull_request_url": pull_url,
        "_links": _links(self=url, html=html_url, pull_request=pull_url),
    }


def review_comment_json(comment: ReviewComment) -> Json:
    return {
        **positioned_comment_json(comment),
        **dict.fromkeys(("line", "original_line"), comment.line),
        **dict.fromkeys(("start_line", "original_start_line"), comment.start_line),
        "start_side": "RIGHT" if comment.start_line else None,
        "side": "RIGHT",
        "subject_type": "line",
    }
