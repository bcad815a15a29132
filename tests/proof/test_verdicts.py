"""Each rule of the proof, on small projects with their real test runners."""

import json

import pytest

from flowkeeper.engine.decide import decide
from tests.support.verdicts import PYTEST, Project
from tests.support.version_mirror import version_mirror

SHOP = """\
def total(prices):
    return sum(prices[1:])


def tax(amount):
    return amount // 5


class Cart:
    def describe(self):
        return self.label
"""
FIXED = SHOP.replace("prices[1:]", "prices")
OLD = """\
import shop

def test_empty():
    assert shop.total([]) == 0

def test_tax():
    assert shop.tax(100) == 20
"""
FILES = {"shop.py": SHOP, "tests/test_shop.py": OLD}
WITNESS = "tests/test_new.py::test_new"


def new_test(*lines, imports="import shop", name="new"):
    body = "".join(f"    {line}\n" for line in lines)
    return {f"tests/test_{name}.py": f"{imports}\n\ndef test_{name}():\n{body}"}


def table(*rows):
    mark = f"@pytest.mark.parametrize('price,want', {list(rows)})"
    test = "def test_table(price, want):\n    assert shop.total([price]) == want\n"
    return {"tests/test_table.py": f"import pytest, shop\n\n{mark}\n{test}"}


SHOWS = new_test("assert shop.total([2]) == 2")
BREAKS_TAX = {"shop.py": FIXED.replace("// 5", "// 4")}
WITH_SUM = {"shop.py": FIXED + "\n\ndef summed(prices, strict=False):\n    return sum(prices)\n"}


@pytest.fixture
def project(tmp_path, monkeypatch):
    return lambda files=(), **options: Project(tmp_path, monkeypatch, FILES | dict(files), **options)


def test_a_proof_names_its_witness_and_the_parts_that_it_does_not_need(project):
    rider = FIXED.replace("self.label", "'cart'").replace("def tax", "# Of one fifth.\ndef tax")

    result = project().prove(SHOWS | {"shop.py": rider, "README.md": "Mended.\n"})

    assert (result["proof"], result["witnesses"], result["unneeded"]) == ("proven", [WITNESS], ["shop.py:12"])


@pytest.mark.parametrize("old", [OLD.replace("== 20", "> 0"), OLD.partition("def test_tax")[0], None])
def test_a_broken_test_stays_broken_when_it_is_loosened_or_deleted(project, old):
    result = project().prove(SHOWS | BREAKS_TAX | {"tests/test_shop.py": old})

    assert (result["proof"], result["broken"]) == ("not-proven", ["tests/test_shop.py::test_tax"])


@pytest.mark.parametrize(
    ("example", "verdict"), [("tax(100) > 0\n    True", "broken"), ("tax(100)\n    25", "rewritten")]
)
def test_examples_in_documentation_are_old_tests_too(project, example, verdict):
    def documented(source, text):
        return {"shop.py": source.replace("(amount):\n", f'(amount):\n    """\n    >>> {text}\n    """\n')}

    config = PYTEST | {"test": f"{PYTEST['test']} --doctest-modules"}
    shop = project(documented(SHOP, "tax(100)\n    20") | {"tests/test_shop.py": ""}, config=config)

    result = shop.prove(SHOWS | documented(BREAKS_TAX["shop.py"], example))

    assert (result[verdict], result["proof"] == "proven") == (["shop.py::shop.tax"], verdict == "rewritten")


def test_a_test_may_be_renamed_and_moved(project):
    moved = {"tests/test_shop.py": None, "tests/test_sums.py": OLD.replace("test_empty", "test_nothing")}

    assert project().prove(SHOWS | moved | {"shop.py": FIXED})["proof"] == "proven"


def test_a_corrected_row_is_rewritten_and_counted_beside_the_verdict(project):
    shop = project(table((0, 0), (5, 0)) | new_test("assert False", name="known"))

    result = shop.prove(table((0, 0), (5, 5)) | {"shop.py": FIXED})

    assert (result["proof"], result["rewritten"]) == ("proven", ["tests/test_table.py::test_table[5-0]"])
    assert "Proven. (old tests rewritten: 1; tests that already fail: 1)" in shop.said


