import json

import pytest

from flowkeeper.definitions.config import RepoConfig
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.toolchains.detect import detect
from flowkeeper.toolchains.paths import (
    changes_runner_config,
    matcher_for_tests,
    may_configure_runner,
)


def test_the_default_covers_colocated_tests_fixtures_and_snapshots():
    tests = [
        "tests/data/a.json", "shop/test_cart.py", "shop/tests.py", "conftest.py", "cart/cart_test.go",
        "cart/testdata/in.txt", "src/cart.test.tsx", "src/cart.spec.js", "src/__snapshots__/a.snap",
        "test.js", "test_data/a.csv", "web/test-fixtures/a.js",
    ]  # fmt: skip
    others = [
        "shop/contest.py",
        "src/latest.js",
        "src/lib.rs",
        "shop/testing.py",
        ".github/workflows/test.yml",
    ]

    assert list(filter(matcher_for_tests(Toolchain()), tests + others)) == tests


def test_a_go_package_named_spec_is_source():
    paths = ["go.mod", "spec/parse.go", "spec/parse_test.go", "spec/case.json"]
    toolchain = detect(paths, lambda _: b"", RepoConfig())

    assert list(filter(matcher_for_tests(toolchain), paths)) == paths[2:]


def test_configured_paths_replace_the_default():
    is_test = matcher_for_tests(Toolchain(test_paths=["qa/**"]))

    assert (is_test("qa/deep/a.py"), is_test("tests/test_a.py")) == (True, False)


def changes(path, before, after, command="pytest"):
    toolchain = Toolchain(test=command)
    old, new = (None if text is None else text.encode() for text in (before, after))
    changed = changes_runner_config(path, old, new, toolchain)
    assert may_configure_runner(path, toolchain) or not changed
    return changed


def scripts(**named):
    return json.dumps({"scripts": named})


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("pytest.ini", None, ""),
        ("shop/conftest.py", "a", None),
        ("src/sitecustomize.py", None, ""),
        ("pytest.py", None, ""),
        ("pluggy/__init__.py", None, ""),
        ("pyproject.toml", None, '[tool.pytest.ini_options]\naddopts = "-k old"'),
        ("pyproject.toml", "", '[project.entry-points.pytest11]\na = "shop.plugin"'),
        ("setup.cfg", "[tool:pytest]\naddopts = -q", "[tool:pytest]\naddopts = -q\n  -k old"),
        ("tox.ini", "[tox]", "[tox]\nnot valid\n[pytest]\naddopts = -k old"),
        ("package.json", scripts(test="jest"), scripts(test="true")),
        (
            "package.json",
            scripts(test="npm run unit", unit="jest"),
            scripts(test="npm run unit", unit="true"),
        ),
        ("package.json", "{}", '{"jest": {"testMatch": []}}'),
        ("web/vitest.config.mts", "a", "b"),
        ("jest.setup.js", "a", "b"),
        ("Cargo.toml", "[lib]", "[lib]\nharness = false"),
        ("Cargo.toml", "", "[profile.test]\noverflow-checks = false"),
        (".cargo/config.toml", None, ""),
    ],
)
def test_these_change_how_tests_run(path, before, after):
    assert changes(path, before, after)


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("shop/cart.py", "a", "b"),
        ("shop/unittest.py", None, ""),
        ("src/pluggy/__init__.py", "a", "b"),
        (
            "pyproject.toml",
            '[project]\ndependencies = ["a"]\n[tool.pytest]',
            '[project]\ndependencies = ["a>2"]\n[tool.pytest]',
        ),
        ("setup.cfg", "[metadata]\nversion = 1", "[metadata]\nversion = 2"),
        ("package.json", scripts(test="jest", start="a"), scripts(test="jest", start="b")),
        ("Cargo.toml", '[dependencies]\na = "1"', '[dependencies]\na = "2"'),
        ("Makefile", "a", "b"),
    ],
)
def test_these_do_not(path, before, after):
    assert not changes(path, before, after)


@pytest.mark.parametrize(
    ("command", "path", "expected"),
    [
        ("make test", "Makefile", True),
        ("CI=1 ./scripts/check {TESTS}", "scripts/check", True),
        ("python3 -u run.py --junit {REPORT}", "run.py", True),
        ("true && bash 'ci/run.sh'", "ci/run.sh", True),
        ("jest --config=ci.json", "ci.json", True),
        ("node --import ./register.mjs --test", "register.mjs", True),
        ("pytest --doctest-modules shop.py", "shop.py", False),
    ],
)
def test_the_command_decides_about_scripts(command, path, expected):
    assert changes(path, "a", "b", command) == expected
