"""What is pushed follows the repository's convention, and a refused message is really replaced."""

import pytest

from flowkeeper.engine.branch.pushes import pushed
from flowkeeper.engine.jobs import Moved
from flowkeeper.engine.run import Note
from flowkeeper.engine.spec import BranchRules, Convention
from flowkeeper.git.committing import commit_on
from flowkeeper.git.objects import FILE, Content
from flowkeeper.remotes.ci import is_about_sign_off, is_about_wording
from flowkeeper.remotes.signing import SigningPusher
from flowkeeper.runs.guides import convention_at
from flowkeeper.text.commit_style import typed, without_references, wrapped

COMMITLINT = Convention(typed=True, lower_case=True)


def push(place, run, content, **options):
    job = place.job(run, {"a": Content(FILE, content)}, **options)
    pushed(run, job.work, place.push(run, job))


def messages(place, run):
    log = place.repository.git("log", "-z", "--format=%B", f"{run.spec.base.commit}..{run.branch.head}")
    return [each.partition("\n\nFlowkeeper-Run")[0] for each in log.decode().split("\0")[:-1]]


@pytest.mark.parametrize("signed", [False, True])
def test_every_commit_follows_the_convention_and_a_new_message_replaces_them(place, signed):
    run = place.start()
    given = {"commit_convention": COMMITLINT, "rules": BranchRules(signed=signed)}
    run.spec = run.spec.model_copy(update=given)
    run.stages["ship"].artifact = "# Count the first price.\n\n" + "word " * 20
    push(place, run, b"1")
    push(place, run, b"2", hand_over=True)
    assert messages(place, run) == [
        f"fix: count the first price\n\n{'word ' * 13}word\n{'word ' * 5}word",
        "chore: add the changes made up to the fix stage",
    ]

    run.stages["ship"].artifact, run.branch.verbatim = "# SHOP-1 Count the first price", True
    push(place, run, b"2", hand_over=True, replaces=run.branch.own_commits)

    assert messages(place, run) == [place.repo.pulls[0].title] == ["SHOP-1 Count the first price"]
    assert place.repo.branches[run.branch.name] == run.branch.head


def test_a_revision_does_not_repeat_the_message_of_the_fix(place):
    run = place.start()
    run.stages["ship"].artifact = "# Count the first price"
    push(place, run, b"1", hand_over=True)
    run.notes.append(Note(author="maintainer", text="Delete scratch.py", open_request=True))
    push(place, run, b"2", hand_over=True)

    assert messages(place, run) == ["Make the requested changes", "Count the first price"]


def test_a_push_that_came_in_between_is_not_replaced(place):
    run = place.start()
    push(place, run, b"1", hand_over=True)
    job = place.job(run, {}, hand_over=True, replaces=run.branch.own_commits)
    push(place, run.model_copy(deep=True), b"2")

    run.stages["ship"].artifact = "# Another title"
    assert place.push(run, job) == Moved()


def test_nor_is_one_that_comes_just_after_the_last_look_at_a_signed_branch(place, monkeypatch):
    run = place.start()
    push(place, run, b"1", hand_over=True)
    run.spec = run.spec.model_copy(update={"rules": BranchRules(signed=True)})
    run.stages["ship"].artifact = "# Another title"
    job = place.job(run, {}, hand_over=True, replaces=run.branch.own_commits)
    theirs = place.repo.commit(run.branch.name, {"b": "theirs"})
    monkeypatch.setattr(SigningPusher, "_is_at", lambda *_: False)

    assert (place.push(run, job), place.repo.branches[run.branch.name]) == (Moved(), theirs)


@pytest.mark.parametrize(
    ("files", "subjects", "convention"),
    [
        ({".commitlintrc.json": '{"extends": ["@commitlint/config-conventional"]}'}, ["Start"], COMMITLINT),
        ({}, ["feat: add it", "fix(cart)!: mend it", "docs: say so"], COMMITLINT),
        ({}, ["feat: Add it", "fix: Mend it", "docs: Say so"], Convention(typed=True)),
        ({}, ["Add it", "fix: mend it", "Say so"], Convention()),
    ],
)
def test_the_convention_comes_from_the_linter_or_the_history(place, files, subjects, convention):
    repository, commit = place.repository, place.cleared().base.commit
    for subject in subjects:
        edits = {path: Content(FILE, text.encode()) for path, text in (files | {"a": subject}).items()}
        commit = commit_on(repository, commit, edits, subject).commit

    assert convention_at(repository, commit, repository.paths(commit)) == convention


@pytest.mark.parametrize(
    ("title", "subject"),
    [
        ("Fix(cart): Count it.", "fix(cart): count it"),
        ("feat!: drop it", "feat!: drop it"),
        ("HTTPClient retries twice", "fix: `HTTPClient` retries twice"),
        ("word " * 30, "fix:" + " word" * 19),
    ],
)
def test_a_title_is_made_conventional(title, subject):
    assert typed(title, "fix", lower_case=True) == subject


def test_a_body_holds_nothing_that_commitlint_takes_for_a_footer():
    said = "It broke in PR #3 (#12), as issue #4 and https://a.example/b#5 say."

    assert (
        without_references(said) == "It broke in PR 3 (issue 12), as issue 4 and https://a.example/b#5 say."
    )


def test_wrapping_keeps_lists_and_starts_no_line_with_a_comment():
    assert wrapped(f"{'a' * 68} in #12:\n- one\n- two") == f"{'a' * 68}\nin #12:\n- one\n- two"


@pytest.mark.parametrize(
    ("name", "log", "is_wording"),
    [
        ("Semantic Pull Request", "", True),
        ("lint-commits", "", True),
        ("lint", "Run npm run lint\n✖   subject may not be empty [subject-empty]", True),
        ("main", '##[error]No release type found in pull request title "Count it".', True),
        ("style", "1: T1 Title exceeds max length (80>72)", True),
        ("pre-commit", "Run pre-commit run --all-files\nruff....Failed", False),
        ("test", "FAILED test_title.py::test_commit_message - assert 'a' == 'b'", False),
    ],
)
def test_a_failure_about_wording_is_told_from_one_about_code(name, log, is_wording):
    assert is_about_wording(name, log) == is_wording


UNSIGNED = "Run npx commitlint --last\n✖   message must be signed off [signed-off-by]"


@pytest.mark.parametrize(
    ("name", "log", "is_sign_off"),
    [
        ("DCO", "", True),
        ("check_signoff", "", True),
        ("lint", UNSIGNED, True),
        ("policy", "##[error]Commit 1a2b has no Signed-off-by line.", True),
        ("lint", f"{UNSIGNED}\n✖   subject may not be empty [subject-empty]", False),
        ("lint-commits", "Too long:\nCount it\n\nSigned-off-by: A <a@example.com>", False),
        ("test", "FAILED test_log.py::test_trailer - assert 'Signed-off-by' in ''", False),
    ],
)
def test_a_missing_sign_off_is_told_from_what_an_agent_can_mend(name, log, is_sign_off):
    assert is_about_sign_off(name, log) == is_sign_off
