"""Node projects: the tests come from the `test` script, or else from CI or the runner that is installed."""

import re
from dataclasses import replace
from itertools import groupby
from posixpath import dirname

from flowkeeper.toolchains.projects import make
from flowkeeper.toolchains.projects.node_builds import build_steps
from flowkeeper.toolchains.projects.node_install import installer_of
from flowkeeper.toolchains.projects.node_packages import NodeWorkspace
from flowkeeper.toolchains.projects.node_scripts import IN_MEMBERS, ScriptCommand, Unfolder, entering
from flowkeeper.toolchains.projects.project import Files, Language, Project, Target
from flowkeeper.toolchains.reports.javascript import JAVASCRIPT_TEST
from flowkeeper.toolchains.test_runners.javascript import LEFT_OUT
from flowkeeper.toolchains.test_runners.javascript_runners import SCRIPTS
from flowkeeper.toolchains.test_runners.known import has_results, runner_in

PROGRAMS = r"node|npm|npx|pnpm|yarn|jest|vitest|mocha|ava|tape?|jasmine|nyc|c8|node_modules"
UNKNOWN_RUNNER = "its test script"
SETUP_INPUTS = [
    "package.json", "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml",
    "pnpm-workspace.yaml", ".npmrc", ".yarnrc", ".yarnrc.yml", "/.yarn/", "/patches/", "*.patch",
    ".pnpmfile.cjs",
]  # fmt: skip
TEST_FILE = rf"{JAVASCRIPT_TEST.pattern}|(.*/)?(tests?|specs?|__tests__)/.*\.[cm]?[jt]sx?"
# By the dependency, the command that runs the tests where no script does.
INSTALLED = {
    "vitest": "vitest", "jest": "jest", "mocha": "mocha --recursive", "ava": "ava", "jasmine": "jasmine",
    "tap": "tap", "tape": "tape 'test/**/*.js'",
}  # fmt: skip
OTHER_TEST_SCRIPTS = ("test:unit", "test-unit", "unit", "test:node", "test-node", "tests", "test:ci", "spec")
CI_CALL = rf"(\w+=\S* +)*({PROGRAMS})\b"


def find(files: Files) -> Project | None:
    tests = files.matching(TEST_FILE)
    if "package.json" not in files and not _uses_node_test(files, tests):
        return None
    workspace = NodeWorkspace(files)
    installer = installer_of(workspace, [step.command for step in files.ci if not step.folder])
    steps = _steps(workspace, tests)
    runners = _runners(steps)
    commands = _commands(workspace, steps) if runners else {}
    script = workspace.root.script("test")
    fallback = f"{installer.name} test" if script and not IN_MEMBERS.match(script) else None
    test = commands.pop(next(iter(commands))) if commands else fallback
    build = build_steps(workspace, steps if runners else [], tests)
    return Project(
        stack=f"Node, {installer.name}",
        runner=", ".join(runners) or UNKNOWN_RUNNER,
        setup=installer.setup + ["patch-package || true"] * ("patch-package" in workspace.root.dependencies),
        build=build,
        test=test,
        parts=commands,
        needs=["node", "npm"] if installer.setup or not runners else ["node"],
        setup_inputs=_setup_inputs(workspace) if installer.setup else SETUP_INPUTS,
        weight=len(tests),
        env=installer.env | ({LEFT_OUT: "\n".join(files.subprojects)} if files.subprojects else {}),
        test_paths=_test_paths(workspace),
        members=_members(workspace) if runners else [],
    )


def explain(files: Files, command: str) -> tuple[str, list[str]]:
    if "package.json" not in files:
        return command, []
    workspace = NodeWorkspace(files)
    root = Unfolder(workspace, workspace.root)
    target = make.find(files) if re.search(r"\bmake (test|check)\b", command) else None
    steps = root.command(command) + root.command(target.recipe if target else "")
    # A script that is called directly may be anything, and is judged by its exit code.
    runners = [name for name in _runners(steps) if name != SCRIPTS.name]
    if not runners:
        return command, []
    is_hidden = not runner_in(command) and not re.search(r"\{REPORT\}|<<", command)
    builds_itself = any(step.kind == "build" for step in steps)
    tested = [step for step in steps if step.runner]
    build = [] if builds_itself else build_steps(workspace, tested, files.matching(TEST_FILE))
    return f"{command.rstrip()} # {runners[0]}" if is_hidden else command, build


def _uses_node_test(files: Files, tests: list[str]) -> bool:
    return any("node:test" in files.text(path) for path in tests[:10])


def _runners(steps: list[ScriptCommand]) -> list[str]:
    return list(dict.fromkeys(step.runner for step in steps if step.runner))


def _members(workspace: NodeWorkspace) -> list[str]:
    """With the packages that have no way of their own to run their tests."""
    packages = map(workspace.package_at, map(dirname, workspace.files.matching(r".+/package\.json")))
    lacking = [each for each in packages if each and not each.script("test")]
    return list(dict.fromkeys(package.folder for package in [*workspace.members, *lacking]))


