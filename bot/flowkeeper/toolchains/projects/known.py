"""The languages whose projects need no configuration."""

from flowkeeper.toolchains.projects import cmake, go, gradle, maven, node, python, rust

LANGUAGES = [
    python.LANGUAGE,
    node.LANGUAGE,
    go.LANGUAGE,
    rust.LANGUAGE,
    cmake.LANGUAGE,
    maven.LANGUAGE,
    gradle.LANGUAGE,
]

DEFAULT_TEST_PATHS = [
    "tests/", "test/", "/spec/", "/testing/", "fixtures/", "test[_-]data/", "test[_-]fixtures/",
    "test_*.*", "test-*.*", "*_test.*", "*-test.*", "*_tests.*", "*.test.*", "*.spec.*", "*_spec.rb",
    "test.*", "tests.*",
    *(glob for language in LANGUAGES for glob in language.test_paths),
    "!/.github/**", "!/*requirements*.txt", "!/requirements/**", "!/docs/**/*.md", "!/docs/**/*.rst",
    "!/.changeset/*", "!/changelog.d/*", "!/releasenotes/**", "!**/newsfragments/*", "!/changes/*.md",
    "!/changes/*.rst", "!/news/*.md", "!/news/*.rst", "!/changelog/*.md", "!/changelog/*.rst",
]  # fmt: skip
