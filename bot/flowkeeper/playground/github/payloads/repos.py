"""Repositories and branches."""

from __future__ import annotations

from typing import TYPE_CHECKING
from urllib.parse import quote

from flowkeeper.playground.github.payloads.accounts import Json, identity, timestamp, user_json

if TYPE_CHECKING:
    from flowkeeper.playground.github.repos import Repo

# The API's description requires all of these, though the playground serves few of them.
LINKS = """
    archive assignees blobs branches collaborators comments commits compare contents contributors deployments
    downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
    languages merges milestones notifications pulls releases stargazers statuses subscribers subscription tags
    teams trees
"""
COUNTS = "forks forks_count size stargazers_count watchers watchers_count"
TURNED_OFF = """
    disabled has_discussions has_downloads has_pages has_projects has_wiki is_template
    web_commit_signoff_required
"""


def repo_summary_json(repo: Repo) -> Json:
    return {**identity("R", repo.id), "name": repo.name, "full_name": repo.full_name, "private": repo.private}


def repo_json(repo: Repo) -> Json:
    open_issues = sum(thread.state == "open" for thread in repo.threads)
    return {
        **repo_summary_json(repo),
        **{f"{name}_url": f"{repo.api_url}/{name}" for name in LINKS.split()},
        **dict.fromkeys(COUNTS.split(), 0),
        **dict.fromkeys(TURNED_OFF.split(), False),
        **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
        **dict.fromkeys(("created_at", "updated_at", "pushed_at"), timestamp(repo.created_at)),
        **dict.fromkeys(("clone_url", "git_url", "ssh_url", "svn_url"), repo.clone_url),
        **dict.fromkeys(("open_issues", "open_issues_count"), open_issues),
        "owner": user_json(repo.site, repo.owner),
        "url": repo.api_url,
        "html_url": repo.html_url,
        "default_branch": repo.default_branch,
        "archived": repo.archived,
        "fork": repo.parent is not None,
        "has_issues": True,
        "allow_forking": True,
        "topics": [],
        "visibility": "private" if repo.private else "public",
    }


def branch_json(repo: Repo, branch: str) -> Json:
    url = f"{repo.api_url}/branches/{quote(branch)}"
    return {
        "name": branch,
        "protected": repo.branch_rules.protects(branch),
        "protection": {"enabled": False},
        "protection_url": f"{url}/protection",
        "_links": {"self": url, "html": repo.html_url},
        "commit": commit_json(repo, repo.branches[branch]),
    }


def commit_json(repo: Repo, sha: str) -> Json:
    [commit] = repo.git.log("-1", sha)
    url = f"{repo.api_url}/commits/{sha}"
    person = {"name": commit.author, "email": commit.email, "date": timestamp(repo.created_at)}
    unsigned = {
        "verified": False,
        "reason": "unsigned",
        **dict.fromkeys(("signature", "payload", "verified_at")),
    }
    return {
        "sha": sha,
        "node_id": f"C_{sha}",
        "url": url,
        "html_url": repo.html_url,
        "comments_url": f"{url}/comments",
        "author": None,
        "committer": None,
        "parents": [
            {"sha": parent, "url": f"{repo.api_url}/commits/{parent}", "html_url": repo.html_url}
            for parent in commit.parents
        ],
        "commit": {
            "url": url,
            "author": person,
            "committer": person,
            "message": commit.message,
            "comment_count": 0,
            "tree": {"sha": commit.tree, "url": f"{repo.api_url}/git/trees/{commit.tree}"},
            "verification": unsigned,
        },
    }
