import pytest

from flowkeeper.engine.branch import pushes
from flowkeeper.engine.jobs import Blocked, Moved
from flowkeeper.git.objects import EXECUTABLE, FILE, SUBMODULE, SYMLINK, Content, TreeEntry
from flowkeeper.github import git_data
from flowkeeper.github.client import Throttled, Unavailable
from flowkeeper.runs.refusals import CannotStart

FIX = {"cart.py": Content(FILE, b"fixed\n")}
BRANCH = "flow/1-a-bug"


@pytest.fixture
def run(place):
    place.repo.commit("main", {"folder/a": "a", "file": "b", "run.sh": "true", "old name": "moved"})
    place.repo.set_rules("*", "required_signatures")
    return place.start()


def land(place, run, edits, **options):
    job = place.job(run, edits, **options)
    pushes.pushed(run, job.work, place.push(run, job))
    assert place.repo.tree(BRANCH) == job.work.work.tree
    assert run.branch.head == place.repo.branches[BRANCH] and place.repository.has(run.branch.head)


def test_every_kind_of_entry_keeps_its_tree_and_the_pull_request_can_be_merged(place, run):
    del place.repo.branch_rules.rulesets["*"]
    place.repo.set_rules("main", "required_signatures")
    run = place.start()
    edits = {
        "crlf é.txt": Content(FILE, "\ufeffa\r\nb".encode()),
        "image.bin": Content(FILE, b"\0\xff\x01"),
        "latin.txt": Content(FILE, b"caf\xe9"),
        "empty": Content(FILE, b""),
        "run.sh": Content(EXECUTABLE, b"true"),
        "link": Content(SYMLINK, b"cart.py"),
        "vendor/lib": TreeEntry(SUBMODULE, "1" * 40),
        "old name": None,
        "new name": Content(FILE, b"moved"),
        "folder/a": None,
        "folder": Content(FILE, b"now a file"),
        "file": None,
        "file/inside": Content(FILE, b"now a folder"),
    }
    land(place, run, edits)
    place.repo.commit("main", {"later": "on the base"})
    tip = place.repository.fetch(place.remote.git_remote(), "HEAD")
    first = run.branch.head
    land(place, run, FIX | {"later": Content(FILE, b"on the base")}, merges=tip, hand_over=True)

    assert place.repository.describe(run.branch.head, "%P").split() == [first, tip]
    assert len(place.calls("POST", "/git/blobs")) == 4
    assert [call.body["force"] for call in place.calls("PATCH", "/git/refs")] == [False]
    place.repo.pulls[0].merge()


def test_a_repeat_after_a_crash_at_any_write_makes_one_commit(place, run):
    for edits, method in ((FIX, "POST"), ({"more": Content(FILE, b"1")}, "PATCH")):
        job = place.job(run, edits)
        for failing in (("POST", ".*/git/commits"), (method, ".*/git/refs.*")):
            place.hub.fail(*failing, after_applying=True)
            with pytest.raises(Unavailable):
                place.push(run, job)
        landed = place.repo.branches[BRANCH]
        pushes.pushed(run, job.work, place.push(run, job))
        assert run.branch.head == landed

    assert (list(place.repo.branches), len(place.repo.git.log(f"main..{BRANCH}"))) == ([BRANCH, "main"], 2)


def test_a_long_upload_that_runs_out_of_room_waits_until_all_of_it_has_room(place, run, monkeypatch):
    monkeypatch.setattr(git_data, "UNPACED_WRITES", 0)
    monkeypatch.setattr(git_data, "PAUSE_SECONDS", 0)
    place.hub.fail("POST", ".*/git/trees", 429, headers={"Retry-After": "120"})

    with pytest.raises(Throttled) as throttled:
        place.push(run, place.job(run, FIX))

    assert throttled.value.wait == 3600


def test_a_taken_name_and_a_branch_that_a_person_rewound_are_left_alone(place, run):
    theirs = place.repo.commit(BRANCH, {"theirs": "1"})
    for edits in (FIX, {"more": Content(FILE, b"1")}):
        job = place.job(run, edits)
        pushes.pushed(run, job.work, place.push(run, job))
    place.repo.git.run("update-ref", f"refs/heads/{BRANCH}-2", run.branch.earlier[-1])
    place.repo.notice_push("maintainer")

    assert place.push(run, place.job(run, {"last": Content(FILE, b"1")})) == Moved()
    assert (place.repo.branches[BRANCH], place.repo.branches[f"{BRANCH}-2"]) == (
        theirs,
        run.branch.earlier[-1],
    )


def test_a_large_change_is_batched_and_paced_and_one_past_the_limit_sends_nothing(place, run, monkeypatch):
    pauses = []
    monkeypatch.setattr(git_data, "time", type("Clock", (), {"sleep": pauses.append}))
    binaries = {f"b/{n}": Content(FILE, b"\0%d" % n) for n in range(git_data.MAX_BLOBS + 1)}

    assert "Split the change" in place.push(run, place.job(run, binaries)).refusal
    assert place.calls("POST", "/git/") == []

    texts = {f"t/{n}": Content(FILE, b"%d" % (n % 5)) for n in range(250)}
    land(place, run, texts | dict(list(binaries.items())[:9]))
    assert (len(place.calls("POST", "/git/")), pauses) == (9 + 2 + 2, [1] * 3)


def test_a_tree_that_github_builds_differently_is_not_pushed(place, run, monkeypatch):
    monkeypatch.setattr(git_data, "_as_text", lambda content: content.decode().strip())

    refused = place.push(run, place.job(run, FIX))

    assert (
        isinstance(refused, Blocked)
        and "in place of" in refused.refusal
        and BRANCH not in place.repo.branches
    )


def test_protection_that_the_app_cannot_read_is_met_by_signing(place):
    place.repo.branch_rules.wants_signatures.add("flow/*")
    place.repo.protect("flow/*")
    run = place.start()

    land(place, run, FIX)

    assert not run.spec.rules.signed and run.branch.head in place.repo.branch_rules.signed_commits


@pytest.mark.parametrize("place", [{"enterprise": True}], indirect=True)
def test_enterprise_server_is_tried_before_a_run_that_must_sign(place):
    with pytest.raises(CannotStart, match="web commit signing"):
        place.start(config="signCommits: true")

    place.hub.signs_commits = True
    land(place, place.start(config="signCommits: true"), FIX)
