"""A new run on the pull request of one that has ended."""


def test_on_a_cancelled_runs_draft_a_new_run_starts_afresh_and_ends_ready_to_merge(repo):
    repo.commit("release", {"NOTES": "For the release."})
    issue = repo.start("/flow bugfix --base=release Mind the rounding.")
    old = repo.pull
    old.comment("/flow cancel")
    old.comment("/flow fix-ci")
    repo.expect("cancelled", "start afresh with `/flow bugfix`")
    repo.agents.forget_attempts()

    with repo.agents.paused_in("analyze"):
        old.label("flow:bugfix")
        old.comment("/flow approve")
        old.comment("/flow bugfix")
        repo.expect("has started for #1", "taken its place in #1", "taken its place in #1")
    repo.bench.settle()
    repo.expect("superseded by #3", "is the plan right?")
    new = repo.pull
    new.comment("/flow approve")

    repo.expect("ready to merge?")
    assert "Mind the rounding." in repo.agents.prompts("analyze")[-1]
    assert (old.state, list(old.labels), old.branch in repo.branches) == ("closed", [], True)
    assert old.body.startswith("**Superseded by #3.**")
    assert (new.draft, new.base, issue.state) == (False, "release", "open")
    assert "Closes #1." in new.body and "Receipt: proven" in new.body
    assert [file.path for file in new.files] == ["shop.py", "tests/test_total.py"]


def test_a_finished_change_is_built_on_unless_the_same_is_asked_again(repo):
    issue = repo.report_bug()
    issue.comment("/flow bugfix --gates=auto")
    repo.expect("The fix is proven")
    first, description = repo.pull, repo.pull.body
    repo.agents.forget_attempts()
    repo.agents.plan("code", write={"NOTES": "Totals are right now."})

    first.comment("/flow fast Add a note. --gates=auto")

    repo.expect("Receipt: checked")
    assert (len(repo.pulls), first.body, first.draft) == (1, description, False)
    assert [file.path for file in first.files] == ["NOTES", "shop.py", "tests/test_total.py"]

    repo.agents.forget_attempts()
    issue.close()
    first.comment("/flow bugfix")
    issue.reopen()
    first.comment("/flow bugfix")

    repo.expect("#1, which is closed", "has started for #1", "superseded by #3", "is the plan right?")
    assert first.state == "open" and first.body.endswith(description)


def test_the_description_of_an_outsiders_bug_is_still_an_outsiders_text(repo):
    repo.report_bug(by="stranger").comment("/flow bugfix --gates=auto")
    repo.expect("before it is pushed")
    repo.target.threads[0].comment("/flow approve")
    repo.bench.settle()
    repo.expect("The fix is proven")
    repo.agents.forget_attempts()
    repo.agents.plan("code", write={"NOTES": "Totals are right now."})

    repo.pull.comment("/flow fast Add a note. --gates=auto")

    repo.expect("before it is pushed")


def test_a_draft_that_a_person_has_finished_is_built_on_and_one_that_was_closed_is_left_alone(repo):
    repo.start()
    closed = repo.pull
    closed.close()
    repo.agents.forget_attempts()
    closed.comment("/flow bugfix")
    repo.expect("has started for #1", "is the plan right?")
    theirs = repo.pull
    theirs.comment("/flow cancel")
    repo.commit(theirs.branch, {".flow/analysis.md": None, "NOTES": "By hand."})
    theirs.mark_ready()
    repo.agents.forget_attempts()
    repo.agents.plan("code", write={"MORE": "By the agent."})

    theirs.comment("/flow fast Add more. --gates=auto")

    repo.expect("cancelled", "Receipt: checked")
    assert [file.path for file in repo.pull.files] == ["MORE", "NOTES"] and "Superseded" not in closed.body
