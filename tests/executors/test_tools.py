import pytest

from flowkeeper.executors.builtin.tools import MAX_FILE_BYTES, MAX_OUTPUT
from flowkeeper.playground.model import call


def test_a_role_gets_only_its_tools(bench):
    result = bench.tool(call("write", path="new.py", content=""), tools=["read", "search"])
    assert bench.model.requests[0].tools == ["read", "search"]
    assert result.failed and not (bench.folder / "new.py").exists()


def test_a_role_may_have_no_tools(bench, each_protocol):
    assert bench.play("Done.", tools=[]).artifact == "Done."


def test_read_numbers_lines_as_git_does(bench):
    bench.put("a.txt", "\ufeffone\r\ntwo\x0cstill two\r\nthree\r\nfour")
    assert bench.tool(call("read", path="a.txt", end=1)).text == "1\tone"
    assert bench.tool(call("read", path="a.txt", start=3, end=99)).text == "3\tthree\n4\tfour"


def test_read_says_where_a_long_file_goes_on(bench):
    bench.put("long.txt", "x" * 100_000 + "\n" + "line\n" * 50_000)
    text = bench.tool(call("read", path="long.txt")).text
    first, *_, last, hint = text.split("\n")
    assert len(text) < MAX_OUTPUT + 100
    assert first.endswith("[99000 more characters]")
    assert hint == f"[The file has 50001 lines. Read on from line {int(last.split()[0]) + 1}.]"


@pytest.mark.parametrize(
    ("content", "arguments", "words"),
    [
        (b"\x89PNG\0", {}, "binary"),
        (b"x" * (MAX_FILE_BYTES + 1), {}, "over 5,000,000 bytes"),
        (b"one\n", {"start": 5}, "lines 1 to 1"),
        (b"", {"path": "missing.py"}, "No such file"),
        (b"", {"path": "."}, "list files"),
    ],
    ids=["binary", "huge", "range", "missing", "folder"],
)
def test_read_says_why_it_cant(bench, content, arguments, words):
    bench.put("file", content)
    result = bench.tool(call("read", **{"path": "file"} | arguments))
    assert result.failed and words in result.text


def test_search_finds_and_lists_what_git_doesnt_ignore(bench):
    for path in ("src/größe.py", "src/b.js", "build/c.py"):
        bench.put(path, "total = 12\n")
    bench.put(".gitignore", "build/\n")
    assert bench.tool(call("search", pattern=r"\d+$", path="*.py")).text == "src/größe.py:1:total = 12"
    assert bench.tool(call("search")).text == ".gitignore\nsrc/b.js\nsrc/größe.py"


def test_a_pattern_is_never_a_command_or_an_option(bench):
    bench.put("a.txt", "--help'; touch made; '\n")
    assert bench.tool(call("search", pattern="--help'; touch made; '")).text.startswith("a.txt:1:")
    assert not (bench.folder / "made").exists()


def test_search_tells_no_match_from_a_broken_pattern(bench):
    bench.put("a.txt", "one\n")
    assert bench.tool(call("search", pattern="two")).text == "Nothing found."
    assert bench.tool(call("search", pattern="add(")).failed


@pytest.mark.parametrize("line", ["match", "match" * 1000], ids=["short", "long"])
def test_search_is_bounded(bench, line):
    bench.put("a.txt", f"{line}\n" * 1000)
    text = bench.tool(call("search", pattern="match")).text
    assert len(text) < MAX_OUTPUT + 100
    assert text.endswith("Narrow the pattern or the path.]")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\nb\nc\n", b"a\nB\n\\1\nc\n"),
        (b"a\r\nb\r\nc", b"a\r\nB\r\n\\1\r\nc"),
        (b"top\na\r\nb\r\nend\n", b"top\na\r\nB\r\n\\1\r\nend\n"),
        (b"\xef\xbb\xbfa\nb\n", b"\xef\xbb\xbfa\nB\n\\1\n"),
        (b"caf\xe9\na\nb\n", b"caf\xe9\na\nB\n\\1\n"),
    ],
    ids=["lf", "crlf", "mixed", "bom", "latin-1"],
)
def test_edit_keeps_every_other_byte_and_the_mode(bench, before, after):
    file = bench.put("file", before)
    file.chmod(0o755)
    bench.tool(call("edit", path="file", old="a\nb", new="a\nB\n\\1"))
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (after, 0o755)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("x = 1", "x = 2", "2 times, at lines 1, 4"),
        ("    return total(x)", "", "5\t\treturn total(x)"),
        ("return totals(x)", "", "5\t\treturn total(x)"),
        ("something else entirely", "", "nothing there is like it"),
        ("def f", "def f", "the same"),
        ("def f", "def é", "isn't UTF-8"),
    ],
)
def test_an_edit_that_misses_helps_and_changes_nothing(bench, old, new, words):
    content = b"x = 1\n# caf\xe9\ndef f():\n\tx = 1\n\treturn total(x)\n"
    file = bench.put("a.py", content)
    result = bench.tool(call("edit", path="a.py", old=old, new=new))
    assert result.failed and words in result.text
    assert file.read_bytes() == content


def test_edit_can_replace_every_occurrence(bench):
    file = bench.put("a.py", "x = x\n")
    bench.tool(call("edit", path="a.py", old="x", new="y", every=True))
    assert file.read_text() == "y = y\n"


def test_write_keeps_a_files_line_endings_and_mark(bench):
    file = bench.put("a.ps1", "\ufeffold\r\n")
    bench.tool(call("write", path="a.ps1", content="one\ntwo\n"))
    assert file.read_bytes() == "\ufeffone\r\ntwo\r\n".encode()


def test_a_write_that_fails_is_told_to_the_model(bench):
    bench.put("file", "")
    assert bench.tool(call("write", path="file/below", content="x")).failed


def test_run_keeps_the_ends_of_long_output(bench):
    text = bench.tool(call("run", command="seq 1000000; exit 3")).text
    assert len(text) < MAX_OUTPUT + 200
    assert text.startswith("1\n2\n") and text.endswith("1000000\n[Exit status 3]")


def test_run_kills_a_command_that_hangs(bench):
    result = bench.tool(call("run", command="sleep 600", timeout=1))
    assert result.text == "[Killed after 1 s]"


def test_a_command_too_long_for_the_system_doesnt_end_the_stage(bench):
    result = bench.tool(call("run", command=f"echo {'x' * 200_000} | wc -c"))
    assert result.failed and "Write a file" in result.text
