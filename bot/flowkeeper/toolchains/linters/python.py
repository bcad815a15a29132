"""Python's formatters and linters, and how any tool from PyPI is installed."""

import re
import shlex
from collections.abc import Callable
from hashlib import sha256

from flowkeeper.engine.toolchain import Linter
from flowkeeper.toolchains.ci import WORKFLOW
from flowkeeper.toolchains.commands import VIA_UV
from flowkeeper.toolchains.linters.calls import TASKS, LinterCall, listed_globs
from flowkeeper.toolchains.linters.record import Guess, KnownLinter, Sign, either, has, says
from flowkeeper.toolchains.projects.known import DEFAULT_TEST_PATHS
from flowkeeper.toolchains.projects.project import Files
from flowkeeper.toolchains.projects.python.manifest import REQUIREMENTS

CONFIGS = ("pyproject.toml", "setup.cfg", "tox.ini")
SOURCES = ["*.py", "*.pyi"]
MAX_LISTS = 40
# Given `.` it would read .venv, and given files it would ignore the folders that the project excludes.
_WHOLE_FLAKE8 = "git ls-files -z '*.py' | cut -z -d/ -f1 | uniq -z | xargs -0 flake8 --"
_MYPY_TARGETS = says(
    r"^\[(tool\.)?mypy\]\n(?:(?!\[).*\n)*?(files|packages|modules) *=", "mypy.ini", ".mypy.ini", *CONFIGS
)
_CLAUSE = r"(?:[=~<>]=|<) *\d[\w.*]*"


def from_pypi(name: str, plugins: str = "(?!)") -> Callable[[Files], str]:
    """The one that setup installed is the project's own. Any other is kept apart from its packages."""

    def install(files: Files) -> str:
        lists = files.matching(rf"{REQUIREMENTS}|{TASKS}|setup\.(py|cfg)|{WORKFLOW}")[:MAX_LISTS]
        text = re.sub(r"#.*", "", "\n".join(map(files.text, lists)))
        version = _version(files, text, name)
        others = sorted(set(re.findall(rf"(?<![\w.-])(?:{plugins})", text)))
        folder = f"~/.flowkeeper/linters/{name}-{sha256(repr([version, others]).encode()).hexdigest()[:8]}"
        exact = re.fullmatch(r"==([\w.]+)", version)
        is_there = f"{name} --version" + (f" | grep -wF {exact[1]}" if exact else "")
        pip = f"{VIA_UV} {folder}/bin/pip install"
        steps = [
            f"{VIA_UV} python3 -m venv {folder} && {pip} {shlex.quote(name + version)}",
            *(f"{{ {pip} {shlex.quote(each + _version(files, text, each))} || true; }}" for each in others),
            "bin=$([ -d .venv/bin ] && echo .venv/bin || echo ~/.tools/bin)",
            f'mkdir -p "$bin" && ln -sf {folder}/bin/{name} "$bin"',
        ]
        return f"[ -x .venv/bin/{name} ] || {is_there} || {{ {' && '.join(steps)}; }}"

    return install


def _version(files: Files, lists: str, name: str) -> str:
    """As the end of a requirement. Empty: any."""
    locks = "\n".join(map(files.text, ("uv.lock", "poetry.lock", "pdm.lock")))
    if locked := re.search(rf'(?m)^name = "{re.escape(name)}"\nversion = "([\w.]+)"', locks):
        return f"=={locked[1]}"
    pipfile = files.manifest("Pipfile.lock")["develop"][name]["version"].text
    asked = re.findall(
        rf"(?<![\w.-]){re.escape(name)}(?:\[[\w,]+\])? *({_CLAUSE}(?:, *{_CLAUSE})*)",
        f"{name}{pipfile}\n{lists}",
    )
    return str(min(asked, key=lambda clauses: "==" not in clauses, default="")).replace(" ", "")


def _configured(name: str, own_files: str) -> Sign:
    return either(
        has(own_files),
        says(rf"^\[(tool[.:])?{name}[].]", *CONFIGS),
        says(rf"\bid: {name}(-check)?\s", ".pre-commit-config.yaml"),
    )


def _adapt_black(linter: Linter, files: Files, call: LinterCall) -> Linter:
    """Its other ways to exclude don't hold for files that it is given by name."""
    config = files.manifest("pyproject.toml")["tool"]["black"]
    patterns = [text for key in ("exclude", "extend-exclude", "force-exclude") if (text := config[key].text)]
    option = shlex.quote(f"--force-exclude={'|'.join(patterns)}") if patterns else ""
    return linter.model_copy(update={"fix": linter.fix.replace("black", f"black {option}".strip(), 1)})


def _adapt_flake8(linter: Linter, files: Files, call: LinterCall) -> Linter:
    """Given a file by name, it ignores the folders that the project excludes."""
    configs = [files.manifest(path)["flake8"] for path in (".flake8", "setup.cfg", "tox.ini")]
    excluded = " ".join(config[key].text for config in configs for key in ("exclude", "extend-exclude"))
    return linter.model_copy(update={"excludes": [*linter.excludes, *listed_globs(excluded)]})


