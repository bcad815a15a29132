"""The pages of a repository, and what their forms do."""

import re

from starlette.responses import Response

from flowkeeper.playground.github import CheckRun, Issue, Pull
from flowkeeper.playground.github.refusal import found
from flowkeeper.playground.github.site import MAINTAINER
from flowkeeper.playground.pages.visit import Page, Visit, go_to

REPO = "/{owner}/{repo}"
ISSUE = REPO + "/issues/{number:int}"
PULL = REPO + "/pull/{number:int}"
LINE_FIELD = re.compile(r"line:(?P<number>\d{1,9}):(?P<path>.+)")


def show_repositories(visit: Visit) -> Response:
    return visit.show("home.html")


def show_repository(visit: Visit) -> Response:
    repo = visit.repo
    return visit.show("repo.html", repo=repo, readme=repo.read(repo.default_branch, "README.md"))


def show_file(visit: Visit) -> Response:
    repo, location = visit.repo, visit["location"]
    # A branch's name can hold slashes, so only the list of branches tells where the path begins.
    branch = next((name for name in repo.branches if location.startswith(f"{name}/")), None)
    ref = branch or location.partition("/")[0]
    path = location.removeprefix(f"{ref}/")
    return visit.show("file.html", repo=repo, ref=ref, path=path, text=found(repo.read(ref, path)))


def _thread(visit: Visit) -> Issue:
    return visit.repo.issue(visit["number"])


def show_conversation(visit: Visit) -> Response:
    thread = _thread(visit)
    reviews = thread.reviews if isinstance(thread, Pull) else []
    # A reply is shown under the comment that it answers, not as the review that GitHub wraps it in.
    shown = [each for each in reviews if not any(note.in_reply_to for note in each.comments)]
    timeline = [*thread.comments, *thread.happenings, *shown]
    return visit.show("conversation.html", repo=thread.repo, thread=thread, timeline=timeline)


def show_files(visit: Visit) -> Response:
    return visit.show("files.html", repo=visit.repo, thread=visit.repo.pull(visit["number"]))


def show_checks(visit: Visit) -> Response:
    return visit.show("checks.html", repo=visit.repo, thread=visit.repo.pull(visit["number"]))


def _check_run(visit: Visit) -> CheckRun:
    return found(next((run for run in visit.repo.check_runs if run.id == visit["id"]), None))


def show_check_run(visit: Visit) -> Response:
    return visit.show("check_run.html", repo=visit.repo, run=_check_run(visit))


def show_workflow_run(visit: Visit) -> Response:
    return visit.show("workflow_run.html", repo=visit.repo, run=visit.repo.workflow_run(visit["id"]))


def show_advisory(visit: Visit) -> Response:
    readable = (each for each in visit.repo.advisories if each.is_readable_by(MAINTAINER))
    advisory = found(next((each for each in readable if each.ghsa_id == visit["id"]), None))
    return visit.show("advisory.html", repo=visit.repo, advisory=advisory)


def comment(visit: Visit) -> Response:
    thread = _thread(visit)
    thread.comment(visit.field("body"), by=MAINTAINER)
    return go_to(thread.path)


def change_state(visit: Visit) -> Response:
    thread = _thread(visit)
    actions = {"close": thread.close, "reopen": thread.reopen}
    if isinstance(thread, Pull):
        actions["merge"] = thread.merge
    found(actions.get(visit.field("change")))(by=MAINTAINER)
    return go_to(thread.path)


def review(visit: Visit) -> Response:
    pull = visit.repo.pull(visit["number"])
    lines = (line for name in visit.form if (line := LINE_FIELD.fullmatch(name)))
    inline = [
        (line["path"], int(line["number"]), text) for line in lines if (text := visit.field(line[0]).strip())
    ]
    pull.review(
        visit.field("state"), visit.field("body"), by=MAINTAINER, commit=visit.field("commit"), inline=inline
    )
    return go_to(pull.path)


def press_check_button(visit: Visit) -> Response:
    run = _check_run(visit)
    run.click(visit.field("identifier"), by=MAINTAINER)
    pull = next((pull for pull in run.repo.pulls if pull.head == run.head_sha), None)
    return go_to(pull.path if pull else run.path)


PAGES = [
    Page("GET", "/", show_repositories),
    Page("GET", REPO, show_repository),
    Page("GET", REPO + "/blob/{location:path}", show_file),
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
