"""What an author has changed since a review, and where its findings now are."""

from flowkeeper.engine.earlier_reviews import ReviewRecord
from flowkeeper.git.since_review import delta, moved
from tests.engine.test_follow_ups import posted

LINES = "".join(f"line {number}\n" for number in range(1, 31))


def test_the_bases_changes_are_not_the_authors_even_in_a_conflict(repository, commit):
    base = commit({"a.txt": LINES, "b.txt": "old\n"})
    ours = LINES.replace("line 2\n", "ours\n")
    last = ReviewRecord(head=commit({"a.txt": ours}, base).commit, since=base.commit)

    def after(on_base, rebased):
        since = commit(on_base, base)
        return delta(repository, last, since.commit, commit(rebased, since).commit)

    far = {"a.txt": LINES + "theirs\n", "b.txt": "new\n"}
    assert after(far, {"a.txt": ours + "theirs\n"}).ranges == {}
    amended = after(far, {"a.txt": ours.replace("line 15", "more") + "theirs\n", "b.txt": None})
    assert amended.ranges == {"a.txt": [(12, 18)], "b.txt": []}
    assert "+more" in amended.patch and "ours" not in amended.patch and "theirs" not in amended.patch

    clash = {"a.txt": LINES.replace("line 2\n", "theirs\n")}
    assert "-theirs\n+both\n" in after(clash, {"a.txt": LINES.replace("line 2\n", "both\n")}).patch
    assert after(clash, {"c.txt": "The author gave way.\n"}) is None


def test_a_finding_moves_with_its_lines(repository, commit):
    old = commit({"a.txt": LINES, "gone.txt": "x\n", "same.txt": "y\n"})
    text = "new\n" + LINES.replace("line 10\n", "ten\n").replace("line 20\n", "")
    new = commit({"a.txt": None, "b.txt": text, "gone.txt": None}, old)
    places = [("a.txt", 5), ("a.txt", 10), ("a.txt", 20), ("a.txt", 25), ("gone.txt", 1), ("same.txt", 1)]
    findings = [
        posted(commit=old.commit, path=path).model_copy(update={"first": line, "last": line})
        for path, line in places
    ]

    found = moved(repository, [*findings, posted(commit="0" * 40)], new.commit)

    assert [(each.path, each.first, each.is_untouched) for each in found] == [
        ("b.txt", 6, True),
        ("b.txt", 11, False),
        ("b.txt", 20, False),
        ("b.txt", 25, True),
        ("gone.txt", 1, False),
        ("same.txt", 1, True),
        ("shop.py", 2, False),
    ]