def _steps(workspace: NodeWorkspace, tests: list[str]) -> list[ScriptCommand]:
    """From the first source that runs tests. Empty where those give only an exit code."""
    root = Unfolder(workspace, workspace.root)
    script = root.script("test")
    in_members = [step for member in workspace.tested_members for step in root.within(member).script("test")]
    others = [root.script(name) for name in OTHER_TEST_SCRIPTS]
    for steps in (script, _ci_steps(root), in_members, *others):
        if any(step.kind == "test" for step in steps):
            is_unknown = any(step.kind == "test" and not step.runner for step in steps)
            return [] if is_unknown and set(_runners(steps)) <= {SCRIPTS.name} else steps
    if IN_MEMBERS.match(workspace.root.script("test")):
        return []
    installed = next((name for name in INSTALLED if name in workspace.root.dependencies), "")
    if script:
        # Some other program, such as grunt or a shell script, starts the runner.
        runner = installed or ("node --test" if _uses_node_test(workspace.files, tests) else "")
        return [*script[:-1], replace(script[-1], kind="test", runner=runner)]
    return root.command(INSTALLED.get(installed, "node --test")) if installed or tests else []


def _ci_steps(root: Unfolder) -> list[ScriptCommand]:
    """Those of the first job that runs a runner, less what only prepares its machine."""
    for _, job in groupby(root.workspace.files.ci, key=lambda step: step.job):
        commands = [step.command for step in job if not step.folder and re.match(CI_CALL, step.command)]
        steps = [step for command in commands for step in root.command(command)]
        if _runners(steps):
            return [step for step in steps if step.kind != "other"]
    return []


def _commands(workspace: NodeWorkspace, steps: list[ScriptCommand]) -> dict[str, str]:
    """By the folder of a workspace's package, so that a narrowed run starts no other package's runner."""
    folders = dict.fromkeys(step.folder for step in steps if step.kind == "test")
    if not set(folders) <= {package.folder for package in workspace.packages}:
        return {"": _command(steps)}
    commands = {}
    for folder in folders:
        own = [replace(step, folder="") for step in steps if step.folder == folder]
        commands[folder or "."] = entering(folder) + _command(own)
    return commands


def _command(steps: list[ScriptCommand]) -> str:
    """From the first test step to the last, each run whatever became of those before it."""
    places = [place for place, step in enumerate(steps) if step.kind == "test"]
    run = [step for step in steps[places[0] : places[-1] + 1] if step.kind != "build"]
    if [step.from_root for step in run] == ["node --test"]:
        return "node --test {TESTS}"
    command = run[0].from_root
    if len(run) > 1:
        each = [f"{step.from_root} || failed=1" if step.kind == "test" else step.from_root for step in run]
        command = f"failed=0; {'; '.join(each)}; exit $failed"
    # The runner keeps its own arguments, and the hooks do the narrowing.
    return f"{command} # {' '.join(_runners(run))} {{TESTS}}"


def _setup_inputs(workspace: NodeWorkspace) -> list[str] | None:
    scripts = [
        f"/{path}"
        for package in workspace.packages
        for hook in ("preinstall", "install", "postinstall", "prepare")
        for path in workspace.files.named_in(package.script(hook), package.folder)
    ]
    return None if _installs_own_code(workspace) else [*SETUP_INPUTS, *scripts]


def _installs_own_code(workspace: NodeWorkspace) -> bool:
    hooks = [package.script(name) for package in workspace.packages for name in ("install", "postinstall")]
    # yarn and pnpm copy a `file:` dependency.
    copied = '"file:' in workspace.files.text("package.json")
    builds = any(re.search(r"build|compile|generate|\btsc\b|gyp", hook) for hook in hooks)
    return copied or builds or "binding.gyp" in workspace.files


def _test_paths(workspace: NodeWorkspace) -> list[str]:
    """Usual places that would mean something else in another language."""
    usual = {
        r"(.*/)?tap-snapshots/.*": "tap-snapshots/",
        r".*\.(test-d|tst)\.ts|(.*/)?test-d/.*": "*.test-d.ts\n*.tst.ts\ntest-d/",
        r".*[a-z]Spec\.[cm]?[jt]s|.*[_-]spec\.[cm]?[jt]s": "*Spec.[jt]s\n*[_-]spec.[jt]s",
        r"specs/.*|.+/specs?/.*[._-]spec\.[cm]?[jt]s": "specs/\nspec/",
        r"(.*/)?__(test|specs?)__/.*": "__test__/\n__spec__/\n__specs__/",
    }
    return [
        glob
        for pattern, globs in usual.items()
        if workspace.files.matching(pattern)
        for glob in globs.split()
    ]


def _prefers_make(files: Files, project: Project, target: Target) -> bool:
    return project.runner == UNKNOWN_RUNNER and has_results(target.command)


LANGUAGE = Language(
    find=find,
    programs=PROGRAMS,
    manifests=r"package\.json",
    test_paths=["__tests__/", "__fixtures__/", "__mocks__/", "__snapshots__/", "*.snap"],
    explain=explain,
    prefers_make=_prefers_make,
)