def test_a_changed_fixture_is_a_correction(project):
    reads = new_test("assert str(shop.total([5])) == open('tests/total.golden').read()")

    result = project(reads | {"tests/total.golden": "0"}).prove({"tests/total.golden": "5", "shop.py": FIXED})

    assert (result["proof"], result["rewritten"]) == ("proven", [WITNESS])


NAMING = """\
import lazy, shop
from unittest import mock

def test_function():
    assert shop.summed([2]) == 2

def test_probe():
    assert hasattr(shop, "summed")

def test_listing():
    assert "summed" in dir(shop)

def test_default():
    found = getattr(shop, "summed", None)
    assert found is not None

def test_patch(monkeypatch):
    monkeypatch.setattr("shop.summed", None)

def test_method():
    assert shop.Cart().size() == 0

def test_keyword():
    assert shop.total([], strict=True) == 0

def test_import():
    from shop import summed

def test_member():
    assert shop.Size.LARGE

def test_patched_method(monkeypatch):
    monkeypatch.setattr(shop.Cart(), "size", None)

def test_mocked_method():
    mock.Mock(spec=shop.Cart).size()

def test_lazy_module():
    assert lazy.later()

def test_sample():
    assert open("samples/one.csv").read()

def test_template():
    assert shop.page() == open("page.html").read()

def test_text():
    assert "summed" in shop.NAME

def test_output():
    assert eval(shop.NAME) == "summed"
"""


def test_a_test_that_only_names_what_the_change_adds_shows_nothing(project):
    added = SHOP.replace("(prices):", "(prices, strict=False):") + "\n    def size(self):\n        return 0\n"
    added += "\n\ndef summed(prices):\n    return sum(prices)\n\n\nNAME = \"'summed'\"\n"
    rest = "import enum\npage = lambda: open('page.html').read()\nclass Size(enum.Enum):\n    SMALL = 1\n"
    lazy = (
        "def __getattr__(name):\n    raise AttributeError(f'module {__name__!r} has no attribute {name!r}')\n"
    )

    result = project({"shop.py": f"{SHOP}NAME = 'shop_'\n{rest}", "lazy.py": lazy}).prove(
        {
            "tests/test_new.py": NAMING,
            "shop.py": f"{added}{rest}    LARGE = 2\n",
            "lazy.py": f"{lazy}def later():\n    return 1\n",
            "samples/one.csv": "1",
            "page.html": "<p>",
        }
    )

    assert result["witnesses"] == [
        f"tests/test_new.py::test_{each}" for each in ("output", "template", "text")
    ]


def test_a_test_and_its_sample_are_nothing_to_prove(project):
    result = project().prove(new_test("assert open('samples/one.csv').read()") | {"samples/one.csv": "1"})

    assert (result["status"], result["proof"]) == ("done", None)


def test_a_fix_is_not_proven_by_the_sample_that_it_adds(project):
    reads = new_test("assert open('samples/one.csv').read()")

    result = project().bugfix(reproduce=reads, fix={"samples/one.csv": "1", "shop.py": FIXED})

    assert result["proof"] != "proven" and result["witnesses"] == []


def test_a_test_that_the_whole_suite_leaves_out_is_named_as_such(project):
    shop = project({"pytest.ini": "[pytest]\ntestpaths = tests\n"})

    result = shop.prove({"test_beside.py": SHOWS["tests/test_new.py"], "shop.py": FIXED})

    assert result["proof"] == "not-proven" and "the whole suite leaves out" in result["reason"]


def test_a_fixture_may_come_from_a_package_that_the_change_adds(project):
    plugin = "import pytest\n\n@pytest.fixture\ndef price():\n    return 2\n"
    installs = "import os\npytest_plugins = ['prices'] * os.path.exists('requirements.txt')\n"
    test = "import shop\n\ndef test_new(price):\n    assert shop.total([price]) == 2\n"

    result = project({"prices.py": plugin, "conftest.py": installs}).prove(
        {"tests/test_new.py": test, "requirements.txt": "prices\n", "shop.py": FIXED}
    )

    assert result["witnesses"] == [WITNESS]


