"""What a 401 or 403 is taken to mean, and what is kept meanwhile."""

import time
from unittest.mock import Mock

import pytest

from flowkeeper.github.app import KEY_REFUSED, TOKEN_REFUSED
from flowkeeper.github.client import Denied, Refused
from flowkeeper.github.denials import Denials
from flowkeeper.handlers.repository_changes import RepositoryChanges
from flowkeeper.publish.replies import KEPT_SECONDS, post_replies
from flowkeeper.store import outbox


@pytest.mark.parametrize(("body", "may_pass"), [("refused", False), ("newest", True)])
def test_after_a_success_only_the_refused_body_has_used_up_its_patience(monkeypatch, body, may_pass):
    monkeypatch.setattr("flowkeeper.github.denials.time", Mock(monotonic=Mock(side_effect=[0, 60])))
    denials = Denials(30)
    assert denials.may_pass("edit", "refused")
    denials.note_success("edit", "newer")

    assert denials.may_pass("edit", body) == may_pass


@pytest.mark.parametrize(
    ("status", "message", "age", "is_kept"),
    [
        (403, "Forbidden", 3600, True),
        (401, "Bad credentials", 3600, True),
        (403, "Forbidden", KEPT_SECONDS, False),
        (403, "Unable to create comment because issue is locked.", 0, False),
        (410, "This issue was deleted", 0, False),
    ],
)
def test_a_refused_reply_is_kept_unless_that_is_final(site, status, message, age, is_kept):
    repo, issue = site.process(), site.stage.repo.open_issue("A bug")
    place = {"installation": repo.installation, "repository_id": repo.id, "repository": repo.name}
    reply = outbox.Reply(key="key", number=issue.number, body="Done.", stored_at=time.time() - age, **place)
    with site.database.writing() as connection:
        outbox.add(connection, reply)
    site.hub.fail("POST", "/comments$", status, times=2, message=message)

    if is_kept:
        with pytest.raises(Refused):
            post_replies(site.database, repo.app, reply.thread)
    for _ in range(2):
        post_replies(site.database, repo.app, reply.thread)

    assert len(issue.comments) == is_kept


def test_a_403_is_not_blamed_on_the_key(site):
    repo = site.process()
    site.hub.fail("GET", "/app$", 403, times=2, message="IP allow list")
    site.hub.fail("POST", "/access_tokens$", 403, times=2, message="IP allow list")

    with pytest.raises(Refused, match="IP allow list"):
        repo.app.read_owner()
    # Nor is it taken to mean that there are no rules.
    with pytest.raises(Denied, match=TOKEN_REFUSED) as denied:
        repo.rules("main")
    assert KEY_REFUSED not in str(denied.value)


@pytest.mark.parametrize("patience", [0, 30])
@pytest.mark.parametrize("refused", [("GET", "/installation$"), ("POST", "/access_tokens$")])
def test_a_repository_that_moves_behind_an_allow_list_counts_as_removed(site, refused, patience):
    repo, runs = site.process(), Mock()
    repo.app.denials = Denials(patience)
    subject = runs.get().run.spec.subject
    subject.repository, subject.repository_id, subject.installation = repo.name, repo.id, 999
    site.hub.fail("POST", "/999/access_tokens$", 404, times=99)
    site.hub.fail(*refused, 403, times=99, message="IP allow list")

    RepositoryChanges(repo.app, runs, None).apply_change("run")

    assert runs.apply.call_args.args[1].access_loss == "removed"
