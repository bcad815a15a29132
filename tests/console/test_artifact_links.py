"""Who can open the link to what did not fit in a comment."""

import re

import pytest

from flowkeeper.console.artifact_links import MAX_CHECKS
from flowkeeper.playground.github import moving
from tests.support.signing_in import client, github_answer, let_time_pass, signed_in
from tests.support.steering import ASK, THINK, flow

REPORT = "A line of the report.\n\n" * 4000 + "The quetzal."


def posted_link(repo):
    repo.agents.plan("think", say=REPORT)
    repo.report_bug().comment("/flow ask")
    return re.search(r"/artifacts/[\w./-]+", repo.expect("Agreed?"))[0]


def is_asked_to_sign_in(answer):
    return answer.status_code == 303 and answer.headers["location"].startswith("/sign-in?")


def test_a_link_follows_its_repositorys_visibility_and_the_viewers_access(new_repo, bench):
    repo = new_repo(ASK)
    link = posted_link(repo)
    new_repo().roles["neighbour"] = "admin"
    with client(bench) as anyone, signed_in(bench) as writer, signed_in(bench, "neighbour") as neighbour:
        assert anyone.get(link).text == REPORT

        repo.target.private = True
        assert is_asked_to_sign_in(anyone.get(link))
        assert (writer.get(link).text, neighbour.get(link).status_code) == (REPORT, 404)
        assert anyone.get(github_answer(anyone, "triager", link), follow_redirects=True).text == REPORT

        del repo.roles["triager"], repo.roles["maintainer"]
        let_time_pass(bench, "maintainer")
        assert [each.get(link).status_code for each in (anyone, writer)] == [404, 404]


def test_a_link_asks_github_only_so_often_and_is_shut_without_an_answer(new_repo, bench):
    repo = new_repo(ASK)
    link = posted_link(repo)
    with client(bench) as anyone:
        assert anyone.get(link).text == REPORT
        bench.hub.fail("GET", f"/repos/{repo.full_name}$", times=1000)
        assert is_asked_to_sign_in(anyone.get(link))
        bench.hub.traffic.faults.clear()

        before = len(bench.hub.requests)
        assert all(anyone.get(link).text == REPORT for _ in range(2 * MAX_CHECKS))
        assert len(bench.hub.requests) - before < MAX_CHECKS


def test_a_much_viewed_link_shuts_as_soon_as_a_webhook_says_private(new_repo, bench):
    repo = new_repo(ASK)
    link = posted_link(repo)
    with client(bench) as anyone:
        assert all(anyone.get(link).text == REPORT for _ in range(MAX_CHECKS + 1))

        moving.make_private(repo.target)
        bench.settle()
        assert is_asked_to_sign_in(anyone.get(link))

        repo.target.private = False
        assert anyone.get(link).text == REPORT


def test_a_public_repository_that_takes_a_private_ones_name_opens_none_of_its_links(new_repo, bench):
    repo = new_repo(ASK, private=True)
    link, name = posted_link(repo), repo.target.name
    other = bench.hub.create_repo(f"{repo.full_name}-public", {"README.md": "For all."})
    bench.hub.install(bench.service.app, other)
    bench.settle()

    with pytest.MonkeyPatch.context() as patch:
        # The webhooks are lost.
        patch.setattr(type(repo.target), "emit", lambda *_, **__: None)
        moving.rename(repo.target, f"{name}-internal")
        moving.rename(other, name)

    with client(bench) as anyone:
        assert all(is_asked_to_sign_in(anyone.get(link)) for _ in range(2))


def test_confidential_findings_stay_shut_when_their_repository_is_made_public(new_repo, bench):
    secret = flow("ask", f"{THINK}, gate: review, gateQuestion: Agreed?", more="disclosure: private\n")
    repo = new_repo(secret, private=True)
    link = posted_link(repo)

    repo.target.private = False

    with client(bench) as anyone, signed_in(bench) as writer, signed_in(bench, "triager") as reader:
        assert is_asked_to_sign_in(anyone.get(link))
        assert (writer.get(link).text, reader.get(link).status_code) == (REPORT, 404)
