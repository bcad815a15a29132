"""Which files are tests, and which configure the test runner."""

import re
from collections.abc import Callable, Iterator
from posixpath import basename, normpath

from pathspec import GitIgnoreSpec

from flowkeeper.engine.projects import holds
from flowkeeper.engine.protocol import Toolchain
from flowkeeper.toolchains.manifests import Value, parse

DEFAULT_TEST_PATHS = [
    "tests/", "test/", "__tests__/", "/spec/", "/testing/",
    "testdata/", "fixtures/", "__fixtures__/", "__mocks__/", "__snapshots__/", "*.snap", "*.golden",
    "test_*.*", "test-*.*", "*_test.*", "*-test.*", "*_tests.*", "*.test.*", "*.spec.*", "*_spec.rb",
    "test.*", "tests.*", "conftest.py", "!/.github/**",
]  # fmt: skip

RUNNER_FILES = GitIgnoreSpec.from_lines([
    "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "conftest.py", "/pytest.py",
    "sitecustomize.py", "usercustomize.py", "sitecustomize/", "*.pth",
    "*.dist-info/entry_points.txt", "*.egg-info/entry_points.txt", "/.venv/", "/node_modules/",
    "jest.config.*", "vitest.config.*", "vitest.*.config.*", "vitest.workspace.*", "vite.config.*",
    "babel.config.*", ".babelrc", ".babelrc.*", ".swcrc", ".mocharc.*", "mocha.opts", "ava.config.*",
    "jest[.-]setup.*", "vitest[.-]setup.*", "setupTests.*", "setup-tests.*", "setup[.-]jest.*",
    "test[.-]setup.*", "**/test/setup.[cmjt]*s", "**/tests/setup.[cmjt]*s", "node.config.json", ".npmrc",
    "**/.cargo/config", "**/.cargo/config.toml", "**/.config/nextest.toml",
])  # fmt: skip

# Python finds these ahead of the installed ones. A project that already has one is that library.
SHADOWS_RUNNER = re.compile(
    r"(src/)?(_?pytest|pytest_(cov|asyncio|mock|timeout)|pluggy|iniconfig|py|unittest|doctest|xml)"
    r"(\.pyc?|/__(init|main)__\.pyc?)"
)
TEST_MODULE = re.compile(
    rb"(?m)^#\[cfg\(test\)\]\s+(?:#.*\n)*(?:pub )?mod \w+ \{\r?\n(?>(?:(?![}#]).*\n)*)\}"
)
MAKEFILE = re.compile(r"(GNUm|M|m)akefile|.*\.mk")
NAMED_SCRIPT = re.compile(
    r"(?:^|[;&|(]|\b(?:sh|bash|python[\d.]*|node|ruby|perl)(?: +-\w+)* "
    r"|(?<!\S)(?:-[cfr]|--config|--require|--import)[ =])"
    r"\s*(?:\w+=\S* +)*[\"']?(?=([^\s;&|()\"']+))"
)


def matcher_for_tests(toolchain: Toolchain) -> Callable[[str], bool]:
    matches = GitIgnoreSpec.from_lines(toolchain.test_paths or DEFAULT_TEST_PATHS).match_file
    return lambda path: any(matches(seen) for seen, _ in _views(path, toolchain))


def _views(path: str, toolchain: Toolchain) -> Iterator[tuple[str, Toolchain]]:
    """The path from the root and, in a monorepo, from each project that holds it."""
    yield path, toolchain
    for project in toolchain.projects:
        if holds(project.path, path):
            yield path.removeprefix(f"{project.path}/"), project.toolchain


def keeps_tests_inline(path: str) -> bool:
    return path.endswith(".rs")


def inline_tests(source: bytes) -> list[bytes]:
    """The test modules of a Rust file, as rustfmt lays them out."""
    return TEST_MODULE.findall(source)


def may_configure_runner(path: str, toolchain: Toolchain) -> bool:
    """False where `changes_runner_config` is false whatever the file holds."""
    return (
        basename(path) in RUNNER_SECTIONS
        or _shadows_runner(path, toolchain)
        or _is_runner_file(path, toolchain)
    )


def changes_runner_config(path: str, before: bytes | None, after: bytes | None, toolchain: Toolchain) -> bool:
    """None stands for a file that does not exist."""
    if before == after:
        return False
    if sections := RUNNER_SECTIONS.get(basename(path)):
        old, new = (parse(path, content or b"") for content in (before, after))
        # The runner's own parser may accept what ours does not.
        return bool(after and not new) or sections(old) != sections(new)
    return _is_runner_file(path, toolchain) or (before is None and _shadows_runner(path, toolchain))


def _shadows_runner(path: str, toolchain: Toolchain) -> bool:
    return any(SHADOWS_RUNNER.fullmatch(seen) for seen, _ in _views(path, toolchain))


def _is_runner_file(path: str, toolchain: Toolchain) -> bool:
    return any(_is_read_by(own.test or "", seen) for seen, own in _views(path, toolchain))


def _is_read_by(command: str, path: str) -> bool:
    if MAKEFILE.fullmatch(basename(path)) and re.search(r"\bg?make\b", command):
        return True
    return RUNNER_FILES.match_file(path) or path in map(normpath, NAMED_SCRIPT.findall(command))


def _pyproject_sections(manifest: Value) -> object:
    tool = manifest["tool"]
    plugins = manifest["project"]["entry-points"]["pytest11"], tool["poetry"]["plugins"]["pytest11"]
    return tool["pytest"], plugins


def _ini_sections(manifest: Value) -> object:
    return manifest["pytest"], manifest["tool:pytest"], manifest["options.entry_points"]["pytest11"]


def _package_sections(manifest: Value) -> object:
    scripts = manifest["scripts"]
    names = [name for name in scripts.names if re.match(r"(pre|post)?test\b", name)]
    reached: dict[str, Value] = {}
    while names:
        name = names.pop()
        if scripts[name] and name not in reached:
            reached[name] = scripts[name]
            names += re.findall(r"\b(?:npm|pnpm|yarn) (?:run(?:-script)? )?([\w:.-]+)", scripts[name].text)
    return reached, [manifest[key] for key in ("jest", "vitest", "mocha", "ava", "babel")]


def _cargo_sections(manifest: Value) -> object:
    targets = [manifest["lib"], *manifest["bin"].entries, *manifest["example"].entries]
    switches = [
        (target["name"], key, target[key])
        for target in targets
        for key in ("test", "doctest", "harness")
        if target[key]
    ]
    profiles = [manifest["profile"][name] for name in ("dev", "test")]
    return switches, profiles, manifest["test"], manifest["package"]["autotests"]


RUNNER_SECTIONS: dict[str, Callable[[Value], object]] = {
    "pyproject.toml": _pyproject_sections,
    "setup.cfg": _ini_sections,
    "tox.ini": _ini_sections,
    "package.json": _package_sections,
    "Cargo.toml": _cargo_sections,
}
