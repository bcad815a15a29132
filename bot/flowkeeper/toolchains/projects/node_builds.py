"""What has to run before a Node project's tests, as told by its scripts and by what the tests import."""

import re
from dataclasses import dataclass, field
from posixpath import dirname, join, normpath

from pathspec import GitIgnoreSpec

from flowkeeper.toolchains.projects.node_packages import NodeWorkspace, Package
from flowkeeper.toolchains.projects.node_scripts import ScriptCommand, Unfolder

BUILD_SCRIPTS = ("build", "compile", "prepare", "prepublish", "prepack", "prepublishOnly")
MAX_FILES_READ = 400
COMMENT = re.compile(r"(?ms)^[ \t]*(?:/\*.*?(?:\*/|\Z)|(?://|import type )[^\n]*)")
IMPORT = re.compile(r"""\b(?:from|import|require) *\(? *['"]([^'"\n]+)['"]""")
OUTPUT = re.compile(r"(^|/)(dist|build|out|lib|cjs|esm)([_-]?(cjs|esm|es\d*|node|tests?))?(/|$)")
MENTIONS_OUTPUT = re.compile(r"""['"`/](dist|build)/|(\.\./|(__dirname|\.\.['"]).*['"])(dist|build)\b""")
STARTS_PROGRAMS = re.compile(r"child_process|execa|new Worker")
IN_TESTS = re.compile(r"(^|/)(tests?|spec|__tests__|fixtures?|node_modules)/")
ENDINGS = ("", ".js", ".ts", ".mjs", ".cjs", ".mts", ".cts", ".jsx", ".tsx", ".json", ".coffee", ".d.ts")


@dataclass
class Needs:
    # The packages whose build products are imported.
    built: list[Package] = field(default_factory=list)
    # Those whose tests name a build folder, or may start a program that is built.
    maybe_built: list[Package] = field(default_factory=list)
    # The tests were followed into the source, and nothing hints that they use anything else.
    source_only: bool = False


def needs_of(workspace: NodeWorkspace, tests: list[str], arguments: list[str]) -> Needs:
    """`arguments` are the paths that the test commands name."""
    files, needs = workspace.files, Needs()
    missing = [path for path in arguments if OUTPUT.search(path) and not _has_folder(workspace, path)]
    # A sample from all over, with room left for what it imports.
    queue = tests[:: 1 + 2 * len(tests) // MAX_FILES_READ]
    hinting = [path for path in queue if _may_use_output(workspace, path)]
    needs.maybe_built = [each for each in workspace.packages if each in map(workspace.owner, hinting)]
    is_hinted = bool(hinting) or any(STARTS_PROGRAMS.search(files.text(path)) for path in queue)
    seen, by_name = set(queue), _importable(workspace)
    for position, path in enumerate(queue):
        for specifier in (
            IMPORT.findall(COMMENT.sub("", files.text(path))) if position < MAX_FILES_READ else ()
        ):
            target = _target(workspace, by_name, path, specifier)
            found = _resolve(workspace, target) if target else ""
            if target and _is_built(workspace, found or target, bool(found)):
                missing.append(target)
            elif found and found not in seen:
                seen.add(found)
                queue.append(found)
    needs.built = [package for package in workspace.packages if package in map(workspace.owner, set(missing))]
    source = [path for path in seen.difference(tests) if not IN_TESTS.search(path)]
    reaches_source = (
        any(re.search(r"(src|source)/", path) for path in source)
        if files.matching(r"(src|source)/.*")
        else bool(source)
    )
    needs.source_only = reaches_source and not is_hinted and not missing
    return needs


def _may_use_output(workspace: NodeWorkspace, test: str) -> bool:
    package, text = workspace.owner(test), workspace.files.text(test)
    listed = package.manifest["bin"]
    programs = filter(None, [listed.text, *(listed[name].text for name in listed.names)])
    is_built = any(normpath(join(package.folder, path)) not in workspace.files for path in programs)
    return bool(MENTIONS_OUTPUT.search(text) or (is_built and STARTS_PROGRAMS.search(text)))


def _importable(workspace: NodeWorkspace) -> dict[str, Package]:
    """A runner may be told to find a package's source by its name."""
    configs = workspace.files.matching(r"([^/]+/){0,2}((jest|vitest|vite)\.config\.\w+|package\.json)")
    if any(
        re.search(r"moduleNameMapper|\balias: |[tT]sconfigPaths", workspace.files.text(path))
        for path in configs
    ):
        return {}
    return {package.name: package for package in workspace.packages if package.name}


def _target(workspace: NodeWorkspace, by_name: dict[str, Package], importer: str, specifier: str) -> str:
    if specifier.startswith("."):
        path = normpath(join(dirname(importer), specifier.partition("?")[0]))
        package = None if path != "." and _resolve(workspace, path, ("",)) else workspace.package_at(path)
        main = package.manifest["main"].text if package else ""
        return normpath(join(path, main))
    name = "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])
    return by_name[name].entry(specifier[len(name) + 1 :]) if name in by_name else ""


def _resolve(workspace: NodeWorkspace, path: str, forms: tuple[str, ...] = ("", "/index")) -> str:
    # TypeScript names a module by the file that it compiles to.
    stems = [path + form for form in forms] + [re.sub(r"\.[cm]?jsx?$", "", path)]
    candidates = (normpath(stem + ending) for stem in stems for ending in ENDINGS)
    return next((candidate for candidate in candidates if candidate in workspace.files), "")


def _is_built(workspace: NodeWorkspace, path: str, is_committed: bool) -> bool:
    folder = workspace.owner(path).folder
    inner = path.removeprefix(f"{folder}/")
    if IN_TESTS.search(inner) or path.startswith("../"):
        return False
    if is_committed:
        return bool(OUTPUT.match(inner)) and _has_folder(workspace, join(folder, "src/"))
    try:
        ignored = GitIgnoreSpec.from_lines(workspace.files.text(".gitignore").splitlines())
    except ValueError:
        return True
    return (
        bool(OUTPUT.search(inner))
        or path == workspace.owner(path).entry()
        or ignored.match_file(f"{path}.js")
        or ignored.match_file(path)
    )


def _has_folder(workspace: NodeWorkspace, path: str) -> bool:
    """Whether anything is committed under the part of a path or a glob that comes before its last name."""
    folder = dirname(re.split(r"[*{]", path)[0]) or path
    return bool(workspace.files.matching(rf"{re.escape(folder)}(/.*)?"))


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
