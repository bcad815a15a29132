"""Real recorded answers, played to the code that reads them. The playground's tours are held to them too."""

import base64
import json
import re
from contextlib import suppress
from functools import partial
from operator import itemgetter

import pytest
from pydantic import BaseModel

from flowkeeper.github.actions import Actions
from flowkeeper.github.client import GitHubError, Refused, Throttled, Unavailable, paged
from flowkeeper.github.credentials import Credentials
from flowkeeper.github.git_data import GitData
from flowkeeper.github.models import Pull, RepositoryInfo, User
from flowkeeper.github.oauth import Declined, OAuth
from flowkeeper.github.people import AsUser
from flowkeeper.github.repo import Repo
from flowkeeper.remotes.job_token import JobToken
from flowkeeper.server.setup.registration import Registration, installations, look_up
from flowkeeper.settings import Settings
from tests.support.downloads import npm_package
from tests.support.endpoints import SIGN_IN, called, calls_in, name_of
from tests.support.recordings import DOWNLOAD, player, recordings, usual

PULL = Pull(number=1, head={"ref": "fix", "sha": "1"}, base={"ref": "main", "sha": "2"})
CLIENT = Credentials(1, "key", "secret", "client", "secret")


def nothing(body):
    return None


def whole(body):
    return body


def sent(method, path):
    """For an answer that has no reader but the client."""
    return lambda repo: repo.send(method, path, {}), whole


def installed(repo):
    pages = paged(partial(repo.app.send, "GET", "/installation/repositories", "token"), "repositories")
    return list(map(RepositoryInfo.model_validate, pages))


def file_of(body):
    return base64.b64decode(body["content"]) if "content" in body else None


def paths_of(files):
    return [(each.get("previous_filename", each["filename"]), each["filename"]) for each in files]


def writable_in(body):
    return [each["id"] for each in body["repositories"] if each.get("permissions", {}).get("push")]


