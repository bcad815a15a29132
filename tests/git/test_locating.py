"""The lines that findings may cite, from real diffs."""

import pytest

from flowkeeper.engine.jobs import LocateWork
from flowkeeper.git import program
from flowkeeper.git.locating import locate

LINES = "".join(f"line {number}\n" for number in range(1, 41))
ODD = ["sp ace.py", "機能.py", 'quo"te.py', "-dash.py", ":(top)magic.py", "gl*b.py", "tab\t.py"]


def edited(text, *numbers):
    for number in numbers:
        text = text.replace(f" {number}\n", f" {number} changed\n")
    return text


@pytest.fixture
def ranges(repository):
    return lambda on, since, *paths: locate(repository, LocateWork(on=on, since=since, paths=paths)).ranges


def test_each_kind_of_change_gives_the_lines_that_its_diff_shows(commit, ranges):
    moved, other = LINES.replace("line", "moved"), LINES.replace("line", "untouched")
    old = {"edited": LINES, "old": moved, "same": "kept\n", "deleted": "gone\n", "emptied": "x\n"}
    old |= {"binary": "\0old", "unended": "a\nb", "pure": other} | dict.fromkeys(ODD, "one\n")
    base = commit(old)
    change = {
        "edited": edited(LINES, 5, 9, 30),
        "old": None,
        "folder/renamed": edited(moved, 20),
        "pure": None,
        "only-moved": other,
        "deleted": None,
        "emptied": "",
        "new": "@@ -1,9 +1,99 @@\nlone\rreturn\r\nlast",
        "binary": "\0new\n",
        "new-binary": "\0\n\n",
        "unended": "a\nb\nc",
    } | dict.fromkeys(ODD, "one\ntwo\n")
    asked = [*change, "same", "missing", "folder", "../outside", "/etc/passwd"]

    found = ranges(commit(change), base, *asked)

    assert {path: spans for path, spans in found.items() if spans} == {
        "edited": [(2, 12), (27, 33)],
        "folder/renamed": [(17, 23)],
        "new": [(1, 3)],
        "unended": [(1, 3)],
    } | {path: [(1, 2)] for path in ODD}


def test_with_no_change_any_line_of_a_text_file_may_be_cited(commit, ranges):
    files = {"ended": "a\nb\n", "unended": "a\nb", "returns": "a\rb\r\n", "empty": "", "binary": "\0\n"}

    assert ranges(commit(files), None, *files, "missing") == {
        "ended": [(1, 2)],
        "unended": [(1, 2)],
        "returns": [(1, 1)],
        "empty": [],
        "binary": [],
    }


def test_the_number_of_git_calls_follows_the_files_cited_and_not_the_diff(commit, ranges, monkeypatch):
    names = [f"file{number}" for number in range(60)]
    base, work = commit(dict.fromkeys(names, "old\n")), commit(dict.fromkeys(names, "new\n"))
    calls, run = [], program.run
    monkeypatch.setattr(program, "run", lambda *args, **more: calls.append(args) or run(*args, **more))

    assert ranges(work, base, "file1", "file2") == {"file1": [(1, 1)], "file2": [(1, 1)]}
    assert len(calls) == 5
