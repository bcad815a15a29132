"""The formatters and linters of Go, Rust, C and the JVM."""

from collections.abc import Callable

from flowkeeper.engine.toolchain import Linter
from flowkeeper.toolchains.linters.calls import LinterCall
from flowkeeper.toolchains.linters.python import from_pypi
from flowkeeper.toolchains.linters.record import Guess, KnownLinter, either, has, installed, says
from flowkeeper.toolchains.projects.project import Files

_GO = has(r"go\.mod")
_JVM_SOURCES = ["*.java", "*.kt", "*.kts", "*.scala", "*.groovy", "*.gradle", "pom.xml"]


def cargo(subcommand: str, options: str = "") -> str:
    """Cargo's own status for a subcommand that it lacks is that of any failure."""
    return f"cargo {subcommand} --version &>/dev/null || exit 127; cargo {subcommand} {options}".strip()


def _warmed(program: str, command: str) -> Callable[[Files], str]:
    """A first run fills the caches that later jobs start from."""
    return lambda files: f"{{ {installed(program)}; }} && {{ {command} || true; }}"


def _in_module(linter: Linter, files: Files, call: LinterCall) -> Linter | None:
    """Go's own tools pass over these folders."""
    changes = {"within": [], "excludes": ["testdata/", "vendor/", "_*/"]}
    return linter.model_copy(update=changes) if "go.mod" in files or "go.work" in files else None


def _with_toolchain(linter: Linter, files: Files, call: LinterCall) -> Linter | None:
    """Nightly's rustfmt has options that another would format against."""
    program = "cargo +nightly" if call.text.startswith("cargo +nightly") else "cargo"
    commands = {
        key: "export RUSTUP_AUTO_INSTALL=0; " * (program != "cargo") + command.replace("cargo", program)
        for key in ("install", "fix", "check")
        if (command := getattr(linter, key))
    }
    return linter.model_copy(update=commands | {"within": []}) if "Cargo.toml" in files else None


def _adapt_clippy(linter: Linter, files: Files, call: LinterCall) -> Linter | None:
    """An old finding that is denied would keep the crates that depend on it from being read."""
    check = linter.check + " --" * ("--" not in call.options) + " --cap-lints warn"
    changes = {"check": check, "install": f"{linter.install} && {{ {check} || true; }}"}
    return _with_toolchain(linter.model_copy(update=changes), files, call)


RECORDS = [
    KnownLinter(
        name="gofmt",
        is_configured=_GO,
        call="gofmt",
        flags="-s",
        files=["*.go"],
        install=lambda files: installed("gofmt"),
        fix="gofmt -w {OPTIONS} {FILES}",
        adapt=_in_module,
    ),
    KnownLinter(
        name="go vet",
        is_configured=_GO,
        call="go vet",
        flags=r"-\w+=false",
        files=["*.go"],
        install=_warmed("go", "go vet ./..."),
        check="go vet {OPTIONS} ./...",
        checks_types=True,
        is_for_one_module=True,
        adapt=_in_module,
        whole=lambda files: "go vet ./...",
    ),
    KnownLinter(
        name="golangci-lint",
        is_configured=has(r"\.golangci\.(ya?ml|toml|json)"),
        call="golangci-lint run",
        options="-c|--config",
        config_files=[".golangci.*"],
        files=["*.go"],
        install=_warmed("golangci-lint", "golangci-lint run"),
        check="golangci-lint run --max-issues-per-linter 0 --max-same-issues 0 {OPTIONS}",
        checks_types=True,
        is_for_one_module=True,
        adapt=_in_module,
        whole=lambda files: "golangci-lint run",
    ),
    KnownLinter(
        name="rustfmt",
        is_configured=has(r"\.?rustfmt\.toml"),
        call=r"cargo (\+\S+ )?fmt",
        guess=Guess(has(r"Cargo\.toml"), "cargo fmt --all --check"),
        config_files=["rustfmt.toml", ".rustfmt.toml"],
        files=["*.rs"],
        install=lambda files: "cargo fmt --version",
        fix="cargo fmt --all",
        adapt=_with_toolchain,
    ),
    KnownLinter(
        name="cargo clippy",
        is_configured=either(has(r"\.?clippy\.toml"), says(r"lints\.clippy\]", "Cargo.toml")),
        call=r"cargo (\+\S+ )?clippy",
        flags=r"--|--(all-targets|all-features|no-default-features|tests|examples)|-[ADW]\S+",
        options="--features|-[ADW]|--(allow|deny|warn)",
        config_files=["clippy.toml", ".clippy.toml"],
        config_sections="lints",
        files=["*.rs"],
        install=lambda files: "cargo clippy --version",
        check="cargo clippy --workspace --offline --message-format short {OPTIONS}",
        checks_types=True,
        counts_warnings=True,
        adapt=_adapt_clippy,
        whole=lambda files: cargo("clippy", "--workspace --all-targets"),
    ),
    KnownLinter(
        name="clang-format",
        is_configured=has(r"[._]clang-format"),
        hooks="clang-format",
        config_files=[".clang-format", "_clang-format", ".clang-format-ignore"],
        files=[f"*.{suffix}" for suffix in ("c", "cc", "cpp", "cxx", "h", "hh", "hpp", "hxx")],
        install=from_pypi("clang-format"),
        fix="clang-format -i {FILES}",
    ),
    KnownLinter(
        name="spotless",
        is_configured=says("<artifactId>spotless-maven-plugin<", "pom.xml"),
        files=_JVM_SOURCES,
        # It fetches its formatters as it runs.
        install=lambda files: "mvn --batch-mode --quiet spotless:apply",
        fix="mvn --batch-mode --quiet --offline spotless:apply",
    ),
    KnownLinter(
        name="spotless",
        is_configured=says(r"com\.diffplug\.spotless|^\s*spotless *\{", "build.gradle", "build.gradle.kts"),
        files=_JVM_SOURCES,
        install=lambda files: "gradle --quiet spotlessApply",
        fix="gradle --quiet --offline spotlessApply",
    ),
]
