"""The JavaScript and TypeScript runners. Each has its own file in `node_hooks`."""

import re

from flowkeeper.toolchains.manifests import Value
from flowkeeper.toolchains.runners.javascript import hooked_runner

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


VITEST = hooked_runner(
    name="vitest",
    program=r"vitest(\.mjs)?|ts-scripts +specs",
    config_files=[
        "vitest.config.*", "vitest.*.config.*", "vitest.workspace.*", "vite.config.*", "vitest[.-]setup.*",
    ],
    in_manifest=lambda manifest: manifest["vitest"],
)  # fmt: skip
JEST = hooked_runner(
    name="jest",
    program=r"jest(\.js)?|(react-scripts|craco|react-app-rewired|tsdx|dts|kcd-scripts) +test",
    config_files=[
        "jest.config.*", "jest[.-]setup.*", "setupTests.*", "setup-tests.*", "setup[.-]jest.*",
        "babel.config.*", ".babelrc", ".babelrc.*", ".swcrc",
    ],
    in_manifest=lambda manifest: (manifest["jest"], manifest["babel"]),
)  # fmt: skip
MOCHA = hooked_runner(
    name="mocha",
    program=r"(_|ts-)?mocha(\.js)?",
    config_files=[".mocharc", ".mocharc.*", "mocha.opts"],
    in_manifest=lambda manifest: manifest["mocha"],
)
AVA = hooked_runner(
    name="ava",
    program=rf"{AS_PROGRAM}ava",
    config_files=["ava.config.*"],
    in_manifest=lambda manifest: manifest["ava"],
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
)
NODE_TEST = hooked_runner(
    name="node --test",
    program=r"(node|tsx|ts-node) (?:[^;&|]* )?--test|borp|bnt",
    config_files=[
        "/node_modules/", "node.config.json", ".npmrc", ".borp.y*ml",
        "test[.-]setup.*", "**/test/setup.[cmjt]*s", "**/tests/setup.[cmjt]*s",
    ],
    in_manifest=_test_scripts,
)  # fmt: skip
# Test files that Node runs directly. Each is one test, unless it declares its own.
SCRIPTS = hooked_runner(name="node scripts", program=r"node scripts", config_files=[])

JAVASCRIPT_RUNNERS = [VITEST, JEST, MOCHA, AVA, TAP, TAPE, JASMINE, NODE_TEST, SCRIPTS]
