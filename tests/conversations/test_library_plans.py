"""`feature`, `plan` and `work`."""

import json

from tests.support import shop
from tests.support.conversation import corrected

TAX = {"tax.py": "RATE = 15\n", "tests/test_tax.py": shop.unit_test("tax", "tax.RATE == 15", "import tax")}
TOTAL = {"shop.py": shop.FIXED, "tests/test_total.py": shop.NEW_TEST}
RESTATED = "## Task\n\nAdd tax to the shop.\n\n## Acceptance criteria\n\n1. The rate is 15%."
PLAN_PATH = "docs/plans/1-totals-are-wrong.md"


def subtask(name, files, **more):
    return {"id": name, "title": f"Write the {name}", "files": list(files), **more}


def plan(*subtasks, kind="simple"):
    listed = "".join(f"  - {json.dumps(each)}\n" for each in subtasks)
    return f"{RESTATED}\n\n## Steps\n\nRound halves up.\n\n```yaml\nkind: {kind}\nsubtasks:\n{listed}```\n"


TWO_PARTS = plan(subtask("tax", TAX), subtask("total", TOTAL))


def do_both_parts(repo):
    repo.agents.plan("build/tax", write=TAX)
    repo.agents.plan("build/total", write=TOTAL)


def test_a_feature_goes_from_questions_to_subtasks_and_leaves_a_note(repo):
    agents, request = repo.agents, "أضف الضريبة إلى المجموع"
    agents.plan("clarify", say="Tax is not defined.\n\nQUESTION: Which rate? I would assume 5%.")
    agents.plan("spec", say=RESTATED)
    agents.plan("plan", say=corrected(plan(subtask("tax", TAX), subtask("total", ["*.py"])), TWO_PARTS))
    agents.plan("build/tax", write={**TAX, "shop.py": "broken("})
    agents.plan("build/total", write=TOTAL)
    agents.plan("note", say="The rate lives in tax.py.")
    issue = repo.open_issue("ضريبة", request, by="maintainer")

    issue.comment("/flow feature")
    repo.expect("1. Which rate?")
    assert "Waiting for answers" in repo.status and agents.prompts("spec") == []

    issue.comment("/flow note It is 15%.")
    spec = repo.expect("Is this the feature that you want?")
    assert request in spec and "Add tax to the shop." in spec
    assert "maintainer answers: It is 15%." in agents.prompts("spec")[0]

    repo.pull.comment("/flow approve")
    repo.expect("Is this plan right?")
    assert "their files overlap" in agents.requests[-1].messages[0]
    assert "- [ ] Write the tax\n- [ ] Write the total" in repo.status

    repo.pull.comment("/flow approve")
    note = repo.unread()[0]
    repo.expect("To take it back, delete this comment.", "ready to merge?")
    assert "- [x] Write the tax (left out: `shop.py`)\n- [x] Write the total" in repo.status
    assert {path: repo.read(repo.pull.branch, path) for path in TAX | TOTAL} == TAX | TOTAL
    assert "The rate is 15%." in agents.prompts("test")[0]
    assert "Subtasks: 2, each held to its own files" in repo.pull.body
    assert "Whole suite: 3 passed" in repo.pull.body

    repo.pull.comment("/flow approve")
    repo.expect("**Done**")
    issue.comment("/flow task")
    repo.expect("is the plan right?")
    assert "A hand-over note" in agents.prompts("think")[0]
    assert "The rate lives in tax.py." in agents.prompts("think")[0] and "lives in tax.py." in note.body

    note.delete()
    issue.comment("/flow cancel")
    issue.comment("/flow task")
    repo.expect("is cancelled", "is superseded", "is the plan right?")
    assert "lives in tax.py" not in agents.prompts("think")[1]


def test_work_carries_out_the_plan_only_once_it_is_approved(repo):
    agents, scouts = repo.agents, ("patterns", "practice", "docs")
    for scout in scouts:
        agents.plan(scout, say=f"What the {scout} show.")
    agents.plan("plan", say=TWO_PARTS)
    do_both_parts(repo)
    issue = repo.report_bug()
    issue.comment("/flow work")
    repo.expect("`/flow plan`")

    issue.comment("/flow plan --depth=deep")
    repo.expect("Is this plan right?")
    for scout in scouts:
        assert f"What the {scout} show." in agents.prompts("gaps")[0]
    assert "The depth asked for is deep." in agents.prompts("plan")[0]
    issue.comment("/flow approve")
    repo.expect("**Done**")
    assert repo.pulls == []

    issue.comment("/flow work --gates=auto")
    repo.expect("**Done**")
    assert agents.prompts("split") == []
    assert ["Round halves up." in prompt for prompt in agents.prompts("build")] == [True, True]
    assert "Subtasks: 2" in repo.pull.body and "Whole suite: 3 passed" in repo.pull.body


def test_a_plan_is_kept_in_the_folder_and_carried_out_by_its_name(new_repo):
    repo = new_repo(config="plans: docs/plans\n")
    repo.agents.plan("plan", say=TWO_PARTS)
    do_both_parts(repo)

    repo.report_bug().comment("/flow plan --gates=auto")
    repo.expect("**Done**")
    assert repo.read(repo.pull.branch, PLAN_PATH) == TWO_PARTS
    assert "The plan for #1." in repo.pull.body and "Closes" not in repo.pull.body
    repo.pull.merge()

    repo.report_bug().comment("/flow work 1-totals-are-wrong --gates=auto")
    repo.expect("**Done**")
    assert f"as `{PLAN_PATH}` reads now" in repo.agents.prompts("build")[0]
    assert "Subtasks: 2" in repo.pull.body


def test_a_plan_file_is_read_again_after_a_person_edits_it(new_repo):
    repo = new_repo({"notes/tax plan.md": "\ufeffAdd tax, then mend the total.\r\n"})
    in_turn = plan(subtask("tax", TAX, phase="add"), subtask("total", TOTAL, phase="move"), kind="migration")
    repo.agents.plan("split", say=in_turn)
    do_both_parts(repo)
    issue = repo.report_bug()
    issue.comment("/flow work notes/missing.md")
    repo.expect("`notes/missing.md`")

    issue.comment("/flow work --gates=strict notes/tax plan.md")
    repo.expect("Is this right?")
    assert "Add tax, then mend the total." in repo.agents.prompts("split")[0]
    repo.commit(repo.pull.branch, {"notes/tax plan.md": "Add tax, and keep it whole cents.\n"})
    repo.expect("Is this right?")
    for question in ("Is this right?", "Is this right?", "ready to merge?", "**Done**"):
        repo.pull.comment("/flow approve")
        repo.expect(question)

    first, second = repo.agents.prompts("build")
    # The diff shows the person's edit, and with it the line that they replaced.
    task = second.partition("# The change so far")[0]
    assert "whole cents" in first and "whole cents" in task and "then mend the total" not in task
    assert "The subtask tax is done" in second
    assert "Subtasks: 2" in repo.pull.body
