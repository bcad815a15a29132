"""Unfolds a package.json script into the plain commands that it runs, less the linters."""

import re
import shlex
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from posixpath import join, normpath
from typing import Literal

from flowkeeper.toolchains.projects.node_packages import NodeWorkspace, Package
from flowkeeper.toolchains.test_runners.javascript_runners import JAVASCRIPT_RUNNERS, NODE_TEST, SCRIPTS
from flowkeeper.toolchains.test_runners.known import mentions

MAX_STEPS = 400
WORD = r"""(?:[^\s'"]|'[^']*'|"(?:\\.|[^"\\])*")+"""
STEP = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\([^()]*\)|\\.|>&|&>|[^;&\n]|(?<!&)&(?!&))+""")
COMPOUND = re.compile(r"(^|[;&|] *)(for|while|if|case|\{) ")
VARIABLES = re.compile(rf"(?:(?:cross-env|env) +|\w+=(?:{WORD})? +)*")
LAUNCHER = re.compile(r"(?:npx|pnpx|(?:npm|pnpm|yarn) exec) +(?:-\S* +)*|(?:\./)?node_modules/\.bin/")
COVERAGE = re.compile(r"(?:nyc|c8|istanbul cover) ")
SCRIPT_CALL = re.compile(
    rf"(?:(?:npm|pnpm|yarn|bun)(?: +-\S+)*(?: +run(?:-script)?)?|node +--run)(?: +-\S+)* +({WORD})(.*)",
    re.DOTALL,
)
SEVERAL_SCRIPTS = re.compile(r"(?:npm-run-all2?|run-[sp]|concurrently) (.*)")
IN_MEMBERS = re.compile(
    r"(?:lerna|turbo|nx run-many|wsrun|ultra|yarn workspaces?) |(?:npm|pnpm)(?: \S+)*? "
    r"(?:--workspaces?|-ws?|-r|--recursive|recursive|--filter|-F)(?![\w-])"
)
# These say nothing of what the code does, or need a network or a browser.
NOT_NEEDED = re.compile(
    r"(?:\S*/)?(?:[\w-]*lint[\w-]*|xo|(?:semi|ts-|neo)?standard|prettier|biome|oxfmt|dprint|jshint|jscs"
    r"|gts (?:check|lint)|remark|knip|cspell|size-limit|bundlesize"
    r"|tsd|tstyche|attw|check-dts|type-coverage|flow|(?:vue-)?ts(?:c|go) .*--noEmit"
    r"|(?:nyc|c8|istanbul) (?:report|check-coverage|merge)|codecov|coveralls"
    r"|husky|lefthook|simple-git-hooks|is-ci|only-allow|patch-package|ts-scripts install|not-in-publish"
    r"|npm(?:@\S+(?: \S+)?)? (?:audit|i|install|ci)|aud|karma|playwright|cypress|wdio|git"
    r"|echo(?!.*>))(?![\w.-])"
)
CHECKING_SCRIPT = re.compile(
    r"lint|format|fmt|prettier|style|check|types?\b|typings|size|audit|docs?\b|browser|karma|chrome|firefox"
)
BUILDING = re.compile(r"build|compile|prepare|\b(tsc|tshy|tsup|tsdown|babel|rollup|webpack|swc)\b")
# Only their exit codes can be had.
OTHER_RUNNER = re.compile(r"(uvu|lab|qunit|nodeunit|vows|pta|aegir|(bun|deno) test|cucumber-js)(?!\S)")
TEST_SCRIPT = re.compile(
    r"(?:node|tsx|ts-node|babel-node) (?:.* )?(?:\./)?"
    r"(?:(?:tests?|spec)(?:[/.-]\S*)?|\S+[._-](?:test|spec)s?\.\w+)"
)
QUOTED_GLOB = re.compile(r"""(?<= )(["'])([\w./{},-]*\*[\w./{},*-]*)\1(?!\S)""")
# Watching, thresholds, a formatter after a pipe, and a failure that is ignored.
UNWANTED_OPTION = re.compile(
    r" (--watch(All)?(=\w+)?|--experimental-test-coverage|--test-coverage-\w+=\S+|--parallel=\d+"
    r"|--(experimental-)?test-isolation=none)(?!\S)"
    r"| *(?<!\|)\|(?!\|)[^'\"]*$| *\|\| *(true|:|exit 0)$"
)


@dataclass(frozen=True)
class ScriptCommand:
    command: str
    kind: Literal["test", "build", "other"]
    # From the project's root.
    folder: str = ""
    runner: str = ""

    @property
    def from_root(self) -> str:
        needs_subshell = self.folder or re.search(r"\b(exit|exec)\b|&$", self.command)
        return f"({entering(self.folder)}{self.command})" if needs_subshell else self.command


def entering(folder: str) -> str:
    return f'cd {shlex.quote(folder)} && PATH="$PWD/node_modules/.bin:$PATH" && ' if folder else ""


@dataclass(frozen=True)
class Unfolder:
    workspace: NodeWorkspace
    package: Package
    folder: str = ""
    # Variables, and any wrapper, that an outer script put before its call of this one.
    prefix: str = ""
    # The scripts that are being unfolded, which may call each other in a circle.
    callers: tuple[tuple[str, str], ...] = ()

    def within(self, package: Package) -> "Unfolder":
        return replace(self, package=package, folder=package.folder)

    def script(self, name: str, arguments: str = "") -> list[ScriptCommand]:
        """With its `pre` and `post` scripts."""
        text, key = self.package.script(name), (self.package.folder, name)
        if not text or key in self.callers or not self.workspace.may_unfold():
            return []
        inner = replace(self, folder=self.package.folder, callers=(*self.callers, key))
        own = inner.command(f"{text} {arguments}".strip())
        if (
            CHECKING_SCRIPT.search(name)
            and not BUILDING.search(name)
            and all(step.kind != "test" for step in own)
        ):
            return []
        # Only npm can fill in its own variables.
        if re.search(r"\$\{?npm_", text) and own:
            call = f"{self.prefix}npm run --ignore-scripts {shlex.quote(name)} -- {arguments}".rstrip(" -")
            own = [
                replace(
                    max(own, key=lambda step: step.kind == "test"), command=call, folder=self.package.folder
                )
            ]
        if BUILDING.search(name):
            own = [step if step.kind == "test" else replace(step, kind="build") for step in own]
        return [*inner.script(f"pre{name}"), *own, *inner.script(f"post{name}")]

    def command(self, text: str) -> list[ScriptCommand]:
        steps: list[ScriptCommand] = []
        now, text = self, re.sub(r"(?m)(^| )#[^'\"\n]*$", "", text)
        for part in [text] if COMPOUND.search(text) else map(str.strip, STEP.findall(text)):
            if moved := re.fullmatch(r"cd +([\w@./-]+)", part):
                folder = (
                    normpath(join(now.folder, moved[1])).removeprefix(".") if moved[1] != "." else now.folder
                )
                now = replace(now, folder=folder, package=now.workspace.package_at(folder) or now.package)
            elif exported := re.fullmatch(r"export +(\w+=.*)", part):
                now = replace(now, prefix=f"{now.prefix}{exported[1]} ")
            elif part.startswith("(") and part.endswith(")") and "(" not in part[1:]:
                steps += now.command(part[1:-1])
            elif part:
                steps += now._step(part)
        return steps[:MAX_STEPS]

    def _step(self, text: str) -> list[ScriptCommand]:
        variables = VARIABLES.match(text)
        if variables and variables[0]:
            own = re.sub(r"(?<!\S)(cross-env|env) +", "", variables[0])
            return replace(self, prefix=self.prefix + own)._step(text[variables.end() :])
        if launcher := LAUNCHER.match(text):
            return self._step(text[launcher.end() :])
        if NOT_NEEDED.match(text):
            return []
        if COVERAGE.match(text) and (steps := self._covered(text)):
            return steps
        if IN_MEMBERS.match(text):
            return self._in_members(text)
        if several := SEVERAL_SCRIPTS.fullmatch(text):
            return self._several(several[1])
        if call := SCRIPT_CALL.fullmatch(text):
            return self._call(call[1].strip("'\""), call[2].strip(), text.startswith(("yarn", "pnpm")))
        return [self._plain(text.replace("ts-scripts test", "ts-scripts specs"))]

    def _plain(self, text: str) -> ScriptCommand:
        runner = next((runner.name for runner in JAVASCRIPT_RUNNERS if mentions(runner, text)), "")
        if not runner and TEST_SCRIPT.fullmatch(UNWANTED_OPTION.sub("", text)):
            command = f"FLOWKEEPER_ONE_TEST=1 {self.prefix}{UNWANTED_OPTION.sub('', text)}"
            return ScriptCommand(command, "test", self.folder, SCRIPTS.name)
        if runner == NODE_TEST.name and (unquoted := QUOTED_GLOB.sub(r"\2", text)) != text:
            # Node expands globs itself only from version 21.
            expanding = "shopt -s globstar; GLOBIGNORE='node_modules/*:*/node_modules/*:*/*/node_modules/*'; "
            return ScriptCommand(
                f"({expanding}{self.prefix}{UNWANTED_OPTION.sub('', unquoted)})", "test", self.folder, runner
            )
        if runner or OTHER_RUNNER.match(text):
            return ScriptCommand(self.prefix + UNWANTED_OPTION.sub("", text), "test", self.folder, runner)
        return ScriptCommand(self.prefix + text, "build" if BUILDING.search(text) else "other", self.folder)

    def _covered(self, text: str) -> list[ScriptCommand]:
        """Measuring is slow, and a threshold is no test. nyc stays only where it loads a compiler."""
        for word in list(re.finditer(WORD, text))[1:]:
            wrapper, rest = text[: word.start()], text[word.start() :]
            starts_runner = any(
                re.match(rf"(\S*/)?({each.program})(?!\S)", rest) for each in JAVASCRIPT_RUNNERS
            )
            is_value = re.search(r" (-[ir]|--require|--reporter) $", wrapper)
            if is_value or not (
                starts_runner or re.match(r"(npm|pnpm|yarn|npx|node|tsx|cross-env|run-[sp]|uvu) ", rest)
            ):
                continue
            steps = self._step(rest.replace(" -- ", " ") if text.startswith("istanbul") else rest)
            if not text.startswith("nyc") or not self.workspace.nyc_loads_modules(self.package, wrapper):
                return steps
            nyc = f"{wrapper.rstrip(' -')} --silent --check-coverage=false env "
            return [replace(step, command=nyc + step.command) if step.runner else step for step in steps]
        return []

    def _call(self, name: str, rest: str, runs_programs: bool) -> list[ScriptCommand]:
        name = "test" if name == "t" else name
        arguments = re.sub(r"^((-s|--silent|--if-present)( +|$))*(--( +|$))?", "", rest)
        if self.package.script(name):
            return self.script(name, arguments)
        # pnpm takes a pattern, of which only this much is understood here.
        if pattern := re.fullmatch(r"/(\^?)([\w:-]+).*/", name):
            return self._matching(f"{'' if pattern[1] else '*'}{pattern[2]}*")
        is_program = runs_programs and "--if-present" not in rest and name not in ("install", "i", "audit")
        return self._step(f"{name} {rest}".strip()) if is_program else []

    def _several(self, text: str) -> list[ScriptCommand]:
        steps: list[ScriptCommand] = []
        for word in (word.strip("'\"") for word in re.findall(WORD, text) if not word.startswith("-")):
            name, _, arguments = re.sub(r"^(npm|pnpm|yarn):", "", word).partition(" ")
            if not arguments or self.package.script(name):
                steps += self._matching(name, arguments.removeprefix("-- "))
            else:
                steps += self.command(word)
        return steps

    def _matching(self, glob: str, arguments: str = "") -> list[ScriptCommand]:
        names = [name for name in self.package.manifest["scripts"].names if fnmatchcase(name, glob)]
        return [step for name in names for step in self.script(name, arguments)]

    def _in_members(self, text: str) -> list[ScriptCommand]:
        words = [word.strip("'\"") for word in re.split(r"[ =,]+", text.partition(" -- ")[0])]
        members = self.workspace.tested_members
        named = [member for member in members if any(map(member.is_named_by, words))]
        scripts = [word for word in dict.fromkeys(words) if any(member.script(word) for member in members)]
        return [
            step
            for name in scripts
            for member in named or members
            for step in self.within(member).script(name)
        ]
