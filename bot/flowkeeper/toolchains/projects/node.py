"""Node projects: the package manager comes from the lock file, the runner from the `test` script."""

import re
from dataclasses import dataclass
from posixpath import normpath

from flowkeeper.toolchains.manifests import Value
from flowkeeper.toolchains.projects.project import Files, Language, Project, Target
from flowkeeper.toolchains.reports.javascript import JAVASCRIPT_TEST
from flowkeeper.toolchains.runners import jest, node, vitest
from flowkeeper.toolchains.runners.node import NODE_TEST_FLAG
from flowkeeper.toolchains.runners.registry import runner_in
from flowkeeper.toolchains.runners.runner import Runner

UNKNOWN_RUNNER = "its test script"
SETUP_INPUTS = [
    "package.json", "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml",
    "pnpm-workspace.yaml", ".npmrc", ".yarnrc", ".yarnrc.yml", "/.yarn/", "/patches/",
]  # fmt: skip
REPORT_OPTIONS = {
    # With no tests, jest would leave no report, as if it had crashed.
    jest.RUNNER: "--ci --passWithNoTests --json --outputFile={REPORT} --testLocationInResults",
    vitest.RUNNER: "--run --reporter=default --reporter=json --outputFile={REPORT}",
}
LINTER = re.compile(
    r"(npx )?(eslint|xo|standard|semistandard|prettier|biome|oxlint|jshint|tslint|tsd|tsc .*--noEmit)\b"
    r"|(npm|pnpm|yarn) (run )?(lint|format)"
)
OTHER_SCRIPT = re.compile(r"(?:npm|pnpm|yarn) (?:run(?:-script)? )?([\w:.-]+)")
BEFORE_PROGRAM = re.compile(r"^(?>(\w+=\S* +)*)(?!(yarn|npm|rm|mkdir|cp|cd) )")
UNWANTED_OPTION = re.compile(r" --(watch(All)?(=\w+)?|(test-)?reporter(-destination)?[= ]\S+)(?!\S)")


@dataclass(frozen=True)
class Manager:
    name: str
    setup: list[str]
    # Put before a package's program, where there may be no node_modules to find it in.
    launcher: str = ""


def find(files: Files) -> Project | None:
    tests = files.matching(rf"{JAVASCRIPT_TEST.pattern}|(.*/)?(tests?|__tests__)/.*\.[cm]?[jt]sx?")
    if "package.json" not in files and not any("node:test" in files.text(path) for path in tests[:10]):
        return None
    package = files.manifest("package.json")
    manager = _manager(files, package)
    runner, test = _test_command(package, manager, bool(tests))
    setup = list(manager.setup)
    builds = runner not in REPORT_OPTIONS and _needs_build(files, package)
    if builds:
        setup.append("npm run build")
    return Project(
        stack=f"Node, {manager.name}",
        runner=runner.name if runner else UNKNOWN_RUNNER,
        setup=setup,
        test=test,
        needs=["node", "npm"] if setup or not runner else ["node"],
        setup_inputs=None if builds or (setup and _builds_on_install(files, package)) else SETUP_INPUTS,
        weight=len(tests),
    )


def _manager(files: Files, package: Value) -> Manager:
    pinned = re.match(r"(pnpm|yarn)@(\d+\.\d+\.\d+)", package["packageManager"].text)
    name, version = pinned.groups() if pinned else ("", "")
    if name == "pnpm" or (not name and ("pnpm-lock.yaml" in files or "pnpm-workspace.yaml" in files)):
        lock = re.match(r"lockfileVersion: '?([56])\.", files.text("pnpm-lock.yaml"))
        version = version or {"5": "7", "6": "8", "": "10"}[lock[1] if lock else ""]
        option = "--frozen-lockfile" if "pnpm-lock.yaml" in files else "--no-lockfile"
        return Manager("pnpm", [_install_tool(f"pnpm@{version}"), f"~/.tools/bin/pnpm install {option}"])
    if name == "yarn" or "yarn.lock" in files:
        return _yarn(files, version)
    if not _has_dependencies(package):
        return Manager("npm", [])
    locked = "package-lock.json" in files or "npm-shrinkwrap.json" in files
    return Manager("npm", ["npm ci --no-audit" if locked else "npm install --no-audit --no-package-lock"])