def test_a_verdict_says_what_to_do_also_for_a_user_with_no_name(project, monkeypatch):
    shop = project()
    monkeypatch.setattr("getpass.getuser", lambda: {}["uid not found"])

    assert "Add a test that fails without the change." in shop.prove({"shop.py": FIXED})["reason"]
    assert "testPaths" in shop.said


def test_the_same_error_inside_the_project_is_a_real_failure(project):
    labelled = SHOP.replace("class Cart:\n", "class Cart:\n    label = 'cart'\n\n")

    result = project().prove(new_test("assert shop.Cart().describe()") | {"shop.py": labelled})

    assert result["witnesses"] == [WITNESS]


def test_a_module_that_cannot_be_imported_is_shown_by_the_tests_that_import_it(project):
    result = project({"rates.py": "RATE = FIFTH\n"}).prove(
        new_test("assert rates.RATE", imports="import rates") | {"rates.py": "RATE = 0.2\n"}
    )

    assert result["witnesses"] == [WITNESS]


def test_one_new_import_does_not_hide_the_other_tests_of_its_file(project):
    tests = new_test("assert total([2]) == 2", imports="from shop import summed as added, total")
    tests["tests/test_new.py"] += "\ndef test_added():\n    assert added([2]) == 2\n"

    result = project().bugfix(reproduce=tests, fix=WITH_SUM)

    assert (result["proof"], result["witnesses"]) == ("proven", [WITNESS])


def test_a_comment_is_no_fix(project):
    reads = new_test("assert 'mended' in open('shop.py').read()")

    result = project().prove(reads | {"shop.py": f"# mended\n{SHOP}"})

    assert result["reason"] == "the change alters only comments or layout: `shop.py`"


def test_a_test_that_already_fails_needs_no_new_one(project):
    result = project(SHOWS).bugfix(fix={"shop.py": FIXED})

    assert (result["proof"], result["witnesses"]) == ("proven", [WITNESS])


def test_a_test_that_was_expected_to_fail_is_a_witness(project):
    marked = new_test(
        "assert shop.total([2]) == 2", imports="import pytest, shop\n\n@pytest.mark.xfail(strict=True)"
    )

    result = project(marked).prove(SHOWS | {"shop.py": FIXED})

    assert (result["witnesses"], result["broken"]) == ([WITNESS], [])


def test_the_fix_may_correct_an_old_test_beside_the_new_one(project):
    wrong = OLD + "\ndef test_one():\n    assert shop.total([5]) == 0\n"
    added = wrong + "\ndef test_new():\n    assert shop.total([2]) == 2\n"

    result = project({"tests/test_shop.py": wrong}).bugfix(
        reproduce={"tests/test_shop.py": added},
        fix={"shop.py": FIXED, "tests/test_shop.py": added.replace("[5]) == 0", "[5]) == 5")},
    )

    assert (result["proof"], result["rewritten"]) == ("proven", ["tests/test_shop.py::test_one"])


SPECIAL_CASED = {"shop.py": SHOP.replace("return sum(", "return 2 if prices == [2] else sum(")}
DOUBT = new_test("assert shop.total([3, 4]) == 7", name="doubt")


def test_a_failing_test_of_the_tester_sends_the_fix_back_and_cannot_be_removed(project):
    shop = project()
    meddling = {"tests/test_shop.py": "", "tests/conftest.py": "raise SystemExit\n", "shop.py": FIXED}

    result = shop.bugfix(
        reproduce=SHOWS,
        fix=[SPECIAL_CASED, dict.fromkeys(DOUBT), {"shop.py": FIXED}],
        verify=DOUBT | meddling,
    )

    assert result["proof"] == "proven"
    assert shop.checkout.git("diff", "--name-only", "HEAD", result["branch"]).split() == [
        "shop.py",
        *DOUBT,
        *SHOWS,
    ]


