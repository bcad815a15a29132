import pytest

from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.engine.trees import OldForms
from flowkeeper.git.narrowing import EditToTests

FILE = "tests/test_shop.py"
HEAD = "import shop\nLIMIT = 1\n"
A, B, NEW = (f"def test_{name}():\n    assert shop.{name}() == LIMIT\n" for name in ("a", "b", "new"))
GO = 'package shop\nimport "testing"\nfunc TestA(t *testing.T) {}\n'
SCRIPT = 'it("a", () => {\n  expect(a()).toBe(1);\n});\n'
CLASS = "class Cart(TestCase):\n    def test_a(self): pass\n    def test_c(self): pass\n"
FIXTURE = "@pytest.fixture(autouse=True)\ndef test_env(monkeypatch):\n    monkeypatch.setenv('A', '1')\n"
BASE = {
    "shop/plugins.py": "",
    FILE: HEAD + A + B,
    "test_cart.py": CLASS,
    "a_test.go": GO,
    "a.test.js": SCRIPT,
}


@pytest.fixture
def edit(repository, commit):
    return lambda files: EditToTests(repository, commit(BASE), commit(files), Toolchain())


@pytest.mark.parametrize(
    ("files", "touched", "forms"),
    [
        ({FILE: HEAD + A + B + NEW}, ["test_new"], OldForms()),
        ({FILE: HEAD + A + NEW + B}, ["test_new"], OldForms(files=[FILE], tests=["test_b"])),
        (
            {FILE: HEAD + A + B.replace("==", ">")},
            ["test_b"],
            OldForms(files=[FILE], tests=["test_b"], changed=["test_b"]),
        ),
        ({"tests/test_new.py": "import pytest\nfrom shop import new\n" + NEW}, ["test_new"], OldForms()),
        ({"a_test.go": GO + "func TestB(t *testing.T) {}\n"}, ["TestB"], OldForms()),
        ({"a.test.js": SCRIPT + SCRIPT.replace('"a"', '"b"')}, [], OldForms(files=["a.test.js"])),
        (
            {"test_cart.py": CLASS + "    def test_b(self): pass\n"},
            ["Cart::test_b"],
            OldForms(files=["test_cart.py"], tests=["Cart::test_c"]),
        ),
        ({FILE: "LIMIT = 1\n" + A + B}, [], OldForms(files=[FILE], tests=["test_a", "test_b"])),
        (
            {"a_test.go": GO.replace('testing"', 'x/testing"')},
            [],
            OldForms(files=["a_test.go"], tests=["TestA"]),
        ),
    ],
    ids=["appended", "inserted", "edited", "new file", "go", "javascript", "by name", "import", "go import"],
)
def test_an_edit_that_keeps_to_its_tests_spares_the_others(edit, files, touched, forms):
    found = edit(files)

    assert (found.touched(), found.old_forms()) == (touched, forms)


@pytest.mark.parametrize(
    "files",
    [
        {FILE: HEAD + A},
        {FILE: HEAD + B + A},
        {FILE: HEAD.replace("1", "2") + A + B},
        {FILE: HEAD + A + B + "def setup_module():\n    pass\n"},
        {FILE: HEAD + A + B + "def test_new():\n    shop.RATE = 2\n"},
        {FILE: HEAD + A + B + FIXTURE},
        {FILE: '""">>> 1"""\n' + HEAD + A + B},
        {"b.test.js": 'import "./plugin.js";\n' + SCRIPT},
        {"tests/test_first.py": "import shop.plugins\n" + NEW},
        {"tests/test_first.py": "from shop import plugins\n" + NEW},
        {"tests/test_first.py": HEAD + "def test_new():\n    shop.load()\n"},
        {"tests/conftest.py": "import shop\n"},
        {"tests/prices.json": "[]"},
        {"a.test.js": SCRIPT.replace("toBe(1)", "toBeDefined()")},
    ],
)
def test_any_other_edit_has_all_old_tests_run_as_they_stood(edit, files):
    assert edit(files).old_forms() is None
