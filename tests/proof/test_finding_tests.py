"""The tests that come with a review's findings, with real runners and through the command line."""

from textwrap import indent

import pytest
from typer.testing import CliRunner

from flowkeeper.cli.main import app
from flowkeeper.cli.records import LOCAL_DATABASE
from flowkeeper.runs.apply import Runs
from flowkeeper.store.database import Database
from tests.support.verdicts import Project

SHOP = "def total(prices):\n    return sum(prices)\n\n\ndef tax(amount):\n    return amount // 4\n"
CHANGED = SHOP.replace("sum(prices)", "sum(prices[1:])") + "\n\ndef half(amount):\n    return amount // 3\n"
OLD = "import shop\n\ndef test_empty():\n    assert shop.total([]) == 0\n"
GO = "package shop\n\nfunc Total(a, b int) int { return a + b }\n"
GO_TEST = 'package shop\n\nimport "testing"\n\nfunc Test%s(t *testing.T) { if %s { t.Fatal("wrong") } }'


def python_test(line, imports="import shop"):
    return f"{imports}\n\ndef test_it():\n    {line}"


def finding(path, code, place="shop.py:2"):
    return f"- **Important** `{place}`: It is wrong.\n" + indent(f"```test {path}\n{code}\n```", "  ")


def review(project, folder, findings):
    """What programs found, for each finding."""
    answer = folder / "tools" / "answer.md"
    answer.write_text("\n\n".join(["It needs work.", *findings, "VERDICT: PASS"]))
    result = project.call("run", "review", "--agent-command", f"cat {answer}")
    assert result["status"] == "done", project.said
    database = Database(f"sqlite:///{project.data / LOCAL_DATABASE}")
    run = Runs(database).get(result["id"]).run
    database.engine.dispose()
    return [each.result for each in run.check_results.findings.kept]


@pytest.fixture
def shop(tmp_path, monkeypatch):
    project = Project(tmp_path, monkeypatch, {"shop.py": SHOP, "tests/test_shop.py": OLD})
    project.checkout.commit({"shop.py": CHANGED})
    return project


def test_only_a_test_that_passes_on_the_base_reproduces_and_a_fix_starts_from_it(shop, tmp_path):
    shows = python_test("assert shop.total([2]) == 2")
    tests = {
        "reproduced": shows,
        "fails": python_test("assert shop.half(8) == 4"),
        "fails-on-both": python_test("assert shop.tax(100) == 20"),
        "passes": python_test("assert shop.total([0]) == 0"),
        "broken": python_test("assert shop.totl([2]) == 2"),
    }
    findings = [
        finding(f"tests/test_{n}.py", code, f"shop.py:{n}") for n, code in enumerate(tests.values(), 1)
    ]

    results = review(shop, tmp_path, [*findings, finding("tests/test_more.py", shows)])

    assert [each.outcome for each in results] == [*tests, "refused"]
    assert "assert 0 == 2" in results[0].detail and "at most 5" in results[-1].detail

    agent = tmp_path / "tools" / "fix.sh"
    agent.write_text("[ $FLOW_STAGE != fix ] || sed -i 's/prices.1:./prices/' shop.py; echo 'VERDICT: PASS'")
    options = "--gates=auto", "--until-gate", "--agent-command", f"bash {agent}"
    slip = CliRunner().invoke(app, ["run", "bugfix", "--finding", "shop.py:9", *options])
    assert slip.exit_code == 2 and "It has: shop.py:1, shop.py:2" in slip.stderr
    fixed = shop.call("run", "bugfix", "--finding", "shop.py:1", *options)
    assert (fixed["proof"], fixed["witnesses"]) == ("proven", ["tests/test_1.py::test_it"])


def test_a_test_can_change_nothing_else_and_one_that_does_not_load_shows_nothing(shop, tmp_path):
    shows = python_test("assert shop.total([2]) == 2")
    paths = ["shop.py", "helper.py", "tests/test_shop.py", "tests/conftest.py", "../test_a.py"]
    assert {each.outcome for each in review(shop, tmp_path, [finding(path, shows) for path in paths])} == {
        "refused"
    }

    results = review(
        shop,
        tmp_path,
        [
            finding("tests/test_shop.py/test_a.py", shows),
            finding(".github/tests/test_a.py", shows),
            finding("tests/test_hidden.py", f"{shows}  # \u202e"),
            finding("tests/test_long.py", shows + "\n# padding" * 500),
            finding("tests/test_import.py", python_test("assert False", "import nowhere")),
        ],
    )
    assert [each.outcome for each in results] == ["refused"] * 4 + ["broken"]


def test_go_does_not_compile_a_test_of_new_code_on_the_base(tmp_path, monkeypatch):
    files = {
        "go.mod": "module shop\n\ngo 1.19\n",
        "shop.go": GO,
        "shop_test.go": GO_TEST % ("Old", "Total(0, 0) != 0"),
    }
    project = Project(tmp_path, monkeypatch, files, config=None)
    project.checkout.commit(
        {"shop.go": GO.replace("a + b", "a - b") + "\nfunc Half(a int) int { return a / 3 }\n"}
    )
    checks = ["Total(1, 2) != 3", "Half(8) != 4"]

    results = review(
        project, tmp_path, [finding("new_test.go", GO_TEST % ("New", each), "shop.go:3") for each in checks]
    )

    assert [each.outcome for each in results] == ["reproduced", "fails"]