def _adapt_mypy(linter: Linter, files: Files, call: LinterCall) -> Linter:
    """Where nothing says what it reads, tests are left out, as they usually are."""
    if call.paths:
        words = [f"--exclude={shlex.quote(glob.strip('/*'))}" for glob in call.excludes]
        words += [_word("." if path == "*" else path[1:]) for path in call.paths]
        return linter.model_copy(update={"check": linter.check.replace("{FILES}", " ".join(words))})
    if _MYPY_TARGETS(files):
        return linter.model_copy(update={"check": linter.check.removesuffix(" {FILES}")})
    return linter.model_copy(update={"excludes": DEFAULT_TEST_PATHS})


def _word(glob: str) -> str:
    return "*".join(part and shlex.quote(part) for part in glob.split("*"))


_RUFF = _configured("ruff", r"\.?ruff\.toml")

RECORDS = [
    KnownLinter(
        name="ruff",
        is_configured=_RUFF,
        call=r"ruff check|ruff(?= \.)",
        hooks="ruff(-check)?",
        flags="--preview",
        options="--config|--(extend-)?(select|ignore)|--line-length|--target-version",
        config_files=["ruff.toml", ".ruff.toml"],
        config_sections="ruff",
        files=SOURCES,
        install=from_pypi("ruff"),
        # Only the order of imports, and only where the project selects that rule.
        fix="ruff check --force-exclude --fix-only --fixable I {OPTIONS} {FILES}",
        check="ruff check --force-exclude --no-fix --output-format pylint {OPTIONS} {FILES}",
        whole=lambda files: "ruff check --no-fix --output-format concise",
    ),
    KnownLinter(
        name="isort",
        is_configured=_configured("isort", r"\.isort\.cfg"),
        call="isort",
        hooks="isort",
        flags="--sl|--force-single-line-imports",
        options="--profile|--settings-(path|file)|--sp|-l|--line-length|-p|--project",
        config_files=[".isort.cfg"],
        config_sections="(tool:)?isort",
        files=SOURCES,
        install=from_pypi("isort"),
        fix="isort --filter-files {OPTIONS} {FILES}",
    ),
    KnownLinter(
        name="black",
        is_configured=either(
            _configured("black", "(?!)"),
            lambda files: says(r"uses: *psf/black@", *files.matching(WORKFLOW)[:MAX_LISTS])(files),
        ),
        call="black",
        rivals="ruff.format",
        hooks="black(-jupyter)?",
        flags="-S|-C|--skip-(string-normalization|magic-trailing-comma)|--preview",
        options="--config|-l|--line-length|-t|--target-version",
        config_sections="black",
        files=SOURCES,
        install=from_pypi("black"),
        fix="black {OPTIONS} {FILES}",
        adapt=_adapt_black,
    ),
    KnownLinter(
        name="ruff format",
        is_configured=either(
            says(r"^\[tool\.ruff\.format\]", "pyproject.toml"),
            says(r"^\[format\]", "ruff.toml", ".ruff.toml"),
        ),
        call="ruff format",
        guess=Guess(_RUFF, "ruff format --check"),
        rivals="black|yapf|autopep8",
        hooks="ruff-format",
        flags="--preview",
        options="--config|--line-length|--target-version",
        files=SOURCES,
        install=from_pypi("ruff"),
        fix="ruff format --force-exclude {OPTIONS} {FILES}",
    ),
    KnownLinter(
        name="flake8",
        is_configured=_configured("flake8", r"\.flake8"),
        call="flake8",
        hooks="flake8",
        options="--config|--(extend-)?(select|ignore)|--max-(line-length|complexity)|--per-file-ignores",
        config_files=[".flake8"],
        config_sections="flake8",
        files=["*.py"],
        install=from_pypi("flake8", plugins=r"(?i:flake8-[a-z][a-z0-9-]*|pep8-naming)"),
        check="flake8 {OPTIONS} {FILES}",
        adapt=_adapt_flake8,
        whole=lambda files: _WHOLE_FLAKE8,
    ),
    KnownLinter(
        name="mypy",
        is_configured=_configured("mypy", r"\.?mypy\.ini"),
        call="mypy",
        hooks="mypy",
        flags=r"--strict|--(no|disallow|allow|warn|check|ignore)-(?!.*install)[\w-]+",
        options="--config-file|--python-version|--follow-imports",
        config_files=["mypy.ini", ".mypy.ini"],
        config_sections="mypy(-.*)?",
        files=SOURCES,
        install=from_pypi("mypy"),
        # Setup may have left out the stubs that the project's own CI installs.
        check="mypy --python-executable python3 --ignore-missing-imports --disable-error-code import"
        " --no-pretty {OPTIONS} {FILES}",
        checks_types=True,
        adapt=_adapt_mypy,
        whole=lambda files: "mypy" if _MYPY_TARGETS(files) else "mypy .",
    ),
]
