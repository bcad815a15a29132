"""What is detected for Cargo's packages and workspaces."""

import re

import pytest

from flowkeeper.toolchains.paths import matcher_for_tests
from tests.support.compiled import workflow
from tests.support.projects import toolchain_of

FEATURES = """
    [package]
    name = "shop"
    [features]
    default = ["std"]
    std = []
    json = ["dep:serde"]
    fast = []
    nightly = []
    full = ["json", "fast"]
    [dependencies]
    serde = { version = "1", optional = true }
"""
JSON = '#[cfg(feature = "json")]\n'
EVERYTHING = workflow("cargo test --all-features")


@pytest.mark.parametrize(
    ("files", "features"),
    [
        ({"src/lib.rs": f"{JSON}fn only_a_function() {{}}"}, None),
        ({"src/lib.rs": f"{JSON}#[doc(hidden)]\npub mod json;"}, "json"),
        ({"src/a.rs": f"{JSON}#[test]\nfn a() {{}}"}, "json"),
        ({"tests/a.rs": '#![cfg(all(feature = "json", feature = "std"))]'}, "json"),
        (
            workflow("cargo test --features 'fast json'", "cargo test --target wasm32 --features full"),
            "fast,json",
        ),
        (EVERYTHING, "full"),
        (workflow("cargo hack test --each-feature --exclude-features fast"), "json"),
        (EVERYTHING | {"src/lib.rs": '#![cfg_attr(feature = "fast", feature(test))]'}, "json"),
        (EVERYTHING | {"src/lib.rs": '#[cfg(not(feature = "fast"))]\nmod plain;'}, "json"),
        (
            EVERYTHING
            | {"src/lib.rs": '#[cfg(all(feature = "std", feature = "fast"))]\ncompile_error!("");'},
            "json",
        ),
        (EVERYTHING | {"src/lib.rs": '#[cfg(not(feature = "fast"))]\nfn plain() {}\n' * 5}, "json"),
        ({"src/lib.rs": f"{JSON}pub mod json;" + '#[cfg(not(feature = "json"))]\nfn a() {}\n' * 5}, "json"),
        ({"src/lib.rs": JSON + "/// A long comment.   \n" * 500 + "fn a() {}"}, None),
    ],
)
def test_the_features_that_tests_wait_for_are_turned_on(files, features):
    toolchain = toolchain_of({"Cargo.toml": FEATURES} | files)

    for command in (toolchain.test, toolchain.setup[-1]):
        found = re.search(r"--features (\S+)", command)
        assert (found and found[1]) == features


def test_a_workspace_is_one_project_less_the_members_that_cannot_be_tested():
    members = {
        "crates/core": "#[test] fn a() {}",
        "crates/simd": "#![feature(portable_simd)]",
        "crates/windows": "",
        "examples/demo": "",
        "derive": "#[test] fn a() {}",
        "old": "#[test] fn a() {}",
    }
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["crates/*", "examples/*"]\nexclude = ["old"]\n'
        '[workspace.dependencies]\nderive = { path = "derive" }',
        **{f"{folder}/Cargo.toml": f'[package]\nname = "{folder.split("/")[-1]}"' for folder in members},
        **{f"{folder}/src/lib.rs": text for folder, text in members.items()},
        "crates/core/Cargo.toml": FEATURES,
        "crates/core/tests/a.rs": '#![cfg(feature = "json")]',
    }

    toolchain = toolchain_of(files | workflow("cargo test --workspace --exclude windows"))

    assert toolchain.test == (
        "cargo test --workspace --exclude simd --exclude windows --exclude demo --features shop/json"
        " --offline --no-fail-fast {TESTS}"
    )
    assert [suite.name for suite in toolchain.suites] == ["Rust in old"]


def test_a_module_s_declaration_says_whether_its_file_is_a_test_file():
    files = {
        "Cargo.toml": FEATURES,
        "src/lib.rs": "mod commands;\n#[cfg(test)]\nmod samples;\n"
        "#[cfg(any(test, unix))]\nmod shared;\nmod test;",
        "src/commands/mod.rs": "pub mod test;",
        "src/commands/test.rs": "pub fn run() {}",
        "src/samples.rs": "",
        "src/shared.rs": "",
        "src/test.rs": "#[test]\nfn a() {}",
    }

    assert list(filter(matcher_for_tests(toolchain_of(files)), files)) == ["src/samples.rs", "src/test.rs"]
