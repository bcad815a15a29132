"""The same small suite, written for each JavaScript runner."""

import json
import shutil
import subprocess

from tests.support.downloads import cache_entry

SHOP = """
exports.spin = () => { for (;;); };
exports.first = (list) => list[0].name;
"""
BDD = """\
describe("cart", () => {
  it("adds", () => {});
  it("adds", () => { shop.first([]); });
  SKIP("later", () => {});
  for (const n of [1, 2]) it(`row ${n}`, () => { assert.equal(n, 1); });
});
describe("hooked", () => {
  beforeEach(() => { throw new Error("no database"); });
  it("never starts", () => {});
});
"""
NESTED = """\
it("cart", (t) => {
  t.test("adds", (t) => { t.pass(); t.end(); });
  t.test("adds", (t) => { shop.first([]); t.end(); });
  t.test("later", { skip: true }, (t) => t.end());
  for (const n of [1, 2]) t.test(`row ${n}`, (t) => { t.equal(n, 1); t.end(); });
t.end(); });
"""
FLAT = """\

it("cart > adds", (t) => t.pass());
it("cart > adds #2", (t) => { shop.first([]); });
it.skip("cart > later", () => {});
for (const n of [1, 2]) it(`cart > row ${n}`, (t) => t.is(n, 1));
"""
REQUIRES = 'const assert = require("assert"), shop = require("../shop.cjs");'
IMPORTS = 'import assert from "assert"; import shop from "../shop.cjs";'
# By runner: its script, what a file starts with, its suite, and how a test that passes ends.
RUNNERS = {
    "node": ("node --test", REQUIRES + 'const { describe, it, beforeEach } = require("node:test");', BDD, ""),
    "jest": ("jest --bail", REQUIRES, BDD, ""),
    "vitest": ("vitest", IMPORTS + 'import { describe, it, beforeEach } from "vitest";', BDD, ""),
    "mocha": ("mocha --bail", REQUIRES, BDD, ""),
    "jasmine": ("jasmine --fail-fast test/*.js", REQUIRES, BDD, ""),
    "tape": ("tape test/*.js", REQUIRES + 'const it = require("tape");', NESTED, "t.end();"),
    "tap": ("tap --bail test/*.js", REQUIRES + 'const it = require("tap").test;', NESTED, "t.end();"),
    "ava": ("ava --fail-fast", REQUIRES + 'const it = require("ava");', FLAT, "t.pass();"),
}


def file_of(runner, **bodies):
    """One test for each name, from line 2."""
    _, prelude, _, ending = RUNNERS[runner]
    parameter = "t" if ending else ""
    tests = [f'it("{name}", async ({parameter}) => {{ {body}; {ending} }});' for name, body in bodies.items()]
    return "\n".join([prelude, *tests])


def project_of(runner, dependencies):
    script, prelude, suite, _ = RUNNERS[runner]
    package = {"scripts": {"test": f"eslint . && {script}"}, "devDependencies": dependencies}
    return {
        "package.json": json.dumps(package),
        "shop.cjs": SHOP,
        "test/broken.test.js": prelude
        + ('import "../not-yet.js";' if runner == "vitest" else 'require("../not-yet.js");'),
        "test/cart.test.js": prelude + suite.replace("SKIP", "xit" if runner == "jasmine" else "it.skip"),
        "test/-o it's.test.js": file_of(runner, adds=""),
    }


def deadly_file(runner):
    return file_of(
        runner,
        before="",
        spins="await null; shop.spin()",
        between="",
        dies='process.kill(process.pid, "SIGKILL")',
        after="",
    )


def install(folder, dependencies):
    """Gives the folder the node_modules of an install that is made once."""
    packages = [f"{name}@{version}" for name, version in dependencies.items()]
    if not packages:
        return
    with cache_entry(f"npm-{'-'.join(packages)}") as cached:
        if not (cached / "installed").exists():
            options = ["--prefix", cached, "--no-audit", "--ignore-scripts", "--loglevel=error"]
            subprocess.run(["npm", "install", *options, *packages], check=True)
            (cached / "installed").touch()
    shutil.copytree(cached / "node_modules", folder / "node_modules", symlinks=True)
