"""The pages of a repository, and what their forms do."""

import re

from starlette.responses import Response

from flowkeeper.playground.github.checks import CheckRun
from flowkeeper.playground.github.issues import Issue
from flowkeeper.playground.github.pulls import Pull
from flowkeeper.playground.github.refusal import Refusal, find, found
from flowkeeper.playground.github.site import MAINTAINER
from flowkeeper.playground.pages.call import Page, PageCall, go_to

REPO = "/{owner}/{repo}"
ISSUE = REPO + "/issues/{number:int}"
PULL = REPO + "/pull/{number:int}"
LINE_FIELD = re.compile(r"line:(?P<number>\d{1,9}):(?P<path>.+)")


def show_repositories(call: PageCall) -> Response:
    return call.show("home.html")


def show_repository(call: PageCall) -> Response:
    repo = call.repo
    return call.show("repo.html", repo=repo, readme=repo.read(repo.default_branch, "README.md"))


def show_file(call: PageCall) -> Response:
    repo, location = call.repo, call["location"]
    # A branch's name can hold slashes, so only the list of branches tells where the path begins.
    branch = next((name for name in repo.branches if location.startswith(f"{name}/")), None)
    ref = branch or location.partition("/")[0]
    path = location.removeprefix(f"{ref}/")
    return call.show("file.html", repo=repo, ref=ref, path=path, text=found(repo.read(ref, path)))


def _thread(call: PageCall) -> Issue:
    return call.repo.issue(call["number"])


def show_conversation(call: PageCall) -> Response:
    thread = _thread(call)
    reviews = thread.reviews if isinstance(thread, Pull) else []
    # A reply is shown under the comment that it answers, not as the review that GitHub wraps it in.
    shown = [each for each in reviews if not any(note.in_reply_to for note in each.comments)]
    timeline = [*thread.comments, *thread.timeline_events, *shown]
    return call.show("conversation.html", repo=thread.repo, thread=thread, timeline=timeline)


def show_files(call: PageCall) -> Response:
    return call.show("files.html", repo=call.repo, thread=call.repo.pull(call["number"]))


def show_checks(call: PageCall) -> Response:
    return call.show("checks.html", repo=call.repo, thread=call.repo.pull(call["number"]))


def _check_run(call: PageCall) -> CheckRun:
    return find(call.repo.check_runs, id=call["id"])


def show_check_run(call: PageCall) -> Response:
    return call.show("check_run.html", repo=call.repo, run=_check_run(call))


def show_workflow_run(call: PageCall) -> Response:
    return call.show("workflow_run.html", repo=call.repo, run=call.repo.workflow_run(call["id"]))


def show_advisory(call: PageCall) -> Response:
    readable = (each for each in call.repo.advisories if each.is_readable_by(MAINTAINER))
    advisory = find(readable, ghsa_id=call["id"])
    return call.show("advisory.html", repo=call.repo, advisory=advisory)


def show_issue_form(call: PageCall) -> Response:
    return call.show("new_issue.html", repo=call.repo, title="", body="", problem="")


def open_issue(call: PageCall) -> Response:
    repo, title, body = call.repo, call.field("title"), call.field("body")
    try:
        return go_to(repo.open_issue(title.strip(), body, by=MAINTAINER).path)
    except Refusal as refusal:
        typed = {"title": title, "body": body, "problem": refusal.detail}
        return call.show("new_issue.html", refusal.status, repo=repo, **typed)


def offer_fresh_start(call: PageCall) -> Response:
    found(call.hub.start_afresh)
    return call.show("afresh.html", repo=call.repo)


def start_afresh(call: PageCall) -> Response:
    return go_to(found(call.hub.start_afresh)(call.repo).path)


def comment(call: PageCall) -> Response:
    thread = _thread(call)
    thread.comment(call.field("body"), by=MAINTAINER)
    return go_to(thread.path)


def change_state(call: PageCall) -> Response:
    thread = _thread(call)
    actions = {"close": thread.close, "reopen": thread.reopen}
    if isinstance(thread, Pull):
        actions["merge"] = thread.merge
    found(actions.get(call.field("change")))(by=MAINTAINER)
    return go_to(thread.path)


def review(call: PageCall) -> Response:
    pull = call.repo.pull(call["number"])
    lines = (line for name in call.form if (line := LINE_FIELD.fullmatch(name)))
    inline = [
        (line["path"], int(line["number"]), text) for line in lines if (text := call.field(line[0]).strip())
    ]
    pull.review(
        call.field("state"), call.field("body"), by=MAINTAINER, commit=call.field("commit"), inline=inline
    )
    return go_to(pull.path)


def press_check_button(call: PageCall) -> Response:
    run = _check_run(call)
    run.click(call.field("identifier"), by=MAINTAINER)
    pull = next((pull for pull in run.repo.pulls if pull.head == run.head_sha), None)
    return go_to(pull.path if pull else run.path)


PAGES = [
    Page("GET", "/", show_repositories),
    Page("GET", REPO, show_repository),
    Page("GET", REPO + "/blob/{location:path}", show_file),
    Page("GET", REPO + "/afresh", offer_fresh_start),
    Page("POST", REPO + "/afresh", start_afresh),
    Page("GET", REPO + "/issues", show_repository),
    Page("GET", REPO + "/pulls", show_repository),
    Page("GET", REPO + "/issues/new", show_issue_form),
    Page("POST", REPO + "/issues", open_issue),
    Page("GET", ISSUE, show_conversation),
    Page("POST", ISSUE + "/comments", comment),
    Page("POST", ISSUE + "/state", change_state),
    Page("GET", PULL, show_conversation),
    Page("GET", PULL + "/files", show_files),
    Page("GET", PULL + "/checks", show_checks),
    Page("POST", PULL + "/reviews", review),
    Page("GET", REPO + "/security/advisories/{id}", show_advisory),
    Page("GET", REPO + "/runs/{id:int}", show_check_run),
    Page("POST", REPO + "/runs/{id:int}", press_check_button),
    Page("GET", REPO + "/actions/runs/{id:int}", show_workflow_run),
    Page("GET", REPO + "/actions/runs/{id:int}/job/{job:int}", show_workflow_run),
]