# For each endpoint: our code that calls it, and what that must make of a recorded body.
READERS = {
    "GET /app": (lambda repo: look_up(repo.app), whole),
    "GET /apps/{}": (lambda repo: Registration(**repo.app.send("GET", "/apps/keeper", None)), whole),
    "GET /app/installations": (lambda repo: installations(repo.app), whole),
    "POST /app/installations/{}/access_tokens": (lambda repo: repo.app.mint(1), whole),
    "GET /installation/repositories": (installed, itemgetter("repositories")),
    "POST /login/oauth/access_token": (lambda repo: OAuth(repo.app.settings, CLIENT).refresh("old"), whole),
    "GET /user": (lambda repo: AsUser(repo.app, "token").user(), whole),
    "GET /user/installations": (
        lambda repo: list(AsUser(repo.app, "token")._served_installations()),
        lambda body: [each["id"] for each in body["installations"]],
    ),
    "GET /user/installations/{}/repositories": (
        lambda repo: list(AsUser(repo.app, "token").writable()),
        writable_in,
    ),
    "GET /users/{}": (Repo.bot, whole),
    "POST /graphql": (lambda repo: repo.set_draft(PULL, False), nothing),
    "GET ~": (Repo.info, whole),
    "GET ~/installation": sent("GET", "/installation"),
    "GET ~/collaborators": (Repo._writers, lambda body: {each["login"].lower() for each in body}),
    "GET ~/collaborators/{}/permission": (
        lambda repo: repo.can_write(User(login="someone")),
        lambda body: body["permission"] in ("admin", "write"),
    ),
    "GET ~/contents/{}": (lambda repo: repo.file("NOTES"), file_of),
    "GET ~/branches/{}": (lambda repo: repo.is_protected("main"), lambda body: body.get("protected", False)),
    "GET ~/rulesets/{}": (
        lambda repo: repo.may_bypass(1),
        lambda body: body["current_user_can_bypass"] == "always",
    ),
    "POST ~/git/blobs": sent("POST", "/git/blobs"),
    "POST ~/git/trees": sent("POST", "/git/trees"),
    "POST ~/git/commits": (
        lambda repo: GitData(repo, None).signed_commit("tree", [], "Fix"),
        lambda body: body["sha"] if body.get("verification", {}).get("verified") else None,
    ),
    "POST ~/git/refs": (lambda repo: GitData(repo, None).move_branch("a", "1", create=True), nothing),
    "PATCH ~/git/refs/{}": (lambda repo: GitData(repo, None).move_branch("a", "1", create=False), nothing),
    "DELETE ~/git/refs/{}": (lambda repo: GitData(repo, None).delete_branch("a"), lambda _: True),
    "GET ~/issues": (lambda repo: list(repo.own_issues()), lambda body: body or []),
    "POST ~/issues": (lambda repo: repo.open_issue("A bug", ""), whole),
    "GET ~/issues/{}": (lambda repo: repo.issue(1), whole),
    "GET ~/issues/{}/comments": (lambda repo: repo.comments(1), whole),
    "POST ~/issues/{}/comments": (lambda repo: repo.comment(1, "Hello."), whole),
    "PATCH ~/issues/comments/{}": (lambda repo: repo.edit_comment(1, "Hello."), nothing),
    "DELETE ~/issues/{}/labels/{}": (lambda repo: repo.remove_label(1, "flow:bugfix"), nothing),
    "POST ~/issues/{}/reactions": sent("POST", "/issues/1/reactions"),
    "DELETE ~/issues/comments/{}": (lambda repo: repo.delete_comment(1), nothing),
    "DELETE ~/pulls/comments/{}": (lambda repo: repo.delete_review_comment(1), nothing),
    "POST ~/issues/comments/{}/reactions": sent("POST", "/issues/comments/1/reactions"),
    "POST ~/pulls/comments/{}/reactions": sent("POST", "/pulls/comments/1/reactions"),
    "GET ~/pulls": (lambda repo: repo.open_pull_from("fix"), lambda body: body[0] if body else None),
    "POST ~/pulls": (lambda repo: repo.open_draft("fix", "main", "Fix", ""), whole),
    "GET ~/pulls/{}": (lambda repo: repo.pull(1), whole),
    "PATCH ~/pulls/{}": (lambda repo: repo.edit_pull(1, title="Fix"), nothing),
    "GET ~/pulls/{}/files": (lambda repo: list(repo.changed_paths(1)), paths_of),
    "GET ~/pulls/{}/reviews": (lambda repo: repo.reviews(1), whole),
    "POST ~/pulls/{}/reviews": (lambda repo: repo.create_review(1, {}), whole),
    "GET ~/pulls/{}/reviews/{}": (lambda repo: repo.review(1, 2), whole),
    "PUT ~/pulls/{}/reviews/{}": (lambda repo: repo.edit_review(1, 2, "Fine."), nothing),
    "PUT ~/pulls/{}/reviews/{}/dismissals": (lambda repo: repo.dismiss(1, 2, "Stale."), nothing),
    "GET ~/pulls/{}/comments": (lambda repo: repo.review_comments(1), whole),
    "POST ~/pulls/{}/comments/{}/replies": (lambda repo: repo.reply_in_thread(1, 2, "Done."), whole),
    "POST ~/pulls/{}/requested_reviewers": (lambda repo: repo.request_reviews(1, ["someone"]), nothing),
    "POST ~/check-runs": (lambda repo: repo.create_check_run({}), whole),
    "PATCH ~/check-runs/{}": (lambda repo: repo.edit_check_run(1, {}), nothing),
    "GET ~/check-runs/{}/annotations": (lambda repo: repo.annotations(1), whole),
    "GET ~/commits/{}/check-runs": (lambda repo: repo.check_runs("main"), itemgetter("check_runs")),
    "GET ~/commits/{}/status": (lambda repo: repo.statuses("main"), itemgetter("statuses")),
    "POST ~/actions/workflows/{}/dispatches": (
        lambda repo: Actions(repo).dispatch("main", "job"),
        lambda body: body and body["workflow_run_id"],
    ),
    "GET ~/actions/runs": (lambda repo: Actions(repo).runs_on("1"), itemgetter("workflow_runs")),
    "GET ~/actions/runs/{}": (lambda repo: Actions(repo).run(1), whole),
    "POST ~/actions/runs/{}/cancel": (lambda repo: Actions(repo).cancel(1), nothing),
    "POST ~/actions/runs/{}/rerun-failed-jobs": (
        lambda repo: Actions(repo).rerun_failed_jobs(1),
        lambda _: True,
    ),
    "GET ~/actions/jobs/{}": (lambda repo: Actions(repo).run_of_job(1), itemgetter("run_id")),
    "GET ~/actions/jobs/{}/logs": (lambda repo: Actions(repo).log(1), lambda _: DOWNLOAD),
    "GET ~/security-advisories": (Repo.newest_draft_advisories, whole),
    "POST ~/security-advisories": (lambda repo: repo.create_advisory("A flaw", ""), whole),
    "GET ~/security-advisories/{}": (lambda repo: repo.advisory("GHSA"), whole),
    "PATCH ~/security-advisories/{}": (lambda repo: repo.edit_advisory("GHSA", ""), nothing),
}
# Only GitHub's description judges these.
UNRECORDED = {
    "GET /app/hook/config",
    "PATCH /app/hook/config",
    "GET /app/hook/deliveries",
    "GET /app/hook/deliveries/{}",
    "POST /app/hook/deliveries/{}/attempts",
    "POST /app-manifests/{}/conversions",
    "GET /orgs/{}/teams/{}/members",
    "GET /orgs/{}/teams/{}/memberships/{}",
    "GET ~/rules/branches/{}",
}
# Not the API's, so tests/github/test_downloads.py has them: a job's log, and the issuer of jobs' tokens.
# An attachment is in test_attachments.py.
DOWNLOADS = {"GET {address}?", "GET {url}?", "GET {_issuer}/.well-known/openid-configuration?"}
# Our version of the API requires these. Recordings from before 2014, and some that were cut down, lack them.
REQUIRED = {
    "GET ~": '"full_name"',
    "GET ~/branches/{}": '"protected"',
    "GET ~/issues": '"number"',
    "GET /user/installations": '"account"',
}


