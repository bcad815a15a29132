"""Cargo packages and workspaces."""

import re

from flowkeeper.toolchains.projects.cargo_features import features_for
from flowkeeper.toolchains.projects.crates import Crate, crates_of
from flowkeeper.toolchains.projects.project import Files, Language, Project

CARGO_TEST = re.compile(r"\bcargo (?:\+stable )?(?:hack |llvm-cov )?(?:test|nextest run)\b(.*)")
WHOLE = re.compile(r" --(workspace|all)(?!\S)")
ONE = re.compile(r" (-p|--package|--manifest-path)[ =]")
TEST_PATHS = ["test[_-]cases/", "testcases/", "*proptest-regressions"]
BINDINGS = ("pyo3", "napi", "neon")
FOR_SHOW = re.compile(r"(.*/)?(examples?|bench(es|marks?)?|fuzz)(/.*)?")
# A newer compiler warns of more, and a warning is not a failed test.
DENIES_WARNINGS = re.compile(r"(?m)^#!\[.*\b(deny|forbid)\([^)]*\bwarnings\b")
ALLOW_WARNINGS = """ --config 'build.rustflags=["--cap-lints=warn"]'"""


def find(files: Files) -> Project | None:
    if "Cargo.toml" not in files:
        return None
    is_workspace, members = bool(files.manifest("Cargo.toml")["workspace"]), crates_of(files)
    pinned = files.text("rust-toolchain.toml") + files.text("rust-toolchain")
    ci = _ci_calls(files)
    crates = [crate for crate in members if _is_tested(crate, ci, pinned)] or members
    options = " --workspace" if is_workspace else ""
    options += "".join(f" --exclude {crate.name}" for crate in members if crate not in crates)
    options += ALLOW_WARNINGS if any(DENIES_WARNINGS.search(crate.root) for crate in crates) else ""
    has_root = any(not crate.folder for crate in members)
    features = [
        f"{crate.name}/{name}" if crate.folder else name
        for crate in crates
        for name in features_for(crate, _calls_for(crate, ci, has_root=has_root))
    ]
    plain, options = options, options + (f" --features {','.join(features)}" if features else "")
    # Cargo builds the examples for the whole suite only.
    runs_examples = any(
        re.search(r'join\("examples"|debug/examples', text) for crate in crates for text in crate.tests
    )
    return Project(
        stack="Rust",
        runner="cargo test",
        setup=["cargo fetch", _first_build(options, plain, is_locked="Cargo.lock" in files)],
        build=[f"cargo build{options} --offline --examples || true"] if runs_examples else [],
        test=f"cargo test{options} --offline --no-fail-fast {{TESTS}}",
        needs=["cargo", "cc"],
        setup_inputs=["Cargo.toml", "Cargo.lock", "rust-toolchain*", "**/.cargo/config*"],
        test_paths=TEST_PATHS + [glob for crate in crates for glob in crate.test_paths()],
        members=[crate.folder for crate in members if crate.folder],
        weight=sum(map(_weight, crates)),
    )


def _first_build(options: str, without_features: str, *, is_locked: bool) -> str:
    """It spares later runs the dependencies. A compile error is for the test run to report."""
    build = f"cargo test{options} --no-run"
    # With no lock file Cargo takes the newest versions, even those that its compiler is too old for.
    older = (
        f"{{ {build} 2>&1 | grep 'requires rustc' && CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS=fallback"
        f" cargo update && cargo fetch && {build}; }}"
    )
    tries = [build, *([] if is_locked else [older]), f"cargo build{options} --tests --keep-going"]
    tries += [f"cargo test{without_features} --no-run"] if without_features != options else []
    return f"{' || '.join(tries)} || true # cargo test --no-run"


def _ci_calls(files: Files) -> list[str]:
    """The options of each `cargo test` for this machine."""
    commands = [step.command for step in files.ci]
    commands += files.text("Makefile").split("\n") if any("make" in command for command in commands) else []
    calls = [found[1].partition(" -- ")[0] for command in commands if (found := CARGO_TEST.search(command))]
    return [call for call in calls if not re.search(r" (--target[ =]|-Z)", call)]


def _calls_for(crate: Crate, ci: list[str], *, has_root: bool) -> list[str]:
    """A call that names no package is for the root's, where there is one."""
    named = re.compile(rf" (-p|--package)[ =]{crate.name}(?!\S)|[ =]{re.escape(crate.folder)}/Cargo\.toml")
    is_default = not (crate.folder and has_root)
    return [
        call
        for call in ci
        if named.search(call) or WHOLE.search(call) or (is_default and not ONE.search(call))
    ]


def _is_tested(crate: Crate, ci: list[str], pinned: str) -> bool:
    """The root package always is."""
    whole = [call for call in ci if WHOLE.search(call)]
    is_left_out = whole and all(re.search(rf"--exclude[ =]{crate.name}(?!\S)", call) for call in whole)
    is_named = any(re.search(rf" (-p|--package)[ =]{crate.name}(?!\S)", call) for call in ci)
    needs_nightly = re.search(r"(?m)^#!\[feature\(", crate.root) and "nightly" not in pinned
    needs_host = crate.depends_on("libfuzzer-sys", "afl") or "#![no_main]" in crate.root
    return not crate.folder or not (
        (is_left_out and not is_named) or needs_nightly or needs_host or FOR_SHOW.fullmatch(crate.folder)
    )


def _weight(crate: Crate) -> int:
    """A Python or Node binding is mostly tested from that language."""
    inline = [] if crate.depends_on(*BINDINGS) else crate.sources.values()
    return len(crate.tests) + sum(bool(re.search(r"#\[(\w+::)?test\b|//[/!] ```", text)) for text in inline)


LANGUAGE = Language(find=find, programs="cargo", manifests=r"Cargo\.toml")