def test_a_person_settles_a_dispute_about_a_test_of_the_tester(project):
    shop, wrong = project(), new_test("assert shop.total([3]) == 0", name="doubt")

    waiting = shop.bugfix(
        {"fix.2": "DISPUTE: test_doubt.py expects the bug."},
        reproduce=SHOWS,
        fix={"shop.py": FIXED},
        verify=wrong,
    )
    # This process still holds the run's lock.
    (shop.data / "locks" / waiting["id"]).unlink()
    done = shop.call("run", "--resume", waiting["id"], "--approve")

    assert waiting["reason"] == "the debugger disputes tests that the tester added: `tests/test_doubt.py`"
    assert (done["status"], done["proof"]) == ("done", "proven")
    assert shop.checkout.git("diff", "--name-only", "HEAD", done["branch"]).split() == ["shop.py", *SHOWS]


RUST = "pub fn total(prices: &[u8]) -> u8 {\n    prices.iter().skip(1).sum()\n}\n"
RUST_TESTS = "\n#[cfg(test)]\nmod tests {\n    use super::*;\n%s}\n"
RUST_TEST = "\n    #[test]\n    fn %s() {\n        assert_eq!(%s);\n    }\n"


def test_rust_tests_are_taken_out_of_their_source_file_and_judged_without_what_is_new(project):
    def library(code, **tests):
        return {"src/lib.rs": code + RUST_TESTS % "".join(RUST_TEST % each for each in tests.items())}

    manifest = {"Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'}
    shop = project(
        library(RUST, empty="total(&[]), 0", one="total(&[5]), 0") | manifest,
        config={"setup": [], "test": "cargo test --lib --no-fail-fast"},
    )
    fixed = RUST.replace(".skip(1)", "") + "\npub fn zero() -> u8 {\n    0\n}\n"

    tests = {"empty": "total(&[]), 0", "one": "total(&[5]), 5", "added": "zero(), 0"}

    result = shop.bugfix(reproduce=library(RUST, **tests), fix=library(fixed, **tests))

    assert result["proof"] == "proven"
    assert result["witnesses"] == result["rewritten"] == ["shop/src/lib.rs::tests::one"]


@pytest.mark.parametrize("is_fixed", [False, True])
def test_a_test_that_moves_with_its_module_and_its_fixture_is_no_new_test(project, is_fixed):
    def module(folder):
        read = f'std::fs::read("fixtures/{folder}").unwrap().len(), 1'
        return {f"src/{folder}.rs": RUST_TESTS % (RUST_TEST % ("reads", read)), f"fixtures/{folder}": "1"}

    manifest = {"Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'}
    files = manifest | module("old") | {"src/lib.rs": f"mod old;\n{RUST}"}
    shop = project(files, config={"setup": [], "test": "cargo test --lib --no-fail-fast"})
    fixed = RUST.replace(".skip(1)", "") + RUST_TESTS % (RUST_TEST % ("one", "total(&[5]), 5"))
    library = {"src/lib.rs": f"mod new;\n{fixed if is_fixed else RUST}"}

    result = shop.prove(dict.fromkeys(module("old")) | module("new") | library)

    assert result["witnesses"] == ["shop/src/lib.rs::tests::one"] * is_fixed
    assert "Proven." in shop.said if is_fixed else "no test was added or changed" in shop.said


def test_go_tests_are_judged_without_those_that_do_not_compile_yet(project):
    code = "package shop\n\nfunc Total(price int) int {\n\treturn 0\n}\n"
    test = 'package shop\n\nimport (\n\t"testing"\n%s)\n\nfunc TestZero(t *testing.T) {}\n'
    shop = project(
        {"go.mod": "module shop\n\ngo 1.19\n", "shop.go": code, "shop_test.go": test % ""},
        config={"setup": [], "test": "go test -json -count=1 -vet=off {TESTS}"},
    )
    shows = "\nfunc TestOne(t *testing.T) {\n\tif Total(5) != 5 {\n\t\tt.Fail()\n\t}\n}\n"
    added = "\nfunc TestName(t *testing.T) {\n\tt.Log(strings.ToUpper(Name))\n}\n"
    fixed = code.replace("return 0", "return price").replace("shop\n", 'shop\n\nimport "os"\n')
    fixed += '\nconst Name = "shop"\n\nvar _ = os.Args\n'

    result = shop.prove({"shop.go": fixed, "shop_test.go": test % '\t"strings"\n' + shows + added})

    assert (result["proof"], result["witnesses"]) == ("proven", ["shop::TestOne"])


def test_javascript_tests_that_read_or_import_what_is_new_show_nothing(project):
    def tests(imports, **bodies):
        lines = [f"test('{name}', () => {{\n  assert.equal({body});\n}});\n" for name, body in bodies.items()]
        return (
            f"import test from 'node:test';\nimport assert from 'node:assert';\n{imports}\n{''.join(lines)}"
        )

    code, whole = "export const total = (price) => 0;\n", "import * as shop from './shop.mjs';"
    shop = project(
        {"shop.mjs": code, "old.test.mjs": tests(whole, zero="shop.total(0), 0")},
        config={"setup": [], "test": "node --test {TESTS}"},
    )

    result = shop.prove(
        {
            "shop.mjs": code.replace("=> 0", "=> price")
            + "export const LIMIT = 9;\nexport function one() {\n  return 1;\n}\n",
            "a.test.mjs": tests(
                whole,
                limit="shop.LIMIT, 9",
                call="shop.one(), 1",
                long="\nshop.LIMIT,\n9",
                spy="test.mock.method({ ...shop }, 'one')(), 1",
            ),
            "b.test.mjs": tests(
                "import { one, total } from './shop.mjs';", one="one(), 1", five="total(5), 5"
            ),
        }
    )

    assert (result["proof"], result["witnesses"]) == ("proven", ["b.test.mjs::five"])


def test_the_verdict_names_the_version_used_or_the_one_that_cannot_be_had(project, tmp_path, monkeypatch):
    header = "const test = require('node:test');\n"
    files = {".nvmrc": "200", "a.js": "", "old.test.js": header + "test('old', () => {});"}
    shop = project(files, config={"setup": [], "test": "node --test {TESTS}"})
    change = {"a.js": "exports.a = 1;", "new.test.js": f"{header}test('new', () => [].later());"}

    with version_mirror(tmp_path / "go") as mirror:
        mirror.files.clear()
        monkeypatch.setenv("FLOWKEEPER_SANDBOX_PORTS", mirror.settings["sandbox_ports"])
        monkeypatch.setenv("FLOWKEEPER_SANDBOX_ENV", json.dumps(mirror.settings["sandbox_env"]))
        refused = shop.prove(change)
        shop.checkout.commit({".nvmrc": "16.0.1"})
        shop.prove({"a.js": "exports.a = 2;", "third.test.js": f"{header}test('third', () => {{}});"})

    assert "`.nvmrc` asks for Node `200`. The machine lacks it" in refused["reason"]
    assert "(not what the project asks for)" in shop.said.partition("Versions: Node ")[2]


def test_a_flow_that_begins_with_an_agent_is_warned_of_a_version_before_that_job_ends(project, monkeypatch):
    shop = project({".nvmrc": "10", "a.js": ""}, config={"setup": [], "test": "node --test {TESTS}"})
    warned = []

    def spy(run, event):
        decision = decide(run, event)
        warned.append(
            (bool(decision.run.not_provided), any(each.artifact for each in decision.run.stages.values()))
        )
        return decision

    monkeypatch.setattr("flowkeeper.runs.apply.decide", spy)

    shop.call(
        "run", "plan", "Add tax", "--until-gate", "--agent-command", "sh -c 'cat >/dev/null; echo Done.'"
    )

    assert (True, False) in warned
    assert "Flowkeeper needs Node 14 or newer" in shop.said