class RecordedApp(JobToken):
    def _own_token(self):
        return "token"


@pytest.fixture(scope="module")
def server():
    with player() as playing:
        yield playing


@pytest.fixture
def repo(server, monkeypatch):
    monkeypatch.setattr(Repo, "rules", lambda *_: [])
    return Repo(
        RecordedApp(Settings(github_url=server.url, github_api_url=server.url), "token"), 1, 1, "acme/shop"
    )


def test_every_call_in_the_source_is_judged():
    assert called() & recordings().keys() == READERS.keys()
    assert called() - recordings().keys() == UNRECORDED | DOWNLOADS


def test_a_call_to_an_unknown_endpoint_is_noticed():
    source = """
def pages(repo, path): return repo.send("GET", path)
def new(repo, number): return pages(repo, f"/issues/{number}/timeline"), repo.send("PUT", "/issues")
"""
    assert calls_in([source]) == {"GET /issues/{number}/timeline?", "PUT /issues?"}


def agrees(ours, recorded):
    """A model has only some of the fields."""
    if isinstance(ours, BaseModel):
        read = ours.model_dump(mode="json", exclude_unset=True)
        return bool(read) and agrees(read, recorded)
    if isinstance(ours, dict):
        return all(agrees(value, recorded[name]) for name, value in ours.items())
    if isinstance(ours, list):
        return len(ours) == len(recorded) and all(map(agrees, ours, recorded))
    return ours == recorded


def meaning(recording):
    """The error that an answer stands for, if any."""
    status, body = recording.status, recording.body
    if status == 403 and re.search("Rate Limit Exceeded|abuse detection", recording.text):
        return Throttled
    if status >= 500 or (status == 200 and recording.text and body is None):
        return Unavailable
    if status == 200 and recording.path == SIGN_IN:
        return Declined if "error" in body else None
    has_failed = status >= 307 or (recording.path == "/graphql" and "errors" in body)
    return Refused if has_failed else None


def is_possible(endpoint, recording):
    """We never ask for a folder with its slash, and a redirect to itself was made up."""
    is_cut = recording.status == 200 and recording.body and REQUIRED.get(endpoint, "") not in recording.text
    return not (is_cut or recording.path.endswith("/") or "SelfRedirection" in recording.source)


@pytest.mark.parametrize("endpoint", READERS)
def test_a_recorded_answer_is_read_rightly(endpoint, server, repo):
    read, expected = READERS[endpoint]
    for recording in {(each.status, each.text): each for each in recordings()[endpoint]}.values():
        if recording.status == 304 or not is_possible(endpoint, recording):
            continue
        server.playing[endpoint] = recording
        if error := meaning(recording):
            # Some readers have an answer of their own for a refusal. The next test has each error's kind.
            with suppress(error):
                read(repo)
        else:
            body = usual(endpoint).body if recording.status == 301 else recording.body
            assert agrees(read(repo), expected(body)), recording.source
        assert not server.playing


def test_every_recorded_failure_gets_its_meaning(server, repo):
    """Those of endpoints that we don't call show what else GitHub may say."""
    everything = [each for listed in recordings().values() for each in listed if each.path != SIGN_IN]
    failures = [each for each in everything if meaning(each)]
    for recording in failures:
        is_graphql = recording.path == "/graphql"
        server.playing["POST /graphql" if is_graphql else "POST ~/issues"] = recording

        with pytest.raises(GitHubError) as raised:
            repo.app.send("POST", repo.app.graphql_url if is_graphql else "/repos/a/b/issues", "token", {})

        assert raised.type is meaning(recording), recording.source
    assert {meaning(each) for each in failures} == {Refused, Throttled, Unavailable}


def test_an_unchanged_answer_has_no_body(server, repo):
    unchanged = [each for listed in recordings().values() for each in listed if each.status == 304]
    assert unchanged
    for recording in unchanged:
        server.playing["GET ~"] = recording
        assert repo.request("GET", "/repos/{repo}", etag="seen").body is None and not server.playing


def test_enterprise_server_lacks_only_what_we_do_without():
    def described(name):
        paths = json.loads(
            (npm_package("@octokit/openapi", "24.0.0") / f"generated/{name}.json").read_bytes()
        )["paths"]
        for route, method, operation in ((path, *each) for path in paths for each in paths[path].items()):
            if (endpoint := name_of(method.upper(), route)) in called():
                body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
                keys = [each.get("name") or each["$ref"] for each in operation.get("parameters", [])]
                yield from (
                    (endpoint, key) for key in (None, *keys, *body.get("schema", {}).get("properties", {}))
                )

    lacking = set(described("api.github.com")) - set(described("ghes-3.19"))

    assert {key for endpoint, key in lacking if "security-advisories" not in endpoint} == {
        "return_run_details"
    }
