"""Against the real Cargo."""

from tests.support.compiled import compiled
from tests.support.projects import outcomes

OK = "#[test] fn ok() {}\n"


def package(name, more=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{more}'


SHOP = {"Cargo.toml": package("shop"), "src/lib.rs": ""}
WORKSPACE = {
    "Cargo.toml": '[workspace]\nmembers = ["crates/*"]\nresolver = "2"\n',
    **{f"crates/{name}/Cargo.toml": package(name, "[lib]\ndoctest = false\n") for name in "ab"},
    **{f"crates/{name}/{file}": OK for name in "ab" for file in ("src/lib.rs", "tests/it.rs")},
}


def test_inline_integration_and_doc_tests_are_placed_and_narrowed(tmp_path):
    cart = """\
        /// ```
        /// assert_eq!(shop::cart::one(), 1);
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
    files = SHOP | {
        "src/lib.rs": "pub mod cart;",
        "src/cart.rs": cart,
        "tests/it/main.rs": "mod made;",
        "tests/it/made.rs": "macro_rules! case { ($name:ident) => { #[test] fn $name() {} } }\ncase!(first);",
    }

    with compiled(tmp_path, files) as suite:
        inline, apart = suite(["src/cart.rs"]), suite(["tests/it/made.rs"])

    assert outcomes(inline) == {
        "shop/src/lib.rs::cart::tests::fails": "failed",
        "shop/src/lib.rs::cart::tests::panics - should panic": "passed",
        "shop/src/lib.rs::cart::tests::slow": "skipped",
        "shop/doc::src/cart.rs - cart::one": "passed",
        "shop/doc::src/cart.rs - cart::one #2": "error",
    }
    failure = inline.cases["shop/src/lib.rs::cart::tests::fails"]
    assert (failure.file, failure.line, inline.whole) == ("src/cart.rs", 11, False)
    assert "left: 1" in failure.message
    assert {name: case.file for name, case in apart.cases.items()} == {
        "it/tests/it/main.rs::made::first": "tests/it/made.rs"
    }
    assert '"reason"' not in inline.log


def test_a_listing_has_the_ids_of_a_run_and_runs_nothing(tmp_path):
    example = "/// ```\n/// panic!()\n/// ```\npub fn one() {}\n"
    code = f"{example}{OK}#[test] #[should_panic] fn panics() {{ panic!() }}\n#[test] fn no() {{ panic!() }}"

    with compiled(tmp_path, SHOP | {"src/lib.rs": code}) as suite:
        listed, whole, chosen = suite(lists=True), suite(), suite(["src/lib.rs"], tests=["ok"])

    assert (listed.is_listing, listed.exit_code, len(whole.cases)) == (True, 0, 4)
    assert listed.cases.keys() == whole.cases.keys()
    assert outcomes(chosen) == {"shop/src/lib.rs::ok": "passed"}


def test_each_crash_and_hang_is_pinned_on_its_test_and_the_rest_still_run(tmp_path):
    files = {
        "Cargo.toml": package("shop", '[lib]\ndoctest = false\n[[test]]\nname = "own"\nharness = false\n'),
        "src/lib.rs": "#[test] fn a() { loop {} }\n#[test] fn ab() {}",
        "tests/dies.rs": """\
            fn dive(n: u64) -> u64 { dive(n + 1) + 1 }
            #[test] #[should_panic] fn dives() { dive(0); }
            #[test] fn exits() { std::process::exit(0) }
            #[test] fn last() {}
        """,
        "tests/fine.rs": "#[test] fn a() {}\n#[test] fn aborts() { std::process::abort() }",
        "tests/own.rs": 'fn main() { panic!("wrong") }',
    }

    with compiled(tmp_path, files) as suite:
        report = suite(test_seconds=3)

    assert outcomes(report) == {
        "shop/src/lib.rs::a": "failed",
        "shop/src/lib.rs::ab": "passed",
        "dies/tests/dies.rs::dives - should panic": "failed",
        "dies/tests/dies.rs::exits": "failed",
        "dies/tests/dies.rs::last": "passed",
        "fine/tests/fine.rs::a": "passed",
        "fine/tests/fine.rs::aborts": "failed",
        "own/tests/own.rs::all tests": "failed",
    }
    assert [name for name, case in report.cases.items() if case.hung] == ["shop/src/lib.rs::a"]
    assert "overflowed its stack" in report.cases["dies/tests/dies.rs::dives - should panic"].message
    assert (report.cut_short, report.unloadable) == (False, {})


def test_a_target_that_does_not_compile_hides_no_other(tmp_path):
    new = "#[test] fn new() { not_yet(); }"

    with compiled(tmp_path, WORKSPACE) as suite:
        whole, narrowed = suite(), suite(["crates/b/src/lib.rs"])
        broken = suite(changes={"crates/a/src/lib.rs": new, "crates/b/tests/it.rs": new})

    assert {name: case.file for name, case in whole.cases.items()} == {
        "a/crates/a/src/lib.rs::ok": "crates/a/src/lib.rs",
        "b/crates/b/src/lib.rs::ok": "crates/b/src/lib.rs",
        "it/crates/a/tests/it.rs::ok": "crates/a/tests/it.rs",
        "it/crates/b/tests/it.rs::ok": "crates/b/tests/it.rs",
    }
    assert list(narrowed.cases) == ["b/crates/b/src/lib.rs::ok"]
    assert broken.cases.keys() == {"b/crates/b/src/lib.rs::ok", "it/crates/a/tests/it.rs::ok"}
    assert broken.unloadable.keys() == {"a/crates/a/src/lib.rs", "it/crates/b/tests/it.rs"}
    assert "--> crates/b/tests/it.rs:1:20" in broken.unloadable["it/crates/b/tests/it.rs"]
    assert broken.exit_code


def test_a_feature_that_the_machine_cannot_build_is_reported_and_hides_nothing_else(tmp_path):
    optional = '[lib]\ndoctest = false\n[dependencies]\nsys = { path = "vendor/sys", optional = true }\n'
    files = {
        "Cargo.toml": package("shop", optional),
        "src/lib.rs": f'{OK}#[cfg(feature = "sys")] mod native {{}}',
        "vendor/sys/Cargo.toml": package("sys"),
        "vendor/sys/src/lib.rs": 'compile_error!("no such library");',
    }

    with compiled(tmp_path, files) as suite:
        report = suite()

    assert outcomes(report) == {"shop/src/lib.rs::ok": "passed"}
    assert "no such library" in report.unloadable["sys/vendor/sys/src/lib.rs"]


def test_warnings_and_features_keep_no_test_from_running(tmp_path):
    files = {
        "Cargo.toml": package(
            "shop", '[features]\nextra = []\n[[test]]\nname = "a"\nrequired-features = ["extra"]'
        ),
        "src/lib.rs": "#![deny(warnings)]\nfn unused() {}",
        "tests/a.rs": OK,
    }

    with compiled(tmp_path, files) as suite:
        report = suite(["tests/a.rs"])

    assert outcomes(report) == {"a/tests/a.rs::ok": "passed"}
    assert "unused" not in report.log


def test_a_configured_command_names_a_crash_and_a_compile_error(tmp_path):
    files = SHOP | {"src/lib.rs": "#[test] fn aborts() { std::process::abort() }\n" + OK}

    with compiled(tmp_path, files, test="cargo test --lib", setup=[]) as suite:
        crashed, broken = suite(["src/lib.rs"]), suite(changes={"src/lib.rs": "#[test] fn a() { not_yet() }"})

    assert (outcomes(crashed), crashed.whole, crashed.cut_short) == (
        {"shop/src/lib.rs::aborts": "failed"},
        True,
        True,
    )
    assert crashed.cases["shop/src/lib.rs::aborts"].file == "src/lib.rs"
    assert broken.cases == {}
    assert "not_yet" in broken.unloadable["shop"]


def test_with_no_lock_file_a_dependency_is_taken_at_a_version_that_compiles(tmp_path):
    files = {
        "Cargo.toml": package("shop", '[lib]\ndoctest = false\n[dependencies]\nrecent = "0.1"'),
        "src/lib.rs": OK,
        ".cargo/config.toml": '[source]\ncrates-io.replace-with = "here"\nhere.directory = "vendor"',
        "vendor/old/Cargo.toml": package("recent"),
        "vendor/new/Cargo.toml": package("recent", 'rust-version = "1.999"').replace("0.1.0", "0.1.1"),
    }
    for version in ("old", "new"):
        files |= {
            f"vendor/{version}/src/lib.rs": "",
            f"vendor/{version}/.cargo-checksum.json": '{"files": {}}',
        }

    with compiled(tmp_path, files) as suite:
        assert outcomes(suite()) == {"shop/src/lib.rs::ok": "passed"}


def test_an_example_that_hangs_is_named(tmp_path):
    with compiled(tmp_path, SHOP | {"src/lib.rs": "/// ```\n/// loop {}\n/// ```\npub fn a() {}"}) as suite:
        report = suite(test_seconds=3)

    assert {name: case.hung for name, case in report.cases.items()} == {"shop/doc::src/lib.rs - a": True}
