"""Issues, comments, labels and reactions."""

from __future__ import annotations

import zlib
from typing import TYPE_CHECKING
from urllib.parse import quote

from flowkeeper.playground.github.payloads.accounts import Json, app_json, identity, timestamp, user_json

if TYPE_CHECKING:
    from flowkeeper.playground.github.issues import Comment, Issue, Post, Reaction
    from flowkeeper.playground.github.repos import Repo
    from flowkeeper.playground.github.site import Site

REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes")


def post_json(post: Post, kind: str) -> Json:
    usual = "COLLABORATOR" if post.author in post.repo.roles else "NONE"
    return {
        **identity(kind, post.id),
        "user": None if post.user.deleted else user_json(post.site, post.user),
        "author_association": post.repo.associations.get(post.author, usual),
    }


def editable_json(post: Post, kind: str, url: str) -> Json:
    contents = [reaction.content for reaction in post.reactions]
    return {
        **post_json(post, kind),
        "url": url,
        "created_at": timestamp(post.created_at),
        "updated_at": timestamp(post.updated_at),
        "reactions": {
            **{content: contents.count(content) for content in REACTIONS},
            "url": f"{url}/reactions",
            "total_count": len(contents),
        },
    }


def issue_url(issue: Issue) -> str:
    return f"{issue.repo.api_url}/issues/{issue.number}"


def thread_json(issue: Issue) -> Json:
    """What issues and pull requests have in common."""
    return {
        **dict.fromkeys(("assignee", "milestone", "active_lock_reason")),
        "number": issue.number,
        "title": issue.title,
        "body": issue.body,
        "state": issue.state,
        "locked": False,
        "assignees": [],
        "labels": [label_json(issue.repo, name) for name in issue.labels],
        "html_url": issue.html_url,
        "comments_url": f"{issue_url(issue)}/comments",
        "created_at": timestamp(issue.created_at),
        "updated_at": timestamp(issue.updated_at),
        "closed_at": timestamp(issue.closed_at),
    }


def issue_json(issue: Issue) -> Json:
    url = issue_url(issue)
    fields = {
        **editable_json(issue, "I", url),
        **thread_json(issue),
        "comments": len(issue.comments),
        "closed_by": None,
        "repository_url": issue.repo.api_url,
        "events_url": f"{url}/events",
        "labels_url": f"{url}/labels{{/name}}",
    }
    if issue.is_pull:
        fields["pull_request"] = pull_links_json(issue)
    return fields


def pull_links_json(pull: Issue) -> Json:
    return {
        "url": f"{pull.repo.api_url}/pulls/{pull.number}",
        "html_url": pull.html_url,
        "diff_url": f"{pull.html_url}.diff",
        "patch_url": f"{pull.html_url}.patch",
    }


def comment_json(comment: Comment) -> Json:
    app = next((app for app in comment.site.apps if app.login == comment.author), None)
    return {
        **editable_json(comment, "IC", f"{comment.repo.api_url}/issues/comments/{comment.id}"),
        "body": comment.body,
        "html_url": comment.html_url,
        "issue_url": issue_url(comment.issue),
        "performed_via_github_app": app_json(app) if app else None,
    }


def label_json(repo: Repo, name: str) -> Json:
    return {
        **identity("LA", zlib.crc32(name.lower().encode())),
        "name": name,
        "url": f"{repo.api_url}/labels/{quote(name)}",
        "description": "",
        "color": "ededed",
        "default": False,
        "archived_at": None,
        "archived_by": None,
    }


def reaction_json(site: Site, reaction: Reaction) -> Json:
    return {
        **identity("RE", reaction.id),
        "user": user_json(site, reaction.user),
        "content": reaction.content,
        "created_at": timestamp(reaction.created_at),
    }
