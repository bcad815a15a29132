"""Against the real Go toolchain."""

import pytest

from tests.support.compiled import compiled, workflow
from tests.support.projects import outcomes, toolchain_of

GO_MOD = {"go.mod": "module shop\n\ngo 1.20\n"}
OK = "func TestOk(t *testing.T) {}"


def go_test(*lines, imports=()):
    names = "; ".join(f'"{name}"' for name in ("testing", *imports))
    return "\n".join(["package shop", f"import ({names})", *lines, ""])


@pytest.fixture
def go(tmp_path):
    def run(files, narrowed=(), seconds=300, **config):
        with compiled(tmp_path, GO_MOD | files, **{"setup": [], **config}) as suite:
            return suite(narrowed, test_seconds=seconds)

    return run


def test_a_package_that_does_not_build_or_start_hides_no_other(go):
    report = go(
        {
            "shop_test.go": go_test(
                'func TestVetObjects(t *testing.T) { t.Logf("%d", "text") }',
                "func TestSkips(t *testing.T) { t.Skip() }",
                'func TestTable(t *testing.T) { t.Run("one", func(t *testing.T) { t.Error("got 2") }) }',
            ),
            "starts/a_test.go": go_test('func init() { panic("early") }', OK),
            "broken/a_test.go": go_test("func TestNew(t *testing.T) { NotYet() }"),
            "untested/a.go": "package shop",
        }
    )

    assert outcomes(report) == {
        "shop::TestVetObjects": "passed",
        "shop::TestSkips": "skipped",
        "shop::TestTable": "failed",
        "shop::TestTable/one": "failed",
    }
    assert [name for name, case in report.cases.items() if case.skips_itself] == ["shop::TestSkips"]
    failure = report.cases["shop::TestTable/one"]
    assert (failure.file, failure.line) == ("shop_test.go", 5)
    assert "got 2" in failure.message
    assert report.unloadable.keys() == {"shop/broken", "shop/starts"}
    assert "broken/a_test.go:3:30: undefined: NotYet" in report.unloadable["shop/broken"]
    assert "panic: early" in report.unloadable["shop/starts"]
    assert '"Action"' not in report.log


def test_tests_are_listed_without_running_or_chosen_by_name(tmp_path):
    tests = go_test('func TestDies(t *testing.T) { panic("ran") }', OK, OK.replace("Ok", "OkToo"))

    with compiled(tmp_path, GO_MOD | {"a_test.go": tests}, setup=[]) as suite:
        listed, chosen = suite(lists=True), suite(["a_test.go"], tests=["TestOk"])

    assert (listed.is_listing, listed.exit_code) == (True, 0)
    assert list(listed.cases) == ["shop::TestDies", "shop::TestOk", "shop::TestOkToo"]
    assert (outcomes(chosen), chosen.whole) == ({"shop::TestOk": "passed"}, False)


def test_each_crash_is_pinned_on_its_test_and_the_rest_still_run(go):
    rows = (
        'for _, row := range []string{"a", "b (1+1)", "c"} { t.Run(row, func(t *testing.T) { check(row) }) }'
    )
    report = go(
        {
            "panics/a_test.go": go_test(
                'func check(row string) { if len(row) > 1 { panic("boom") } }',
                f"func TestTable(t *testing.T) {{ {rows} }}",
                "func dive() int { return dive() + 1 }",
                "func TestDives(t *testing.T) { debug.SetMaxStack(1 << 20); dive() }",
                OK,
                imports=["runtime/debug"],
            ),
            "exits/a_test.go": go_test(
                "func TestSleeps(t *testing.T) { t.Parallel(); time.Sleep(time.Second) }",
                "func TestExits(t *testing.T) { t.Parallel(); time.Sleep(time.Second / 5); os.Exit(3) }",
                "func TestDives(t *testing.T) {}",
                imports=["os", "time"],
            ),
        }
    )

    assert outcomes(report) == {
        "shop/panics::TestTable": "failed",
        "shop/panics::TestTable/a": "passed",
        "shop/panics::TestTable/b_(1+1)": "failed",
        "shop/panics::TestTable/c": "passed",
        "shop/panics::TestDives": "failed",
        "shop/panics::TestOk": "passed",
        "shop/exits::TestSleeps": "passed",
        "shop/exits::TestExits": "failed",
        "shop/exits::TestDives": "passed",
    }
    assert "panic: boom" in report.cases["shop/panics::TestTable/b_(1+1)"].message
    assert "stack overflow" in report.cases["shop/panics::TestDives"].message
    assert report.cases["shop/exits::TestDives"].file == "exits/a_test.go"
    assert (report.cut_short, report.unloadable) == (False, {})


def test_a_hang_is_not_blamed_on_the_tests_that_wait_for_it(go):
    parallel = 'func Test%s(t *testing.T) { t.Run("row", func(t *testing.T) { t.Parallel(); %s }) }'
    files = {
        "a_test.go": go_test(
            parallel % ("Waits", ""),
            "func TestSpins(t *testing.T) { for {} }",
            parallel % ("Sleeps", "for { time.Sleep(time.Second) }"),
            OK,
            imports=["time"],
        )
    }

    report = go(files, seconds=3)

    assert {name: case.hung for name, case in report.cases.items() if case.outcome != "passed"} == {
        "shop::TestSpins": True,
        "shop::TestSleeps": False,
        "shop::TestSleeps/row": True,
    }
    assert (len(report.cases), report.cut_short) == (6, False)


