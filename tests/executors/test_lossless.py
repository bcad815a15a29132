"""What a model saw of a file, written back, keeps the file's bytes or is refused."""

import random

import pytest

from flowkeeper.executors.builtin.file_text import lines_of, rewritten
from flowkeeper.executors.builtin.write_checks import Seen, damage
from flowkeeper.playground.model import call

LONG_FILE = "".join(f"value_{number} = {number}\n" for number in range(4000)).encode()


def unnumbered(text):
    return "".join(line.partition("\t")[2] + "\n" for line in text.split("\n") if "\t" in line)


def write_back(bench, look, change=unnumbered, path="file"):
    """The result of writing what `look` showed, with `old` changed to `new`."""

    def script(request):
        if request.turn == 1:
            return call("write", path=path, content=change(request.results[0].text).replace("old", "new"))
        return "Done." if request.turn else look

    bench.run(script)
    return bench.model.requests[-1].results[1]


def test_any_bytes_survive_being_shown_and_written():
    chance = random.Random(12)
    pieces = [
        b"a",
        b"b",
        b"\n",
        b"\r\n",
        b"\r",
        b"\xe9",
        b"\x83\\",
        b"\xef\xbb\xbf",
        "é⟦0xE9⟧\ufffd".encode(),
    ]
    for _ in range(2000):
        content = b"".join(chance.choices(pieces, k=chance.randrange(12)))
        shown = "".join(f"{line}\n" for line in lines_of(content))
        assert rewritten(content, shown) == content


@pytest.mark.parametrize(
    "content",
    [
        "# größe, old café\n".encode("latin-1"),
        "# 表示ソフト\r\nx = old\r\n".encode("shift-jis"),
        b"\xef\xbb\xbfa\r\nb\nold\r\nc\n\r\nlast",
    ],
    ids=["latin-1", "shift-jis", "mixed"],
)
def test_a_file_that_is_read_and_written_changes_only_as_meant(bench, content):
    file = bench.put("file", content)
    write_back(bench, call("read", path="file"))
    assert file.read_bytes() == content.replace(b"old", b"new")


@pytest.mark.parametrize("content", [b"caf\xe9 old\n", b"\xef\xbb\xbfa\r\nb\r\nold\r\n"])
def test_a_copy_under_another_name_keeps_its_accents_and_line_ends(bench, content):
    bench.put("file", content)
    write_back(bench, call("read", path="file"), path="copy")
    assert (bench.folder / "copy").read_bytes() == content.replace(b"old", b"new")


@pytest.mark.parametrize(("text", "stored"), [("a\nb\nc\n", b"a\r\nb\r\nc\r\n"), ("a\nc\n", b"a\r\nc")])
def test_the_last_newline_is_said_to_be_as_it_was_only_when_it_is(bench, text, stored):
    file = bench.put("file", b"a\r\nb")
    said = write_back(bench, call("read", path="file"), lambda _: text).text
    assert file.read_bytes() == stored and "line ends" in said
    assert ("last newline" in said) == (not stored.endswith(b"\n"))


def test_a_copy_may_be_of_a_chosen_part_but_not_end_where_the_view_was_cut(bench):
    bench.put("file", LONG_FILE)
    cut = write_back(bench, call("read", path="file"), path="copy")
    chosen = write_back(bench, call("read", path="file", end=900), path="part")
    assert cut.failed and "only as far as read showed it" in cut.text and not chosen.failed


def test_a_file_that_the_prompts_diff_shows_whole_may_be_replaced():
    before, seen = b"one\ntwo\nthree\n", {prompt: Seen(prompt) for prompt in ("+one\n+two\n+three", "one")}
    for each in seen.values():
        each.add("run", ["head -1 file"], "one")
    assert [each.unread_part("file", before, b"other\n") is None for each in seen.values()] == [True, False]


def test_a_stand_in_is_found_after_one_that_the_file_really_has():
    text = "\ufffd long[9 more characters]"
    assert "a tool's remark" in damage("\ufffd longer".encode(), text, text.encode())


