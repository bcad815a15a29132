"""Against the real CMake and CTest."""

import pytest

from flowkeeper.toolchains.paths import changes_runner_config, matcher_for_tests
from tests.support.compiled import compiled
from tests.support.projects import outcomes, toolchain_of

SCRIPT = """\
cmake_minimum_required(VERSION 3.10)
project(shop C)
option(SHOP_BUILD_TESTS "Build the tests" OFF)
add_library(shop shop.c)
link_libraries(shop)
if(SHOP_BUILD_TESTS)
  enable_testing()
  add_executable(onetest onetest.c)
  add_test(NAME one COMMAND onetest)
  add_executable(ways EXCLUDE_FROM_ALL tests/ways.c)
  add_test(NAME passes COMMAND ways p)
endif()
"""
SHOP = {
    "CMakeLists.txt": SCRIPT,
    "shop.c": "int one(void) { return 1; }\n",
    "onetest.c": "#include <assert.h>\nint one(void);\nint main(void) { assert(one() == 1); }\n",
    "tests/ways.c": """\
        int main(int count, char **words) {
          switch (*words[1]) { case 'h': for (;;); case 'c': __builtin_trap(); case 's': return 77; }
          return *words[1] == 'f';
        }
    """,
}
NEW_TEST = "add_executable(new tests/fresh.c)\nadd_test(NAME new COMMAND new)\n"


def test_each_way_to_end_is_told_apart(tmp_path):
    more = """
        foreach(way hangs hangs-long crashes skips fails prepared off)
          add_test(NAME ${way} COMMAND ways ${way})
        endforeach()
        set_tests_properties(hangs-long PROPERTIES TIMEOUT 3600)
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
        set_tests_properties(fails PROPERTIES FIXTURES_SETUP data)
        set_tests_properties(prepared PROPERTIES FIXTURES_REQUIRED data)
        set_tests_properties(off PROPERTIES DISABLED ON)
    """

    with compiled(tmp_path, SHOP | {"CMakeLists.txt": SCRIPT + more}) as suite:
        report = suite(test_seconds=2)

    assert outcomes(report) == {
        **dict.fromkeys(["one", "passes"], "passed"),
        **dict.fromkeys(["hangs", "hangs-long", "crashes", "fails"], "failed"),
        **dict.fromkeys(["skips", "off"], "skipped"),
        "prepared": "error",
    }
    assert [name for name, case in report.cases.items() if case.hung] == ["hangs", "hangs-long"]
    assert "Exception" in report.cases["crashes"].message
    assert (report.cases["one"].file, report.cases["fails"].file) == ("onetest.c", "tests/ways.c")


def test_the_tree_under_test_is_built_and_no_old_program_is_run(tmp_path):
    with compiled(tmp_path, SHOP) as suite:
        changed = suite(["onetest.c"], {"shop.c": "int one(void) { return 2; }"})
        broken = suite(changes={"onetest.c": "int main(void) { return not_yet; }"})

    assert (outcomes(changed), changed.whole) == ({"one": "failed"}, False)
    assert "one() == 1" in changed.cases["one"].message
    assert (outcomes(broken), list(broken.unloadable)) == ({"passes": "passed"}, ["onetest"])
    assert "onetest.c:1:25: error" in broken.unloadable["onetest"]
    assert broken.exit_code


def test_a_new_test_may_be_on_a_tree_without_its_script_or_its_source(tmp_path):
    with compiled(tmp_path, SHOP) as suite:
        unlisted = suite(["tests/fresh.c"], {"tests/fresh.c": "int main(void) { return 1; }"})
        (tmp_path / "tests/fresh.c").unlink()
        absent = suite(changes={"CMakeLists.txt": SCRIPT + NEW_TEST})

    assert list(unlisted.unloadable) == ["tests/fresh.c"]
    assert (outcomes(absent), list(absent.unloadable)) == ({"one": "passed", "passes": "passed"}, ["new"])


def test_a_configured_ctest_gives_results_unasked(tmp_path):
    command = "cd build && make ways && ctest -R passes"

    with compiled(tmp_path, SHOP, test=command, setup=toolchain_of(SHOP).setup[:1]) as suite:
        assert outcomes(suite(["onetest.c"])) == {"passes": "passed"}


def test_a_program_that_is_run_as_a_test_is_a_test_file():
    is_test = matcher_for_tests(toolchain_of(SHOP | {"latest.c": ""}))

    assert [is_test(path) for path in ("onetest.c", "src/CartTest.cpp", "shop.c", "latest.c")] == [
        True,
        True,
        False,
        False,
    ]


def test_cmake_without_ctest_is_left_to_the_makefile():
    files = {"CMakeLists.txt": "project(shop C)\n# enable_testing()", "Makefile": "test:\n\t./run"}

    assert toolchain_of(files).test == "make test"


@pytest.mark.parametrize(
    ("after", "is_setting"),
    [
        (SCRIPT + NEW_TEST, False),
        (SCRIPT + NEW_TEST + "set_tests_properties(new PROPERTIES TIMEOUT 5)", False),
        (
            SCRIPT.replace("shop.c", "shop.c cart.c") + "# set_tests_properties(one PROPERTIES DISABLED ON)",
            False,
        ),
        (SCRIPT + "SET_TESTS_PROPERTIES(one PROPERTIES DISABLED ON)", True),
        (SCRIPT + NEW_TEST + 'set_property(TEST new "one" PROPERTY WILL_FAIL ON)', True),
        (SCRIPT.replace("COMMAND onetest", "COMMAND true"), True),
        (SCRIPT + "set(CMAKE_CROSSCOMPILING_EMULATOR true)", True),
    ],
)
def test_a_change_to_settings_is_told_from_a_new_test(after, is_setting):
    toolchain = toolchain_of(SHOP)

    assert changes_runner_config("CMakeLists.txt", SCRIPT.encode(), after.encode(), toolchain) == is_setting
