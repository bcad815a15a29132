import pytest

from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.engine.trees import Comparison, Trees
from flowkeeper.git.committing import commit_on
from flowkeeper.git.comparing import compare
from flowkeeper.git.merging import merge_tests
from flowkeeper.git.objects import FILE, Content

CODE = "fn one() -> u8 {\n    2\n}\n"
INLINE = "\n#[test]\nfn is_one() {\n    assert_eq!(one(), 1);\n}\n"
FIXED = CODE.replace("2", "1")
BASE = {"app.py": "bug\n", "lib.rs": CODE, "tests/test_old.py": "old\n", "pyproject.toml": "[project]\n"}


@pytest.fixture
def judge(repository, commit):
    def judge(tests, fix):
        return compare(
            repository, Trees(base=commit(BASE), tests=commit(tests), work=commit(fix)), Toolchain()
        )

    return judge


def test_a_plain_fix_edits_nothing(judge):
    fix = {"app.py": "fixed\n", "pyproject.toml": '[project]\nversion = "2"\n'}
    expected = Comparison(new_tests=["tests/test_new.py"], changed=list(fix))
    assert judge({"tests/test_new.py": "new\n"}, fix) == expected


@pytest.mark.parametrize("content", ["new\nskip\n", None])
def test_any_change_to_a_new_test_file_is_an_edit(judge, content):
    comparison = judge({"tests/test_new.py": "new\n"}, {"tests/test_new.py": content})
    assert comparison.edited_tests == ["tests/test_new.py"]


PYTHON = "import sys, os\ndef test_a():\n  assert total( [1,2],'a b' )==0xA  #why\n  assert os\n"
BLACK = (
    "import os\nimport sys\n\n\ndef test_a():\n    assert (\n"
    '        total([1, 2,], "a b") == 0xa\n    )  # why\n    assert os\n'
)
SCRIPT = "test('it\\'s', t => { const {a} = require('../a')\n  assert.equal((a(2)), 2) })"
PRETTIER = 'test("it\'s", (t) => {\n  const { a } = require("../a");\n  assert.equal(a(2), 2);\n});\n'


@pytest.mark.parametrize(
    ("name", "written", "left", "edited"),
    [
        ("test_new.py", PYTHON, BLACK, False),
        ("test_new.py", PYTHON, PYTHON.replace("\n", "\r\n"), False),
        ("test_new.py", PYTHON, BLACK.replace("a b", "ab"), True),
        ("test_new.py", PYTHON, BLACK.replace("    assert os", "assert os"), True),
        ("test_new.py", PYTHON, BLACK.replace("0xa", "0xa,"), True),
        ("test_new.py", PYTHON, BLACK.replace("import sys", "import fake as sys"), True),
        ("test_new.py", "from a import b as c\n", "from a import c as b\n", True),
        ("new.test.js", SCRIPT, PRETTIER, False),
        ("new.test.js", SCRIPT, PRETTIER.replace("test(", "test.skip("), True),
        ("conftest.py", "x=1\n", "x = 1\n", False),
        ("rows.json", '{"a":[1,2]}', '{\n  "a": [1, 2]\n}\n', False),
        ("rows.json", '{"a":[1,2]}', '{"a":[12]}', True),
        (
            "test_new.py",
            "from a import b\nfrom fake import c\n",
            "from a import c\nfrom fake import b\n",
            True,
        ),
        ("test_new.py", "from a import b\n", "from .a import b\n", True),
        ("new_spec.rb", "expect( a ).to eq('b')\n", '  expect(a).to eq("b")\r\n', False),
        ("new_spec.rb", "# Why\nexpect(a).to eq(1)\n", "# Why expect(a).to eq(1)\n", True),
        ("rows.csv", "a,,b\n", "a,b,\n", True),
        ("table.golden", "a  b\n", "a b\n", True),
    ],
)
def test_a_formatter_does_not_edit_a_test(judge, name, written, left, edited):
    comparison = judge({f"tests/{name}": written}, {f"tests/{name}": left})

    assert bool(comparison.edited_tests or comparison.edited_config) == edited


@pytest.mark.parametrize(
    ("start", "added", "left", "end", "edited"),
    [
        ("def test_a():\n    a()\n", "    near(b,1)\n", "    near(b, 1)\n", "", False),
        ("def test_a():\n    a()\n", "    near(b,1)\n", "    near(b, 1, delta=9)\n", "", True),
        ('ROWS = """\na 1\n', "b 2\n", "", '"""\n', True),
    ],
)
def test_nor_does_it_weaken_a_line_in_an_older_file(repository, commit, start, added, left, end, edited):
    base, tests = (commit({"test_a.py": start + lines + end}) for lines in ("", added))
    work = commit({"test_a.py": start + left + end + "OTHER = 1\n"})

    assert (
        bool(compare(repository, Trees(base=base, tests=tests, work=work), Toolchain()).edited_tests)
        == edited
    )


def test_a_mended_inline_test_leaves_the_fix_in_its_file(repository, commit, files):
    def source(code, expected):
        return {"lib.rs": f"{code}\n#[cfg(test)]\nmod tests {{{INLINE.replace('1', expected)}}}\n"}

    base, tests, work = commit(BASE), commit(source(CODE, "3")), commit(source(FIXED, "4"))
    mended = commit_on(
        repository, tests.commit, {"lib.rs": Content(FILE, source(CODE, "1")["lib.rs"].encode())}, "Mend"
    )

    merged, conflicts = merge_tests(repository, Trees(base=base, tests=tests, work=work), mended, Toolchain())

    assert files(merged)["lib.rs"].split() == source(FIXED, "1")["lib.rs"].split()
    assert conflicts == ["lib.rs"]


def test_runner_configuration_is_noticed(judge):
    fix = {"pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-k old"\n', "pytest.ini": ""}
    assert judge({}, fix).edited_config == ["pyproject.toml", "pytest.ini"]


def test_other_tests_are_put_back(judge, files):
    fix = {"app.py": "fixed\n", "tests/test_old.py": "weaker\n", "tests/helper.py": "added\n"}
    assert files(judge({}, fix).with_tests_restored) == BASE | {"app.py": "fixed\n"}


@pytest.mark.parametrize(
    ("fixed", "edited"),
    [
        (FIXED + INLINE, False),
        ("use std::fmt;\n" + FIXED + INLINE + "\nfn helper() {}\n", False),
        (FIXED + INLINE.rstrip(), False),
        (FIXED + INLINE.replace("(one(), 1)", "(\n        one(),\n        1\n    )"), False),
        (CODE + INLINE.replace("1", "2"), True),
        (CODE + INLINE.replace("fn is", "#[ignore]\nfn is"), True),
        (CODE + INLINE.replace("#[test]", "// #[test]"), True),
        (FIXED, True),
        (None, True),
    ],
)
def test_only_the_added_lines_of_an_inline_file_are_frozen(judge, fixed, edited):
    assert judge({"lib.rs": CODE + INLINE}, {"lib.rs": fixed}).edited_tests == (["lib.rs"] if edited else [])
