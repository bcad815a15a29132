"""Everything of a playground repository that a stranger could read."""


def public_text(repo):
    """All that Apps have ever sent it, but for unpublished advisories, and every object in its git."""
    prefix = f"/repos/{repo.full_name}/"
    calls = (call for call in repo.site.traffic.calls if call.path.startswith(prefix))
    sent = [f"{call.path} {call.body}" for call in calls if "/security-advisories" not in call.path]
    readable = [
        each.summary + each.description for each in repo.advisories if each.is_readable_by("stranger")
    ]
    return "\n".join(
        [*sent, *readable, *repo.branches, repo.git.text("cat-file", "--batch-all-objects", "--batch")]
    )
