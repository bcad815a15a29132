"""`flowkeeper prove` on a repository with several projects and no configuration."""

import json

import pytest

from tests.cli.test_prove import prove
from tests.support.local_run import Checkout

PACKAGE = json.dumps({"scripts": {"test": "node --test"}})
TOTAL = "require('node:test')(%r, () => require('assert').equal(require('../total')(%s), %s));\n"
FILES = {
    "api/package.json": PACKAGE,
    "api/total.js": "module.exports = p => p.slice(1).reduce((a, b) => a + b, 0);\n",
    "api/test/empty.test.js": TOTAL % ("empty", [], 0),
    "web/package.json": PACKAGE,
    "web/total.js": "module.exports = p => p.length;\n",
    "web/test/count.test.js": TOTAL % ("count", [5], 1),
}
FIX = {
    "api/total.js": FILES["api/total.js"].replace(".slice(1)", ""),
    "api/test/first.test.js": TOTAL % ("first", [2], 2),
}


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    made = Checkout(tmp_path, FILES)
    monkeypatch.chdir(made.root)
    return made


def test_a_fix_in_one_project_that_breaks_another_is_not_proven(checkout):
    checkout.commit(FIX | {"web/total.js": "module.exports = p => 0;\n"})

    code, result = prove(checkout, "--json")

    assert (code, result["broken"]) == (1, ["Node in web: web/test/count.test.js::count"])


def test_a_project_that_cannot_be_set_up_is_named_beside_a_proven_fix(checkout):
    checkout.commit({"tool/go.mod": "not a module\nrequire (\n", "tool/a_test.go": "package a\n"})
    checkout.commit(FIX)

    code, said = prove(checkout)

    assert code == 0, said
    assert "Go in tool: the test command" in " ".join(said.split())


def test_the_first_lines_warn_of_a_command_with_no_results(checkout):
    checkout.commit({".github/flowkeeper.yml": "test: sh -c true\n"})
    checkout.commit(FIX)

    code, _ = prove(checkout, "--json")

    assert code == 1
    assert "`sh -c true` may give only an exit code" in " ".join(checkout.errors.split())
