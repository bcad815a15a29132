"""A Makefile's `test` or `check` target."""

import re

from flowkeeper.toolchains.projects.project import Files, Target
from flowkeeper.toolchains.runners.registry import runner_in


def find(files: Files) -> Target | None:
    makefile = next(
        (files.text(name) for name in ("GNUmakefile", "makefile", "Makefile") if name in files), ""
    )
    makefile = makefile.replace("\\\n", " ")
    for target in ("test", "check"):
        rules = re.findall(
            rf"(?m)^(?:[\w.-]+ +)*{target}(?: +[\w.-]+)* *::?(?![:=])[^;\n]*(.*(?:\n(?:[\t#].*|$))*)",
            makefile,
        )
        if rules:
            recipe = _expand(re.sub(r"(?m)^\t?#.*", "", "\n".join(rules)), makefile)
            # A folder of the target's name would have make report success and run nothing.
            shadowed = files.matching(rf"{target}/.*") and not re.search(
                rf"\.PHONY *:.*\b{target}\b", makefile
            )
            return Target(f"{_report_variable(recipe)}make {'-B ' if shadowed else ''}{target}", recipe)
    return None


def _expand(recipe: str, makefile: str) -> str:
    variables = dict(re.findall(r"(?m)^(\w+) *[?:]?= *(.*)", makefile))
    return re.sub(r"\$[({](\w+)[)}]", lambda use: variables.get(use[1], use[0]), recipe)


def _report_variable(recipe: str) -> str:
    steps = [step for step in re.split(r"\n|&&|;", recipe) if not re.search(r"\b(install|echo)\b", step)]
    runners = [runner for step in steps if (runner := runner_in(step))]
    # A second run would overwrite the first one's report, and the recipe's own options win over ours.
    if len(runners) != 1 or re.search(r"--junit|--test-reporter|_ADDOPTS|NODE_OPTIONS|GOFLAGS", recipe):
        return ""
    return runners[0].make_variables