def test_a_missing_last_newline_comes_only_with_added_lines():
    assert rewritten(b"a\nold", "a\nnew\n") == b"a\nnew"
    assert rewritten(b"a\nold", "a\nold\nnew\n") == b"a\nold\nnew\n"


def test_new_lines_leave_the_ends_of_the_others_alone():
    assert rewritten(b"a\n\nb\r\n\r\nc\n", "top\na\n\nb\n\nC") == b"top\na\n\nb\r\n\r\nC\n"


def without_status(text):
    return text.rpartition("[Exit")[0]


@pytest.mark.parametrize(
    ("content", "look", "change", "words"),
    [
        (b"caf\xe9\nold\n", call("run", command="cat file"), without_status, "U+FFFD"),
        (b"old\n", call("run", command="cat file"), str, "Exit status"),
        (b"caf\xe9\nold\n", call("read", path="file"), lambda _: "café\nold\n", "isn't UTF-8"),
        ("old\n".encode("utf-16"), call("run", command="iconv -f utf-16 file"), without_status, "iconv"),
        (b"old\n", call("read", path="file"), str, "line numbers"),
        (b"1\ta\n2\tb\n3\told\n", call("read", path="file"), str, "line numbers"),
        (b"a\nb\nold\n", call("search", pattern="."), str, "line numbers"),
        (b"old" + b"x" * 2000, call("read", path="file"), unnumbered, "more characters"),
        (b"old" + b"x" * 2000, call("read", path="file"), lambda text: text[2:1002], "only part"),
        (b"old" + b"x" * 2000, call("search", pattern="x"), lambda text: text[7:], "only part"),
        (b"old\n" + LONG_FILE, call("read", path="file"), unnumbered, "only part"),
        (b"old\n" + LONG_FILE, call("run", command="cat file"), without_status, "bytes cut"),
        (b"old\ntwo\nthree\n", call("run", command="head -1 file"), without_status, "from line 2"),
        (b"db://me:hunter2@host\n", call("search"), lambda _: "db://me:[redacted]@host\n", "secret"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_write_that_would_lose_something_is_refused(bench, content, look, change, words):
    file = bench.put("file", content)
    result = write_back(bench, look, change)
    assert result.failed and words in result.text
    assert file.read_bytes() == content


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (call("edit", path="file", old="old", new="caf\ufffd"), "U+FFFD"),
        (call("edit", path="file", old="\\", new="/", every=True), "middle of a character"),
        (call("edit", path="file", old="2\told", new="new"), "line numbers"),
        (call("edit", path="file", old="old", new="2\tnew"), "line numbers"),
        (call("run", command="echo '\ufffd\\' > file"), "Nothing was run"),
        (call("run", command="echo '⟦0x95⟧\\' > file"), "Nothing was run"),
    ],
)
def test_edits_and_commands_are_held_to_the_same(bench, action, words):
    file = bench.put("file", content := "表\nold\n".encode("shift-jis"))
    result = bench.tool(action)
    assert result.failed and words in result.text
    assert file.read_bytes() == content


def test_writes_that_lose_nothing_go_through(bench):
    bench.put("long", LONG_FILE)
    bench.put("unread", LONG_FILE)
    bench.put("rows.tsv", "1\ta\n2\tb\n")
    bench.put("latin", b"caf\xe9\n")
    bench.play(
        call("read", path="long", start=1, end=1000),
        *(call("read", path="long", start=start, end=start + 999) for start in (1001, 2001, 3001)),
        call("write", path="long", content="value_0 = 0\n"),
        call("write", path="unread", content="other\n"),
        call("write", path="rows.tsv", content="1\ta\n2\tB\n3\tc\n"),
        call("write", path="new.tsv", content="1\ta\n2\tb\n"),
        call("write", path="mask.py", content="MASK = '[redacted] ⟦0xEFBFBD⟧'\n"),
        call("edit", path="latin", old="caf⟦0xE9⟧", new="th⟦0xE9⟧"),
        "Done.",
    )
    assert [each.text for each in bench.model.requests[-1].results if each.failed] == []
    assert (bench.folder / "mask.py").read_text() == "MASK = '[redacted] \ufffd'\n"
    assert (bench.folder / "latin").read_bytes() == b"th\xe9\n"
