"""The commands with which a repository's own CI sets up and tests it."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from posixpath import join, normpath, relpath

import yaml

from flowkeeper.toolchains.manifests import Value

WORKFLOW = r"\.github/workflows/[^/]+\.ya?ml"
MAX_WORKFLOWS = 30
MAX_CHARACTERS = 100_000
MAX_STEPS = 100
MAX_COMMANDS = 500
TRIGGERS = {"push", "pull_request", "pull_request_target", "merge_group", "workflow_call"}
RUNS_TESTS = re.compile(
    r"(?!echo |.*\b(?:install|sync|add)\b[^;&|]*$|(?:if )?test +[-\"$!])"
    r".*?(?<![\w.-])(py\.?test|unittest|tox|nox|(run_?)?tests?|jest|vitest|mocha|ava|tape?|jasmine|ctest|nextest"
    r"|gotestsum|rspec|phpunit|coverage run|llvm-cov|tarpaulin|make check|npm (t|it|cit)"
    r"|(npm|pnpm|yarn) ((run )?(cov|unit)\w*|run ci)"
    r"|mvnw?\b.*\b(verify|package)|gradlew?\b.*\b(build|check))\b"
    r"|.*\bmvnw?\b.*\binstall\b"
)
EXPRESSION = re.compile(r"\$\{\{ *(.*?) *\}\}")
# What only GitHub's runner could fill in.
UNRESOLVED = re.compile(r"\$\{\{|\$\{?(GITHUB|RUNNER)_")
OTHER_SYSTEM = re.compile(r"(?i)windows|macos")
OPENS_BLOCK = re.compile(r"(?:^|[;&|] *|\b(?:then|do|else) +)(?:if|for|while|until|case) |[{(]$")
CLOSES_BLOCK = re.compile(r"(?:^|; *)(?:fi|done|esac)\b|^[})]")


@dataclass(frozen=True)
class CiStep:
    """One line of a `run` step."""

    command: str
    env: dict[str, str]
    # From the project's folder. Empty: that folder itself.
    folder: str
    # The workflow's path and the job's key, to tell one job's steps from another's.
    job: str

    @property
    def runs_tests(self) -> bool:
        return bool(RUNS_TESTS.match(self.command))


def read_steps(workflows: list[str], text: Callable[[str], str]) -> list[CiStep]:
    """Of the jobs that test on Linux, in order. Workflows named for testing come first."""
    steps: list[CiStep] = []
    for path in sorted(workflows, key=lambda path: not re.search(r"(?i)test|\bci\b", path))[:MAX_WORKFLOWS]:
        workflow = _load(text(path))
        on = workflow["on"]
        if TRIGGERS.isdisjoint([on.text, *on.names, *(trigger.text for trigger in on.entries)]):
            continue
        for name in workflow["jobs"].names[:MAX_STEPS]:
            job = workflow["jobs"][name]
            if not OTHER_SYSTEM.search(job["runs-on"].text) and len(steps) < MAX_COMMANDS:
                own = list(_of_job(f"{path}:{name}", workflow, job, text))
                steps += own if any(step.runs_tests for step in own) else []
    return [step for step in steps if not UNRESOLVED.search(step.command) and "$" not in step.folder]


def steps_within(folder: str, steps: Iterable[CiStep]) -> list[CiStep]:
    inside = [step for step in steps if f"{step.folder}/".startswith(f"{folder}/")]
    return [replace(step, folder=_folder(relpath(step.folder, folder))) for step in inside]


def _load(text: str) -> Value:
    try:
        # Every scalar stays text, as `on` and `3.10` must.
        return Value(yaml.load(text, yaml.BaseLoader) if len(text) <= MAX_CHARACTERS else None)
    except (yaml.YAMLError, RecursionError, ValueError):
        return Value()


def _of_job(name: str, workflow: Value, job: Value, text: Callable[[str], str]) -> Iterator[CiStep]:
    defaults = [each["defaults"]["run"]["working-directory"].text for each in (job, workflow)]
    matrix = job["strategy"]["matrix"]
    known = {
        f"matrix.{key}": matrix[key].entries[0].text for key in matrix.names if len(matrix[key].entries) == 1
    }
    for step in _with_own_actions(job, text):
        if _is_for_other_system(step):
            continue
        env: dict[str, str] = {}
        for block in (workflow["env"], job["env"], step["env"]):
            env |= {key: _resolve(block[key].text, known, env) for key in block.names}
        folder = _resolve(step["working-directory"].text or defaults[0] or defaults[1], known, env)
        for line in _lines(_resolve(step["run"].text, known, env)):
            subshell = re.fullmatch(r"\( *(cd [^()]*?) *\)", line)
            here, line = folder, subshell[1] if subshell else line
            while entered := re.match(r"cd +([^\s;&|]+) *(?:&& *|; *|$)", line):
                here, line = join(here, entered[1]), line[entered.end() :]
            folder = folder if subshell else here
            if exported := re.fullmatch(r"export (\w+)=(['\"]?)([^\s'\"]*)\2", line):
                env[exported[1]] = exported[3]
            elif line:
                # A value with `$` was left for a shell or for GitHub to fill in.
                usable = {key: value for key, value in env.items() if "$" not in value}
                if not any(re.search(rf"\$\{{?{re.escape(key)}\b", line) for key in env.keys() - usable):
                    yield CiStep(line, usable, _folder(here), name)


def _with_own_actions(job: Value, text: Callable[[str], str]) -> list[Value]:
    steps = []
    for step in job["steps"].entries[:MAX_STEPS]:
        if step["uses"].text.startswith("./") and not _is_for_other_system(step):
            paths = [normpath(f"{step['uses'].text}/action.{suffix}") for suffix in ("yml", "yaml")]
            steps += _load(text(paths[0]) or text(paths[1]))["runs"]["steps"].entries
        else:
            steps.append(step)
    return steps[:MAX_STEPS]


def _is_for_other_system(step: Value) -> bool:
    condition = step["if"].text
    only_there = OTHER_SYSTEM.search(condition) and not re.search(r"(?i)!|linux|ubuntu", condition)
    not_here = re.search(r"(?i)!= *'(linux|ubuntu)", condition)
    return bool(only_there or not_here) or not re.match(r"$|(ba)?sh\b", step["shell"].text)


def _resolve(text: str, known: dict[str, str], env: dict[str, str]) -> str:
    values = known | {f"env.{key}": value for key, value in env.items() if len(value) < 1000}
    return EXPRESSION.sub(lambda used: values.get(used[1]) or used[0], text)


def _lines(script: str) -> Iterator[str]:
    """Those that always run, and that mean the same alone."""
    depth, ending = 0, None
    for line in map(str.strip, re.sub(r" *\\\n *|(?<=&&) *\n *", " ", script).split("\n")[:MAX_STEPS]):
        if ending:
            ending = None if line == ending else ending
        elif document := re.search(r"(?<!<)<<-? *['\"]?(\w+)", line):
            ending = document[1]
        elif not line.startswith("#"):
            before = depth
            depth = max(0, depth + len(OPENS_BLOCK.findall(line)) - len(CLOSES_BLOCK.findall(line)))
            if not before and not depth and len(line) < 1000:
                yield line


def _folder(path: str) -> str:
    return "" if normpath(path) == "." else normpath(path)