def _yarn(files: Files, version: str) -> Manager:
    lock = re.search(r"(?m)^__metadata:\n +version: (\d+)", files.text("yarn.lock"))
    version = version or ("1" if not lock else "3" if int(lock[1]) < 8 else "4")
    if version.partition(".")[0] == "1":
        option = "--frozen-lockfile" if "yarn.lock" in files else "--no-lockfile"
        return Manager("yarn", [_install_tool(f"yarn@{version}"), f"~/.tools/bin/yarn install {option}"])
    option = "--immutable" if "yarn.lock" in files else "--no-immutable"
    return Manager(
        "yarn",
        [_install_tool(f"@yarnpkg/cli-dist@{version}"), f"~/.tools/bin/yarn install {option}"],
        "yarn ",
    )


def _install_tool(package: str) -> str:
    return f"npm install -g --prefix ~/.tools {package}"


def _has_dependencies(package: Value) -> bool:
    kinds = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies", "workspaces")
    return any(package[kind].raw for kind in kinds)


def _test_command(package: Value, manager: Manager, has_tests: bool) -> tuple[Runner | None, str | None]:
    script = package["scripts"]["test"].text
    if not script or "no test specified" in script:
        installed = [name for name in ("vitest", "jest") if package["devDependencies"][name]]
        if not installed and not has_tests:
            return None, None
        steps = installed[:1] or ["node --test"]
    else:
        steps = _steps(package["scripts"], "test")
    runner = runner_in(steps[-1]) if steps else None
    simple = steps and not re.search(r"[;|&<>`#\n]|\$\(|\$\{?npm_", steps[-1])
    if runner not in (*REPORT_OPTIONS, node.RUNNER) or not simple or any(map(runner_in, steps[:-1])):
        return None, f"{manager.name} test"
    last = UNWANTED_OPTION.sub("", steps[-1]).replace("vitest watch", "vitest")
    if runner in REPORT_OPTIONS:
        last += f" {REPORT_OPTIONS[runner]} {{TESTS}}"
    elif all(word.startswith("-") for word in NODE_TEST_FLAG.split(last)[-1].split()):
        last += " {TESTS}"
    launched = [BEFORE_PROGRAM.sub(rf"\g<0>{manager.launcher}", step) for step in [*steps[:-1], last]]
    return runner, " && ".join(launched)


def _steps(scripts: Value, name: str, depth: int = 2) -> list[str]:
    """What a script runs, without linters: a style fault would otherwise hide every test's result."""
    steps: list[str] = []
    for step in map(str.strip, f"{scripts[f'pre{name}'].text} && {scripts[name].text}".split("&&")):
        if not step or LINTER.match(step):
            continue
        other = OTHER_SCRIPT.fullmatch(step)
        if other and depth and (runner_in(scripts[other[1]].text) or LINTER.match(scripts[other[1]].text)):
            steps += _steps(scripts, other[1], depth - 1)
        else:
            steps.append(step)
    return steps


def _needs_build(files: Files, package: Value) -> bool:
    """Whether the entry point is a build product that nothing else would make."""
    scripts, main = package["scripts"], normpath(package["main"].text)
    built_anyway = re.search(
        r"build|tsc", " ".join(scripts[name].text for name in ("pretest", "test", "prepare"))
    )
    return bool(scripts["build"]) and main.endswith("js") and main not in files and not built_anyway


def _builds_on_install(files: Files, package: Value) -> bool:
    members = map(
        files.manifest, files.matching(r".*/package\.json") if _is_workspace(files, package) else []
    )
    hooks = [
        manifest["scripts"][name].text
        for manifest in (package, *members)
        for name in ("preinstall", "install", "postinstall", "prepublish", "prepare")
    ]
    harmless = re.compile(r"|husky( install)?|simple-git-hooks|patch-package|npx only-allow \w+")
    # yarn and pnpm copy a `file:` dependency.
    copied = '"file:' in files.text("package.json")
    return copied or "binding.gyp" in files or not all(map(harmless.fullmatch, hooks))


def _is_workspace(files: Files, package: Value) -> bool:
    return bool(package["workspaces"]) or "pnpm-workspace.yaml" in files


def _prefers_make(files: Files, project: Project, target: Target) -> bool:
    return project.runner == UNKNOWN_RUNNER and "{REPORT}" in target.command


LANGUAGE = Language(
    find=find,
    programs=r"node|npm|npx|pnpm|yarn|jest|vitest|mocha|node_modules",
    manifests=r"package\.json",
    test_paths=["__tests__/", "__fixtures__/", "__mocks__/", "__snapshots__/", "*.snap"],
    prefers_make=_prefers_make,
)
