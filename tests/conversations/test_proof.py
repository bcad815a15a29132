import pytest

from tests.support import shop

VACUOUS = {"tests/test_total.py": shop.unit_test("total", "shop.total([]) == 0")}
UNIMPORTABLE = {
    "tests/test_total.py": shop.unit_test("total", "new_total([1, 2]) == 3", "from shop import new_total")
}
NOT_PROVEN = {
    "pass before the fix": ("reproduce", {"write": VACUOUS}),
    "name something that the change adds": ("reproduce", {"write": UNIMPORTABLE}),
    "no test was added": ("reproduce", {"write": {}}),
    "edits the tests": ("fix", {"write": {"shop.py": shop.FIXED, **VACUOUS}}),
    "runner's configuration": ("fix", {"run": "echo 'import os' >> run_tests.py"}),
    "breaks tests as they stood": ("fix", {"write": {"shop.py": shop.FIXED.replace("len(prices)", "0")}}),
    "don't pass with the fix": ("fix", {"write": {"shop.py": shop.BUGGY + "LIMIT = 1\n"}}),
    "as they stood on the base": (
        "fix",
        {
            "write": {
                "shop.py": shop.FIXED.replace("len(prices)", "0"),
                "tests/test_count.py": shop.unit_test("count", "True"),
            }
        },
    ),
}


@pytest.mark.parametrize("reason", NOT_PROVEN)
def test_it_is_not_proven_and_a_person_is_asked(repo, reason):
    stage, work = NOT_PROVEN[reason]
    repo.agents.plan(stage, **work, times=4)

    repo.report_bug().comment("/flow bugfix --gates=auto")

    assert reason in repo.expect("## Not proven")
    assert reason in repo.agents.prompts(stage)[-1]
    # Only the edit of the runner's configuration gives a new tree each time.
    assert len(repo.agents.prompts(stage)) == (4 if "run" in work else 2)
    assert repo.agents.prompts("verify") == []
    assert all(pull.draft for pull in repo.pulls)


def test_a_crash_shows_a_bug_as_well_as_a_wrong_value_does(new_repo):
    repo = new_repo({"shop.py": shop.BUGGY.replace("sum(prices[1:])", "prices[9]")})

    repo.report_bug().comment("/flow bugfix --gates=auto")

    repo.expect("The fix is proven")
    assert "`tests/test_total.py::Shop::test_total`" in repo.pull.body


def test_the_receipt_and_the_tester_are_told_what_the_proof_leaves_out(repo):
    rider = shop.FIXED.replace("len(prices)", "len(list(prices))")
    doubt = {"tests/test_doubt.py": shop.unit_test("doubt", "shop.total([3]) == 3")}
    repo.agents.plan("fix", write={"shop.py": rider}, run="rm tests/test_count.py")
    repo.agents.plan("verify", write=doubt)

    repo.report_bug().comment("/flow bugfix --gates=auto")

    repo.expect("The fix is proven")
    assert "needs the parts of the change at `shop.py:6`" in repo.agents.prompts("verify")[0]
    assert [(each.path, each.start_line) for each in repo.check("verify").annotations] == [("shop.py", 6)]
    assert "removed or skipped: `tests/test_count.py::Shop::test_count`" in repo.pull.body
    assert "Added by the tester, and run with the suite: `tests/test_doubt.py`" in repo.pull.body
    assert repo.read(repo.pull.branch, "tests/test_doubt.py") == doubt["tests/test_doubt.py"]


def test_a_fix_that_edited_the_test_can_put_it_back(repo):
    repo.agents.plan("fix", write={"shop.py": shop.FIXED, **VACUOUS})
    repo.agents.plan("fix", run="git apply .workbench/artifacts/restore-tests.patch")

    repo.report_bug().comment("/flow bugfix --gates=auto")

    repo.expect("The fix is proven")
    assert repo.read(repo.pull.branch, "tests/test_total.py") == shop.NEW_TEST


