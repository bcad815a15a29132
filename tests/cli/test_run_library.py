"""`flowkeeper run` and `flowkeeper status`, with questions, people's stages, plans and findings."""

import json

import pytest

from tests.support import shop
from tests.support.local_run import Checkout

PLAN = """\
Two files.

```yaml
subtasks:
  - {id: left, title: Write the left file, files: [left.txt]}
  - {id: right, title: Write the right file, files: [right.txt]}
```
"""
AGENT = """\
prompt=$(cat)
case $FLOW_STAGE in
  ask) grep -o 'answers: 2. Cents' <<< "$prompt" || printf 'QUESTION: Net?\\nQUESTION: Which coin?\\n' ;;
  plan) cat "$(dirname "$0")/plan.md" ;;
  build) name=$(sed -n 's/^Subtask: //p' <<< "$prompt"); grep -o '[A-Za-z]* files[.]$' <<< "$prompt" | head -n 1 > "$name.txt" ;;
  code) echo new > new.txt ;;
  verify) printf 'Found <img src=x>.\\033[2J\\n\\n- **Optional** `shop.py:2`: It trusts its input.\\n' ;;
  rubric) printf '%s\\n' architecture:\\ 30/30 code:\\ 40/40 tests:\\ 30/40 errors:\\ 25/25 security:\\ 30/30 docs:\\ 20/20 observability:\\ 15/15 ;;
esac
printf '\\nDone.\\n\\nVERDICT: PASS\\n'
"""  # noqa: E501
PEOPLE = """\
name: people
stages:
  - {id: ask, agent: analyst, publish: comment}
  - {id: code, agent: coder}
  - {id: sign, actor: human, writes: all, prompt: Sign the new file., done: {run: grep signed new.txt}}
  - {id: ship, agent: shipper}
"""
SPLIT = "name: split\nstages: [{uses: plan/plan}]"


@pytest.fixture
def checkout(tmp_path):
    flows = {".github/flowkeeper/flows/people.yml": PEOPLE, ".github/flowkeeper/flows/split.yml": SPLIT}
    made = Checkout(tmp_path, shop.FILES | flows)
    made.write(made.tools, {"agent.sh": AGENT, "plan.md": PLAN})
    return made


def test_questions_and_a_persons_stage_are_answered_in_the_terminal_or_later(checkout):
    code, result = checkout.run("people", "Add a file", *checkout.agent)
    assert code == 3 and "Which coin?" in checkout.errors and "--note TEXT" in checkout.errors
    resume = "--resume", result["id"]

    code, result = checkout.run(*resume, typed="\nCents\nlater\n")
    assert code == 3 and "Cents" in checkout.errors and "Sign the new file." in checkout.errors
    assert checkout.run(*resume, "--skip") == (2, None)

    checkout.git("switch", "-q", result["branch"])
    checkout.commit({"new.txt": "signed\n"})
    checkout.git("switch", "-q", "main")
    code, result = checkout.run(*resume, "--note", "I signed it.")

    assert (code, checkout.git("show", f"{result['branch']}:new.txt")) == (0, "signed\n"), checkout.errors


def test_work_takes_the_plan_that_was_approved_in_this_checkout(checkout):
    code, planned = checkout.run("split", "Write two files", "--depth=short", *checkout.agent)
    assert (code, checkout.run("work", *checkout.agent)) == (3, (2, None))
    assert checkout.run("--resume", planned["id"], "--approve")[0] == 0

    code, result = checkout.run("work", "--gates=off", "--rubric", *checkout.agent)

    assert (code, result["branch"]) == (0, "flow/write-two-files"), checkout.errors
    assert checkout.git("diff", "--name-only", "main", result["branch"]).split() == ["left.txt", "right.txt"]
    for shown in (planned["id"], "✓ Write the left file", "✓ Write the right file", "190 of 200"):
        assert shown in checkout.errors


def test_a_plan_file_is_read_as_it_is_on_disk(checkout):
    checkout.commit({"docs/my plan.md": PLAN})
    checkout.write(
        checkout.root, {"docs/my plan.md": "\ufeff" + PLAN.replace("Two", "Edited").replace("\n", "\r\n")}
    )

    code, result = checkout.run(
        "work", "my plan.md", "--gates=off", *checkout.agent, cwd=checkout.root / "docs"
    )

    assert (code, checkout.git("show", "flow/my-plan:left.txt")) == (0, "Edited files.\n"), checkout.errors
    assert result["stages"][0]["status"] == "skipped"


def test_status_lists_both_databases_and_shows_findings_safely(checkout, tmp_path):
    assert "no runs" in checkout.status().stdout and not (tmp_path / "data").exists()
    code, found = checkout.run("security", *checkout.agent)
    assert code == 0, checkout.errors
    for file in (tmp_path / "data").glob("local.db*"):
        file.rename(file.with_name(file.name.replace("local", "flowkeeper")))
    code, checked = checkout.run("check")
    assert code == 0 and "1 passed" in checkout.errors

    listed = json.loads(checkout.status("--json").stdout)
    story = checkout.status(found["id"]).stdout

    assert [(each["id"], each["flow"]) for each in listed] == [
        (checked["id"], "check"),
        (found["id"], "security"),
    ]
    assert "It trusts its input." in story and "img src=x" in story and "\033" not in story
    assert checkout.status("nothing").returncode == 2