def test_a_run_is_narrowed_to_packages(go):
    report = go({"a_test.go": go_test(OK), "cart/a_test.go": go_test(OK)}, ["a_test.go"])

    assert (report.whole, outcomes(report)) == (False, {"shop::TestOk": "passed"})


def test_a_configured_command_gives_results_unasked(go):
    assert outcomes(go({"a_test.go": go_test(OK)}, test="go test ./...")) == {"shop::TestOk": "passed"}


def test_through_make_a_crash_is_named_and_cuts_the_run_short(go):
    files = {
        "a_test.go": go_test('func TestPanics(t *testing.T) { panic("boom") }', OK),
        "Makefile": "check:\n\tgo test ./...\n",
    }

    report = go(files, test="GOFLAGS='-json -count=1' make check")

    assert (outcomes(report), report.cut_short) == ({"shop::TestPanics": "failed"}, True)


def test_every_module_of_a_workspace_is_tested_against_the_others(tmp_path):
    files = {
        "go.work": "go 1.20\nuse (\n\t./api // The server.\n\t./lib\n)\n",
        "lib/go.mod": "module example.com/lib/v2\ngo 1.20\n",
        "lib/lib.go": "package shop\nconst One = 1",
        "lib/a_test.go": go_test(OK),
        "api/go.mod": "module example.com/api\ngo 1.20\n",
        "api/a_test.go": 'package api\nimport ("testing"; "example.com/lib/v2")\n'
        "func TestOne(t *testing.T) { if shop.One != 1 { t.Fail() } }",
    }

    with compiled(tmp_path, files) as suite:
        report, narrowed = (
            suite(changes={"lib/lib.go": "package shop\nconst One = 2"}),
            suite(["lib/a_test.go"]),
        )

    assert {case.file: case.outcome for case in report.cases.values()} == {
        "api/a_test.go": "failed",
        "lib/a_test.go": "passed",
    }
    assert list(narrowed.cases) == ["Go (lib): example.com/lib/v2::TestOk"]


def test_vendored_modules_need_no_network(tmp_path):
    files = {
        "go.mod": "module shop\ngo 1.20\nrequire example.com/one v1.0.0\n",
        "vendor/modules.txt": "# example.com/one v1.0.0\n## explicit\nexample.com/one\n",
        "vendor/example.com/one/one.go": "package one\nconst One = 1",
        "a_test.go": go_test("var _ = one.One", OK, imports=["example.com/one"]),
    }

    with compiled(tmp_path, files) as suite:
        assert outcomes(suite()) == {"shop::TestOk": "passed"}


def test_tests_that_are_kept_in_a_module_of_their_own_are_found():
    apart = {"tests/go.mod": "module tests\nreplace shop => ../\n", "tests/a_test.go": ""}

    (suite,) = toolchain_of(GO_MOD | apart).suites

    assert suite.test == "cd tests && go test -json -count=1 {TESTS}"


@pytest.mark.parametrize(
    ("commands", "options"),
    [
        (["go test ./...", "go test -race ./..."], " -race"),
        (["go test -tags 'unit fts5' ./...", "go test -tags=fts5,slow ./..."], " -tags=fts5"),
        (["go test ./...", "go test -tags=purego ./..."], ""),
        (["go test -tags integration ./..."], ""),
    ],
)
def test_the_options_that_ci_tests_with_are_kept(commands, options):
    toolchain = toolchain_of(GO_MOD | {"a_test.go": ""} | workflow(*commands))

    assert toolchain.test == f"go test -json -count=1{options} {{TESTS}}"
    assert f"{options} -exec" in toolchain.setup[-1]


def test_a_hang_that_floods_the_output_loses_no_other_result(go):
    floods = (
        'func TestFloods(t *testing.T) { for range [32_000]int{} { fmt.Printf("%1000d\\n", 1) }; for {} }'
    )

    report = go({"a_test.go": go_test(floods, OK, imports=["fmt"]), "b/a_test.go": go_test(OK)}, seconds=5)

    assert outcomes(report) == {
        "shop::TestFloods": "failed",
        "shop::TestOk": "passed",
        "shop/b::TestOk": "passed",
    }
    assert report.cases["shop::TestFloods"].file == "a_test.go"


def test_ids_hold_no_address_and_a_failure_that_a_test_expects_is_none(go):
    inner = 'testing.InternalTest{Name: "TestExpects/inner", F: func(t *testing.T) { t.Fail() }}'
    tests = [
        'func TestNamed(t *testing.T) { t.Run(fmt.Sprintf("%p", t), func(*testing.T) { panic(1) }) }',
        "func every(string, string) (bool, error) { return true, nil }",
        f"func TestExpects(t *testing.T) {{ testing.RunTests(every, []testing.InternalTest{{{inner}}}) }}",
    ]

    assert outcomes(go({"a_test.go": go_test(*tests, imports=["fmt"])})) == {
        "shop::TestNamed": "failed",
        "shop::TestNamed/0x...": "failed",
        "shop::TestExpects": "passed",
    }