def test_a_person_may_go_on_without_proof_and_the_receipt_says_so(repo):
    repo.agents.plan("reproduce", write=VACUOUS, times=3)
    repo.report_bug().comment("/flow bugfix --gates=auto")
    repo.expect("## Not proven")

    repo.click("reproduce", "Go on unproven")

    repo.expect("**not proven**")
    assert "Receipt: not proven" in repo.pull.body and "maintainer chose to go on" in repo.pull.body
    assert (repo.check("verify").conclusion, repo.check("verify").title) == ("neutral", "Not proven")


def test_a_person_may_end_it_as_could_not_reproduce(repo):
    questions = "I could not.\n\n## Questions for the reporter\n\n- Which currency?\n"
    repo.agents.plan("reproduce", write={}, say=questions, times=3)
    issue = repo.report_bug(by="reporter")
    issue.comment("/flow bugfix --gates=auto")
    repo.expect("## Not proven")

    issue.comment("/flow cancel")

    assert "@reporter" in repo.expect("Which currency?")
    assert "could not reproduce" in repo.status


def test_a_failing_test_is_annotated_while_the_run_waits(repo):
    repo.agents.plan("fix", write={"shop.py": shop.FIXED.replace("len(prices)", "0")}, times=2)
    repo.report_bug().comment("/flow bugfix --gates=auto")
    repo.expect("## Not proven")

    assert [each.path for each in repo.check("verify").annotations] == ["tests/test_count.py"]
    repo.pull.comment("/flow revise Leave count alone.")

    repo.expect("The fix is proven")
    assert repo.check("verify").annotations == []


def test_a_test_that_already_fails_uses_no_loop(new_repo):
    repo = new_repo({"tests/test_old.py": shop.unit_test("old", "False")}, config="checks: ['false', 'true']")

    repo.report_bug().comment("/flow bugfix --gates=auto")

    repo.expect("The fix is proven")
    assert (
        "Already failing on the base" in repo.pull.body
        and "fail here and on the base: `false`" in repo.pull.body
    )
    assert len(repo.agents.prompts("fix")) == 1


def test_a_check_that_the_fix_breaks_takes_the_loop(new_repo):
    repo = new_repo(config="checks: ['! grep -n print shop.py']")
    repo.agents.plan("fix", write={"shop.py": shop.FIXED + "print()\n"})

    repo.report_bug().comment("/flow bugfix --gates=auto")

    repo.expect("The fix is proven")
    assert "7:print()" in repo.agents.prompts("fix")[1]


def test_a_fix_that_breaks_setup_is_mended_by_the_agent(new_repo):
    repo = new_repo({".github/flowkeeper.yml": shop.CONFIG.replace("[]", "[python3 -B -c 'import shop']")})
    repo.agents.plan("fix", write={"shop.py": "def broken(:"})

    repo.report_bug().comment("/flow bugfix --gates=auto")

    repo.expect("The fix is proven")
    assert "SyntaxError" in repo.agents.prompts("fix")[1]


def test_exit_codes_alone_are_not_proof(new_repo):
    repo = new_repo({".github/flowkeeper.yml": "setup: []\ntest: python3 run_tests.py"})

    repo.report_bug().comment("/flow bugfix --gates=auto")

    repo.expect("**not proven**, because the test command gives exit codes only")
    assert "The reason is that the test command gives exit codes" in repo.pull.body and not repo.pull.draft


@pytest.mark.parametrize(
    ("files", "phrase"),
    [
        (
            {".github/flowkeeper.yml": "setup: ['echo no such package; exit 3']\ntest: 'true'"},
            "no such package",
        ),
        ({".github/flowkeeper.yml": "setup: []\ntest: no-such-runner"}, "no-such-runner"),
        ({"shop.py": "def broken(:"}, "SyntaxError"),
        (dict.fromkeys(shop.FILES), "No test command was found"),
    ],
)
def test_what_cannot_be_tested_is_said_before_any_model_is_called(new_repo, files, phrase):
    repo = new_repo(files)

    repo.report_bug().comment("/flow bugfix")

    assert "Nothing was spent" in repo.expect(phrase)
    assert repo.agents.requests == []
