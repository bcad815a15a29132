"""`tests`, `refactor`, `perf` and `ai-feature`. In each, the agent breaks the promise before it keeps it."""

import re

from tests.support import shop

PINS = {"tests/test_pins.py": shop.unit_test("pin", "shop.total([1, 2]) == 2")}
LOOSENED = {"tests/test_pins.py": shop.unit_test("pin", "True")}
RESTORE = "git apply .workbench/artifacts/restore-tests.patch"


def mutation(path, find, replace):
    return f"```yaml\nmutations:\n  - {{path: {path}, find: '{find}', replace: '{replace}'}}\n```"


def causes(repo, stage):
    return [re.search("The cause: (.*)", prompt)[1] for prompt in repo.agents.prompts(stage)[1:]]


def test_tests_touches_only_tests_and_each_is_shown_to_fail(repo):
    weak, strong = (
        {"tests/test_empty.py": shop.unit_test("empty", check)}
        for check in ("shop.count([]) is not None", "shop.count([]) == 0")
    )
    off_by_one = mutation("shop.py", "len(prices)", "len(prices) or 1")
    repo.agents.plan("write", write={**weak, "shop.py": shop.FIXED}, say=off_by_one)
    repo.agents.plan("write", write=strong, say=mutation("tests/test_empty.py", "== 0", "== 1"))
    repo.agents.plan("write", say=off_by_one)

    repo.report_bug().comment("/flow tests --gates=auto")

    repo.expect("**Done**")
    assert causes(repo, "write") == [
        "no listed mutation makes these tests fail: `tests/test_empty.py::Shop::test_empty`.",
        "the answer's list of `mutations` was refused.",
    ]
    assert "`shop.py`: this stage may only change tests" in repo.agents.prompts("write")[1]
    assert "break the code under test, not a test" in repo.agents.prompts("write")[2]
    assert repo.read(repo.pull.branch, "shop.py") == shop.BUGGY
    assert "fails once the code is broken: `tests/test_empty.py::Shop::test_empty`" in repo.pull.body


def test_refactor_keeps_its_pins_unedited_and_passing(repo):
    tidied = shop.BUGGY.replace("return sum(prices[1:])", "rest = prices[1:]\n    return sum(rest)")
    repo.agents.plan("pin", write={"tests/test_pins.py": shop.NEW_TEST})
    repo.agents.plan("pin", write=PINS)
    repo.agents.plan("refactor", write={"shop.py": shop.FIXED, **LOOSENED})
    repo.agents.plan("refactor", run=RESTORE)
    repo.agents.plan("refactor", write={"shop.py": tidied})

    repo.report_bug().comment("/flow refactor --gates=auto")

    repo.expect("**Done**")
    assert "fail on today's code" in causes(repo, "pin")[0]
    assert causes(repo, "refactor") == [
        "the change edits the files that pin or measure it: `tests/test_pins.py`.",
        "the pinned tests no longer pass: `tests/test_pins.py::Shop::test_pin`.",
    ]
    assert repo.read(repo.pull.branch, "tests/test_pins.py") == PINS["tests/test_pins.py"]
    assert "unedited and passing after it: `tests/test_pins.py::Shop::test_pin`" in repo.pull.body


def test_perf_counts_only_a_gain_on_the_unedited_benchmark(new_repo):
    # Waiting takes as long on a busy machine as on an idle one.
    repo = new_repo({"report.sh": "sleep 0.3; echo 3\n"})
    benchmark = {"tests/bench.sh": '[ "$(. ./report.sh)" = 3 ]\n'}
    repo.agents.plan("baseline", write=PINS | benchmark, say="BENCHMARK: . tests/bench.sh")
    repo.agents.plan("change", write={"tests/bench.sh": "true\n"})
    repo.agents.plan("change", write={"report.sh": "sleep 0.35; echo 3\n"}, run=RESTORE)
    repo.agents.plan("change", write={"report.sh": "echo 3\n"})

    repo.report_bug().comment("/flow perf --gates=auto")

    repo.expect("**Done**")
    edited, slower = causes(repo, "change")
    assert "pin or measure it: `tests/bench.sh`" in edited and "show a gain" in slower
    assert re.search(r"`. tests/bench.sh`: \*\*[\d.]+ times as fast\*\* \(.* over 5 pairs", repo.pull.body)
    assert repo.read(repo.pull.branch, "report.sh") == "echo 3\n"


def test_ai_feature_needs_evals_that_fail_first(repo):
    evals = "getattr(shop, 'describe', print)(lambda prompt: ' Tea ') == 'Tea'"
    feature = "\n\ndef describe(model):\n    return model('Name it.').strip()\n"
    repo.agents.plan("evals", write={"tests/test_evals.py": shop.unit_test("evals", "True")})
    repo.agents.plan("evals", write={"tests/test_evals.py": shop.unit_test("evals", evals)})
    repo.agents.plan("build", write={"shop.py": shop.BUGGY + feature})

    repo.report_bug().comment("/flow ai-feature --gates=auto")

    repo.expect("**Done**")
    assert "the new tests pass before" in causes(repo, "evals")[0]
    assert "Receipt: proven" in repo.pull.body and "`tests/test_evals.py::Shop::test_evals`" in repo.pull.body
