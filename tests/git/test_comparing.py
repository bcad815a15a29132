import pytest

from flowkeeper.engine.protocol import Toolchain
from flowkeeper.engine.trees import Comparison, Trees
from flowkeeper.git.comparing import compare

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
        (CODE + INLINE.replace("1", "2"), True),
        (CODE + INLINE.replace("fn is", "#[ignore]\nfn is"), True),
        (CODE + INLINE.replace("#[test]", "// #[test]"), True),
        (FIXED, True),
        (None, True),
    ],
)
def test_only_the_added_lines_of_an_inline_file_are_frozen(judge, fixed, edited):
    assert judge({"lib.rs": CODE + INLINE}, {"lib.rs": fixed}).edited_tests == (["lib.rs"] if edited else [])
