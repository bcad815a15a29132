"""The commands of the steps `lint`, `audit` and `scan`. They are run where installed, and never fetched."""

import re
from dataclasses import dataclass

from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.flow import SURVEY_STEPS, SurveyStep
from flowkeeper.engine.protocol import NOTHING_TO_CHECK
from flowkeeper.toolchains.linters.compiled import cargo
from flowkeeper.toolchains.linters.known import RECORDS
from flowkeeper.toolchains.linters.record import Sign, has, says
from flowkeeper.toolchains.projects.project import Files

# Fills `files` with those that `wanted` accepts: of the change, or of the whole project when there is none.
_CHOOSE = f"""
listed() {{
  if git diff --quiet "$FLOW_BASE" HEAD; then git ls-files -z
  else git diff -z --name-only --diff-filter=d "$FLOW_BASE" HEAD; fi
}}
files=()
while IFS= read -rd '' file; do
  if [[ -f $file && ! -L $file ]] && wanted "$file"; then files+=("./$file"); fi
done < <(listed)
[[ ${{#files[@]}} != 0 ]] || {{ echo '{NOTHING_TO_CHECK}'; exit; }}
"""
_WORKFLOWS = r"wanted() { [[ $1 =~ ^\.github/workflows/[^/]+\.ya?ml$ ]]; }" + _CHOOSE
_SCRIPTS = (
    r"""wanted() {
  local name=${1##*/} first=
  [[ /$1 =~ /(node_modules|vendor|third_party)/ ]] && return 1
  [[ $name != *.* || $name == *.sh || $name == *.bash || -x $1 ]] || return 1
  IFS= read -rn 100 first < "$1"
  if [[ $first == '#!'* ]]; then [[ $first =~ [/\ ](ba|da)?sh([[:space:]]|$) ]]
  else [[ $name == *.sh || $name == *.bash ]]; fi
}"""
    + _CHOOSE
)
_SYNTAX = 'for file in "${files[@]}"; do bash -O extglob -n "$file" || failed=1; done; exit ${failed:-0}'
# Without --path it would audit the environment that it is itself installed in.
_PIP_AUDIT = (
    "packages=(.venv/lib/python*/site-packages); [[ -d $packages ]] || exit 127\n"
    'pip-audit --path "$packages" --skip-editable --aliases --desc off --progress-spinner off'
)
# Its findings of low severity quote the passwords that it finds, and its usual format quotes the code.
_BANDIT = (
    "bandit -q -r . -x ./.venv,./node_modules,./.git --severity-level medium"
    " -f custom --msg-template '{relpath}:{line}: {test_id} {msg}'"
)


@dataclass(frozen=True)
class Tool:
    step: SurveyStep
    name: str
    suits: Sign
    script: str

    @property
    def command(self) -> str:
        return self.script if self.script == self.name else f"{self.script} # {self.name}"


def _always(files: Files) -> bool:
    """A change may bring the project's first workflow, script or secret."""
    return True


def _semgrep(rules: str) -> Tool:
    options = "--metrics off --disable-version-check --error --quiet --vim"
    return Tool("scan", "semgrep", has(rf"{re.escape(rules)}(/.*)?"), f"semgrep scan -f {rules} {options}")


# Of the rows with one name, the first that suits is used.
TOOLS = [
    Tool("lint", "actionlint", _always, _WORKFLOWS + 'actionlint -oneline "${files[@]}"'),
    Tool("lint", "shellcheck", _always, _SCRIPTS + 'shellcheck -f gcc -S warning "${files[@]}"'),
    Tool("lint", "bash -n", _always, _SCRIPTS + _SYNTAX),
    Tool("audit", "pip-audit", has(r"pyproject\.toml|setup\.py|.*requirements.*\.txt"), _PIP_AUDIT),
    Tool("audit", "npm audit", has(r"(package-lock|npm-shrinkwrap)\.json"), "npm audit"),
    Tool("audit", "pnpm audit", has(r"pnpm-lock\.yaml"), "pnpm audit"),
    Tool("audit", "yarn audit", says("^__metadata:", "yarn.lock"), "yarn npm audit --all --recursive"),
    # Its table names no advisory by a public id.
    Tool("audit", "yarn audit", has(r"yarn\.lock"), "yarn audit --json"),
    Tool("audit", "govulncheck", has(r"go\.mod"), "govulncheck ./..."),
    Tool("audit", "cargo audit", has(r"Cargo\.toml"), cargo("audit")),
    Tool("scan", "bandit", has(r".*\.py"), _BANDIT),
    *map(_semgrep, (".semgrep.yml", ".semgrep.yaml", ".semgrep")),
    Tool("scan", "gosec", has(r"go\.mod"), "gosec -fmt golint ./..."),
    Tool("scan", "gitleaks", _always, "gitleaks detect --no-git --redact --verbose --no-banner"),
]


def tools_for(files: Files, config: RepoConfig) -> dict[SurveyStep, list[str]]:
    given = {"lint": config.lint, "audit": config.audit, "scan": config.scan}
    return {
        step: _suited(step, files, config.checks) if (own := given[step]) is None else own
        for step in SURVEY_STEPS
    }


def _suited(step: SurveyStep, files: Files, checks: list[str]) -> list[str]:
    # A check that formats, or lints some named scripts, doesn't do the work of the tool's row.
    checked = "\n".join(check for check in checks if step == "lint" and "ruff format" not in check)
    chosen: dict[str, str] = {}
    linters = [
        Tool("lint", each.name, each.is_configured, each.whole(files)) for each in RECORDS if each.whole
    ]
    for tool in [*linters, *TOOLS]:
        is_checked = tool.suits is not _always and re.search(rf"(?<![\w-]){tool.name}(?![\w-])", checked)
        if tool.step == step and tool.name not in chosen and not is_checked and tool.suits(files):
            chosen[tool.name] = tool.command
    return list(chosen.values())
