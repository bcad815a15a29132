"""What has to run before a Node project's tests."""

import re
from posixpath import join, normpath

from flowkeeper.toolchains.projects.node_imports import Needs, needs_of
from flowkeeper.toolchains.projects.node_packages import NodeWorkspace, Package
from flowkeeper.toolchains.projects.node_scripts import ScriptCommand, Unfolder

BUILD_SCRIPTS = ("build", "compile", "prepare", "prepublish", "prepack", "prepublishOnly")


def build_steps(workspace: NodeWorkspace, steps: list[ScriptCommand], tests: list[str]) -> list[str]:
    """What the scripts do before the tests, with a build added or left out as the tests need."""
    places = [place for place, step in enumerate(steps) if step.kind == "test"] or [0]
    before = steps[: places[0]]
    # A runner that follows a build in mid-script is there to test what was built.
    between = [step for step in steps[places[0] : places[-1]] if step.kind == "build"]
    named = [
        normpath(join(step.folder, word))
        for step in steps
        if step.runner
        for word in re.findall(r"(?<![^\s'\"])[\w.][^\s'\"=]*/[^\s'\"]*", step.command)
    ]
    needs = needs_of(workspace, tests, named)
    root = Unfolder(workspace, workspace.root)
    if needs.source_only:
        before = [step for step in before if step.kind != "build"]
    else:
        before = [*_missing_builds(workspace, needs, before + between, root), *before]
    return list(dict.fromkeys(_judged(step, is_needed=bool(needs.built)) for step in before + between))


def _missing_builds(
    workspace: NodeWorkspace, needs: Needs, before: list[ScriptCommand], root: Unfolder
) -> list[ScriptCommand]:
    built = {step.folder for step in before if step.kind == "build"}
    if "" in built:
        return []
    steps: list[ScriptCommand] = []
    for package in _with_dependencies(workspace, needs.built + needs.maybe_built):
        owner = (
            package
            if any(map(package.script, BUILD_SCRIPTS)) or package not in needs.built
            else workspace.root
        )
        scripts = (root.within(owner).script(name) for name in BUILD_SCRIPTS if owner.folder not in built)
        steps += next(filter(None, scripts), [])
    # An install would have run this.
    return [step for step in steps or root.script("prepare") if not step.runner]


def _with_dependencies(workspace: NodeWorkspace, packages: list[Package]) -> list[Package]:
    wanted = list(packages)
    for member in reversed(workspace.members):
        if member not in wanted and any(member.name in each.dependencies for each in wanted):
            wanted.append(member)
    return [package for package in [*workspace.members, workspace.root] if package in wanted]


def _judged(step: ScriptCommand, is_needed: bool) -> str:
    if not is_needed or step.kind != "build":
        return f"{step.from_root} || true"
    # With this status tsc has written its output, in spite of a type error.
    return step.from_root + (" || [ $? = 2 ]" if re.search(r"\btsc\b", step.command) else "")
