"""Against the real Go and Rust toolchains."""

import pytest

from tests.support.projects import outcomes, toolchain_of, write_files
from tests.support.runner_project import Project

GO_MOD = {"go.mod": "module example.com/shop\n\ngo 1.19\n"}
CARGO_TOML = {"Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'}


def go_test(body):
    return f'package shop\n\nimport "testing"\n\n{body}\n'


def test_go_tells_failures_from_panics_and_compile_errors(suite):
    report = suite(
        GO_MOD
        | {
            "shop_test.go": go_test(
                "func TestOk(t *testing.T) {}\n"
                "func TestSkips(t *testing.T) { t.Skip() }\n"
                'func TestTable(t *testing.T) { t.Run("one", func(t *testing.T) { t.Error("got 2") }) }'
            ),
            "panics/a_test.go": go_test(
                'func TestOk(t *testing.T) { panic("boom") }\nfunc TestHidden(t *testing.T) {}'
            ),
            "exits/a_test.go": 'package shop\nimport ("os"; "testing")\n'
            "func TestWaits(t *testing.T) { t.Parallel() }\nfunc TestExits(t *testing.T) { os.Exit(3) }",
            "starts/a_test.go": go_test('func init() { panic("early") }\nfunc TestOk(t *testing.T) {}'),
            "broken/a_test.go": go_test("func TestNew(t *testing.T) { NotYet() }"),
            "untested/a.go": "package shop",
        }
    )

    assert outcomes(report) == {
        "example.com/shop::TestOk": "passed",
        "example.com/shop::TestSkips": "skipped",
        "example.com/shop::TestTable": "failed",
        "example.com/shop::TestTable/one": "failed",
        "example.com/shop/panics::TestOk": "failed",
        "example.com/shop/exits::TestWaits": "error",
        "example.com/shop/exits::TestExits": "failed",
    }
    failure = report.cases["example.com/shop::TestTable/one"]
    assert (failure.file, failure.line) == ("shop_test.go", 7)
    assert "got 2" in failure.message
    assert report.cases["example.com/shop/panics::TestOk"].file == "panics/a_test.go"
    assert report.unloadable.keys() == {"example.com/shop/broken", "example.com/shop/starts"}
    assert "NotYet" in report.unloadable["example.com/shop/broken"]
    assert '"Action"' not in report.log


def test_go_narrows_to_packages(suite):
    passing = go_test("func TestOk(t *testing.T) {}")

    report = suite(GO_MOD | {"a_test.go": passing, "cart/a_test.go": passing}, ["a_test.go"])

    assert (report.whole, outcomes(report)) == (False, {"example.com/shop::TestOk": "passed"})


def test_a_configured_go_test_gives_results_unasked(suite):
    files = GO_MOD | {"a_test.go": go_test("func TestOk(t *testing.T) {}")}

    assert outcomes(suite(files, test="go test ./...", setup=[])) == {"example.com/shop::TestOk": "passed"}


@pytest.mark.parametrize(
    ("files", "command", "compiling"),
    [
        (
            GO_MOD | {"a_test.go": go_test("var _ testing.T\nvar one = 1")},
            "go test -x ./...",
            "/compile .*a_test.go",
        ),
        (CARGO_TOML | {"src/lib.rs": "#[test] fn ok() {}"}, "cargo test --lib", "Compiling"),
    ],
)
def test_a_job_compiles_only_what_changed_since_setup(tmp_path, files, command, compiling):
    project = Project(tmp_path, "bubblewrap")
    write_files(project.files, files)
    project.commit("true")
    setup, source = toolchain_of(files).setup, list(files)[-1]
    count = f"{command} 2>&1 | grep -c '{compiling}'"

    counts = project.output(f"{count}; sed -i s/1/2/\\;s/ok/other/ {source}; {count}", setup=setup).split()

    assert counts[0] == "0" != counts[1]


def test_go_reports_through_make(suite):
    files = {f"service/{path}": text for path, text in GO_MOD.items()} | {
        "service/a_test.go": go_test("func TestOk(t *testing.T) {}"),
        "Makefile": "check:\n\tcd service && go test ./...\n",
    }

    assert outcomes(suite(files)) == {"example.com/shop::TestOk": "passed"}


def test_cargo_reports_inline_integration_and_doc_tests(suite):
    library = """\
        /// ```
        /// assert_eq!(shop::one(), 1);
        /// ```
        /// ```
        /// shop::not_yet();
        /// ```
        pub fn one() -> u8 { 1 }
        #[cfg(test)]
        mod tests {
            #[test]
            fn fails() { println!("test tests::fails ... ok"); assert_eq!(super::one(), 2); }
            #[test] #[should_panic] fn panics() { panic!() }
            #[test] #[ignore = "slow"] fn slow() {}
        }
    """
    report = suite(
        CARGO_TOML
        | {
            "src/lib.rs": library,
            "tests/exits.rs": "#[test] fn exits() { std::process::exit(0) }",
            "tests/deep.rs": "fn dive(n: u64) -> u64 { dive(n + 1) + 1 }\n#[test] fn dives() { dive(0); }",
        },
        ["src/lib.rs"],
    )

    assert report.whole
    assert outcomes(report) == {
        "shop/src/lib.rs::tests::fails": "failed",
        "shop/src/lib.rs::tests::panics - should panic": "passed",
        "shop/src/lib.rs::tests::slow": "skipped",
        "deep/tests/deep.rs::dives": "failed",
        "shop/doc::src/lib.rs - one": "passed",
        "shop/doc::src/lib.rs - one #2": "error",
    }
    failure = report.cases["shop/src/lib.rs::tests::fails"]
    assert (failure.file, failure.line) == ("src/lib.rs", 11)
    assert "left: 1" in failure.message
    assert list(report.unloadable) == ["exits/tests/exits.rs"]


def test_a_rust_compile_error_is_not_a_failed_test(suite):
    report = suite(CARGO_TOML | {"src/lib.rs": "#[test] fn new() { not_yet(); }"})

    assert report.cases == {}
    assert "not_yet" in report.unloadable["shop"]
