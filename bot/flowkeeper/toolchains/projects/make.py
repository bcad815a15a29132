"""A Makefile's `test` or `check` target."""

import re

from flowkeeper.toolchains.projects.project import Files, Target
from flowkeeper.toolchains.test_runners.javascript_runners import JAVASCRIPT_RUNNERS
from flowkeeper.toolchains.test_runners.known import mentions, runner_in


def find(files: Files) -> Target | None:
    for target in ("test", "check"):
        if (commands := recipe(files, target)) is not None:
            # A folder of the target's name would have make report success and run nothing.
            shadowed = files.matching(rf"{target}/.*") and not re.search(
                rf"\.PHONY *:.*\b{target}\b", _makefile(files)
            )
            command = f"{_report_variable(commands)}make {'-B ' if shadowed else ''}{target}"
            hooked = [runner.name for runner in JAVASCRIPT_RUNNERS if mentions(runner, commands)]
            is_named = hooked and "{REPORT}" not in command
            return Target(f"{command} # {hooked[0]}" if is_named else command, commands)
    return None


def recipe(files: Files, target: str) -> str | None:
    """None when there is no such target."""
    makefile, name = _makefile(files), re.escape(target)
    rules = re.findall(
        rf"(?m)^(?:[\w.-]+ +)*{name}(?: +[\w.-]+)* *::?(?![:=])[^;\n]*(.*(?:\n(?:[\t#].*|$))*)", makefile
    )
    return _expand(re.sub(r"(?m)^\t?#.*", "", "\n".join(rules)), makefile) if rules else None


def _makefile(files: Files) -> str:
    texts = (files.text(name) for name in ("GNUmakefile", "makefile", "Makefile") if name in files)
    return next(texts, "").replace("\\\n", " ")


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
