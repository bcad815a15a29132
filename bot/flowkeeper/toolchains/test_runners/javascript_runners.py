"""The JavaScript and TypeScript runners. Each has its own file in `node_hooks`."""

import re
from dataclasses import replace

from flowkeeper.toolchains.manifests import Value
from flowkeeper.toolchains.test_runners.javascript import hooked_runner
from flowkeeper.toolchains.test_runners.runner import Selection, as_path, as_pattern

# Short words that could as well be another language's package or folder.
AS_PROGRAM = r"(?:(?<=bin/)|(?<!/)(?<!-p )(?<!test ))"
CALLS = re.compile(
    r"\b(?:npm|pnpm|yarn) (?:run(?:-script)? )?(?:-\S+ )*([\w:.-]+)|\b(?:run-[sp]|npm-run-all) ([^;&|]*)"
)


def _test_scripts(manifest: Value) -> object:
    """With those that they call, whichever runner that is."""
    scripts = manifest["scripts"]
    names = [name for name in scripts.names if re.match(r"(pre|post)?tests?\b", name)]
    reached: dict[str, Value] = {}
    while names:
        name = names.pop()
        if scripts[name] and name not in reached:
            reached[name] = scripts[name]
            for one, several in CALLS.findall(scripts[name].text):
                names += [one, *several.split()]
    return reached


def _pattern(name: str) -> str:
    """Runners join a test's name to its groups' in ways of their own, and we add its project in brackets."""
    own = re.sub(r"(?<=\S)(\[[^][]*\])+$", "", name)
    return f"^{as_pattern(own).replace(' > ', ' (> )?')}{'$' if own == name else ''}"


def _by_name(option: str, pattern: str, test: Selection, *, adds_file: bool = False) -> list[str]:
    """With `adds_file`, the runner takes a path as a filter, even where its command names no files."""
    file = [as_path(test.file)] if test.file and (test.takes_files or adds_file) else []
    return [f"{option}={pattern}", *file] if test.name else file


def _in_jest(test: Selection) -> list[str]:
    return _by_name("--testNamePattern", _pattern(test.name), test, adds_file=True)


def _in_vitest(test: Selection) -> list[str]:
    """Its older versions put a space before the name."""
    return _by_name("--testNamePattern", f"^ ?{_pattern(test.name)[1:]}", test, adds_file=True)


def _in_node(test: Selection) -> list[str]:
    """Node matches a test's own name, without its groups'."""
    return _by_name("--test-name-pattern", _pattern(test.name.rpartition(" > ")[2]), test)


VITEST = hooked_runner(
    name="vitest",
    program=r"vitest(\.mjs)?|ts-scripts +specs",
    config_files=[
        "vitest.config.*", "vitest.*.config.*", "vitest.workspace.*", "vite.config.*", "vitest[.-]setup.*",
    ],
    in_manifest=lambda manifest: manifest["vitest"],
    select=_in_vitest,
    lists=True,
)  # fmt: skip
JEST = hooked_runner(
    name="jest",
    program=r"jest(\.js)?|(react-scripts|craco|react-app-rewired|tsdx|dts|kcd-scripts) +test",
    config_files=[
        "jest.config.*", "jest[.-]setup.*", "setupTests.*", "setup-tests.*", "setup[.-]jest.*",
        "babel.config.*", ".babelrc", ".babelrc.*", ".swcrc",
    ],
    in_manifest=lambda manifest: (manifest["jest"], manifest["babel"]),
    select=_in_jest,
    lists=True,
)  # fmt: skip
MOCHA = hooked_runner(
    name="mocha",
    program=r"(_|ts-)?mocha(\.js)?",
    config_files=[".mocharc", ".mocharc.*", "mocha.opts"],
    in_manifest=lambda manifest: manifest["mocha"],
    select=lambda test: _by_name("--grep", _pattern(test.name), test),
    lists=True,
)
AVA = hooked_runner(
    name="ava",
    program=rf"{AS_PROGRAM}ava",
    config_files=["ava.config.*"],
    in_manifest=lambda manifest: manifest["ava"],
    select=lambda test: _by_name("--match", test.name, test),
)
TAP = hooked_runner(
    name="tap",
    program=rf"{AS_PROGRAM}tap",
    config_files=[".taprc", ".taprc.*"],
    in_manifest=lambda manifest: manifest["tap"],
)
TAPE = hooked_runner(name="tape", program=rf"{AS_PROGRAM}tape", config_files=[])
JASMINE = hooked_runner(
    name="jasmine",
    program=r"jasmine(\.js|-ts)?",
    config_files=["jasmine.json", "**/support/jasmine.*", "jasmine.config.*"],
    select=lambda test: _by_name("--filter", _pattern(test.name), test),
    lists=True,
)
NODE_TEST = hooked_runner(
    name="node --test",
    program=r"(node|tsx|ts-node) (?:[^;&|]* )?--test|borp|bnt",
    config_files=[
        "/node_modules/", "node.config.json", ".npmrc", ".borp.y*ml",
        "test[.-]setup.*", "**/test/setup.[cmjt]*s", "**/tests/setup.[cmjt]*s",
    ],
    in_manifest=_test_scripts,
    select=_in_node,
)  # fmt: skip
NODE_TEST = replace(NODE_TEST, wants_options_first=True)
# Test files that Node runs directly. Each is one test, unless it declares its own.
SCRIPTS = hooked_runner(name="node scripts", program=r"node scripts", config_files=[])

JAVASCRIPT_RUNNERS = [VITEST, JEST, MOCHA, AVA, TAP, TAPE, JASMINE, NODE_TEST, SCRIPTS]
