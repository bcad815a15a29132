"""Cargo packages and workspaces."""

from flowkeeper.toolchains.projects.project import Files, Language, Project


def find(files: Files) -> Project | None:
    if "Cargo.toml" not in files:
        return None
    scope = " --workspace" if files.manifest("Cargo.toml")["workspace"] else ""
    return Project(
        stack="Rust",
        runner="cargo test",
        # Building once spares later runs the dependencies. A compile error is for the test run to report.
        setup=[f"cargo test{scope} --no-run || cargo fetch"],
        test=f"cargo test{scope} --no-fail-fast",
        needs=["cargo", "cc"],
        setup_inputs=["Cargo.toml", "Cargo.lock", "rust-toolchain*", "**/.cargo/config*"],
        # Any source file may hold tests, but a Python or Node binding is tested from that language.
        weight=len(files.matching(r"(.*/)?tests/.*\.rs"))
        + (0 if _is_binding(files) else len(files.matching(r"(.*/)?src/.*\.rs"))),
    )


def _is_binding(files: Files) -> bool:
    dependencies = files.manifest("Cargo.toml")["dependencies"]
    return any(dependencies[name] for name in ("pyo3", "napi", "neon"))


LANGUAGE = Language(find=find, programs="cargo", manifests=r"Cargo\.toml")
