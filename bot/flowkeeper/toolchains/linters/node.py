"""The formatters and linters that a package.json installs."""

from collections.abc import Callable

from flowkeeper.engine.toolchain import Linter
from flowkeeper.toolchains.linters.calls import LinterCall
from flowkeeper.toolchains.linters.record import Guess, KnownLinter, Sign, either, has, installed, says
from flowkeeper.toolchains.projects.node_install import installer_of
from flowkeeper.toolchains.projects.node_packages import NodeWorkspace, Package
from flowkeeper.toolchains.projects.project import Files

JAVASCRIPT = ["*.js", "*.cjs", "*.mjs", "*.jsx"]
TYPESCRIPT = ["*.ts", "*.cts", "*.mts", "*.tsx"]
CODE = [*JAVASCRIPT, *TYPESCRIPT]
FLAT_CONFIG = r"eslint\.config\.\w+"


def _from_package(program: str) -> Callable[[Files], str]:
    """Setup has installed it, unless the package has no tests or its setup is configured."""

    def install(files: Files) -> str:
        installer = installer_of(NodeWorkspace(files), [step.command for step in files.ci])
        steps = [f"export {name}={value}" for name, value in installer.env.items()] + installer.setup
        setup = "; ".join(steps) or "true"
        return f"command -v {program} || [ -d node_modules ] || ({setup}); {installed(program)}"

    return install


def _depends_on(name: str) -> Sign:
    return lambda files: name in Package("", files.manifest("package.json")).dependencies


def _adapt_prettier(linter: Linter, files: Files, call: LinterCall) -> Linter:
    """Documents and data are formatted only where the project's own call takes them."""
    return linter.model_copy(update={"files": ["*"]}) if call.paths else linter


def _adapt_eslint(linter: Linter, files: Files, call: LinterCall) -> Linter:
    is_flat = files.matching(FLAT_CONFIG)
    if is_flat and "--max-warnings 0" in call.text.replace("=", " "):
        check = linter.check.replace("--quiet", "--max-warnings 0 --no-warn-ignored")
        return linter.model_copy(update={"check": check})
    # With the older configuration it tries any file that it is given by name, whether it has a parser or not.
    if is_flat or says("typescript-eslint|config-(next|react-app)|config-typescript", "package.json")(files):
        return linter
    return linter.model_copy(update={"files": JAVASCRIPT})


def _adapt_tsc(linter: Linter, files: Files, call: LinterCall) -> Linter | None:
    """A tsconfig.json may be only for editors, and projects with references must be built."""
    is_applicable = call.text and {"-b", "--build"}.isdisjoint(call.text.split())
    return linter if is_applicable and (call.options or "tsconfig.json" in files) else None


def _standard(name: str, files: list[str]) -> KnownLinter:
    return KnownLinter(
        name=name,
        is_configured=_depends_on(name),
        call=name,
        options="--env|--global|--parser|--plugin",
        config_sections=name,
        files=files,
        install=_from_package(name),
        fix=f"{name} --fix {{OPTIONS}} {{FILES}}",
        check=f"{name} {{OPTIONS}} {{FILES}}",
    )


_PRETTIER_CONFIG = either(
    has(r"\.prettierrc(\.\w+)?|prettier\.config\.\w+"),
    lambda files: files.manifest("package.json")["prettier"],
)
_BIOME = has(r"biome\.jsonc?")
_BIOME_OPTIONS = "--no-errors-on-unmatched --files-ignore-unknown=true --colors=off"

RECORDS = [
    KnownLinter(
        name="eslint",
        is_configured=either(
            has(rf"{FLAT_CONFIG}|\.eslintrc(\.\w+)?"), says('"eslintConfig"', "package.json")
        ),
        call="eslint",
        flags="--no-eslintrc|--report-unused-disable-directives",
        options="-c|--config|--ignore-path|--rulesdir|--rule|--env",
        config_files=["eslint.config.*", ".eslintrc*", ".eslintignore"],
        config_sections="eslint(Config|Ignore)",
        files=[*CODE, "*.vue", "*.svelte"],
        install=_from_package("eslint"),
        fix="eslint --fix --fix-type layout {OPTIONS} {FILES}",
        check="eslint --quiet {OPTIONS} {FILES}",
        adapt=_adapt_eslint,
        whole=lambda files: "eslint .",
    ),
    KnownLinter(
        name="xo",
        is_configured=either(_depends_on("xo"), has(r"xo\.config\.\w+")),
        call="xo",
        flags="--(no-)?(space|semicolon|prettier|react)",
        config_files=["xo.config.*", ".xo-config*"],
        config_sections="xo",
        files=CODE,
        install=_from_package("xo"),
        fix="xo --fix {OPTIONS} {FILES}",
        check="xo --quiet --reporter=stylish {OPTIONS} {FILES}",
    ),
    _standard("standard", JAVASCRIPT),
    _standard("semistandard", JAVASCRIPT),
    _standard("ts-standard", TYPESCRIPT),
    KnownLinter(
        name="prettier",
        is_configured=lambda files: "package.json" in files and _PRETTIER_CONFIG(files),
        call="prettier",
        guess=Guess(_depends_on("prettier"), "prettier --check '**/*.{js,cjs,mjs,jsx,ts,tsx}'"),
        rivals="xo|standard|biome format",
        flags="--no-(semi|bracket-spacing|config|editorconfig)|--(jsx-)?single-quote|--use-tabs",
        options="--config|--ignore-path|--plugin|--(print|tab)-width|--trailing-comma|--arrow-parens|--end-of-line",
        config_files=[".prettierrc*", "prettier.config.*", ".prettierignore"],
        config_sections="prettier",
        files=CODE,
        install=_from_package("prettier"),
        fix="prettier --write --ignore-unknown {OPTIONS} {FILES}",
        adapt=_adapt_prettier,
    ),
    KnownLinter(
        name="biome format",
        is_configured=lambda files: False,
        call="biome (format|check|ci)",
        guess=Guess(_BIOME, "biome check --linter-enabled=false ."),
        rivals="prettier",
        files=[*CODE, "*.json", "*.jsonc", "*.css"],
        install=_from_package("biome"),
        # This sorts imports too.
        fix=f"biome check --write --linter-enabled=false {_BIOME_OPTIONS} {{FILES}}",
    ),
    KnownLinter(
        name="biome lint",
        is_configured=_BIOME,
        call="biome (lint|check|ci)",
        config_files=["biome.json", "biome.jsonc"],
        files=[*CODE, "*.css"],
        install=_from_package("biome"),
        check=f"biome lint --diagnostic-level=error --max-diagnostics=9999 {_BIOME_OPTIONS} {{FILES}}",
    ),
    KnownLinter(
        name="oxlint",
        is_configured=has(r"\.oxlintrc\.json"),
        call="oxlint",
        flags="--deny-warnings",
        options="-c|--config|-[ADW]",
        config_files=[".oxlintrc.json"],
        files=CODE,
        install=_from_package("oxlint"),
        check="oxlint --format unix {OPTIONS} {FILES}",
    ),
    KnownLinter(
        name="tsc",
        is_configured=has(r"tsconfig\.json"),
        call="tsc",
        options="-p|--project",
        config_files=["tsconfig*.json"],
        files=CODE,
        install=_from_package("tsc"),
        check="tsc --noEmit --pretty false {OPTIONS}",
        checks_types=True,
        adapt=_adapt_tsc,
        whole=lambda files: "tsc --noEmit --pretty false",
    ),
]
