"""`deps`, `automate` and `understand`."""

import re
import subprocess

OLD, NEW = "GHSA-2222-3333-4444", "CVE-2030-12345"
# Stands in for an auditor, whose database is on the internet.
AUDIT = f"""\
case $(cat versions.txt) in
  money==1) echo "money 1: {OLD}"; exit 1;;
  money==2) echo "money 2: {NEW}"; exit 1;;
esac
"""
WORKFLOW_PATH = ".github/workflows/nightly.yml"
WORKFLOW = "on: push\njobs:\n  report:\n    runs-on: ubuntu-latest\n    steps:\n      - run: sh report.sh\n"


def applied(comment, path, folder):
    """What the comment's patch makes of a file that is new."""
    patch = re.search(r"(?s)```diff\n(.*\n)```", comment)[1]
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=folder, check=True)
    return (folder / path).read_text()


def test_deps_audits_before_and_after_and_refuses_a_new_advisory(new_repo):
    files = {"versions.txt": "money==1\n", "audit.sh": AUDIT}
    repo = new_repo(files, config="audit: ['sh audit.sh # auditor', no-such-auditor]\n")
    repo.agents.plan("upgrade", write={"versions.txt": "money==2\n"})
    repo.agents.plan("upgrade", write={"versions.txt": "money==3\n"})

    repo.report_bug().comment("/flow deps --gates=auto")

    repo.expect("**Done**")
    assert f"money 1: {OLD}" in repo.agents.prompts("audit")[0]
    assert f"the change brings in advisories: `{NEW}`" in repo.agents.prompts("upgrade")[1]
    assert f"Audit, `auditor`: before, reports `{OLD}`; after, clean" in repo.pull.body
    assert "Audit, `no-such-auditor`: not available" in repo.pull.body
    assert f"No longer reported: `{OLD}`" in repo.pull.body


def test_automate_pushes_a_linted_script_and_offers_the_workflow(new_repo, tmp_path):
    repo = new_repo({"broken-already.sh": "if\n"})
    repo.agents.plan("write", write={"report.sh": "echo (\n", WORKFLOW_PATH: WORKFLOW})
    repo.agents.plan("write", write={"report.sh": "echo done\n"})

    repo.report_bug().comment("/flow automate --gates=auto")

    offer = repo.unread()[0].body
    repo.expect("changed protected paths", "**Done**")
    again = repo.agents.prompts("write")[1]
    assert "report.sh: line 1: syntax error" in again and "left out" not in again
    assert applied(offer, WORKFLOW_PATH, tmp_path) == WORKFLOW
    assert repo.read(repo.pull.branch, "report.sh") == "echo done\n"
    assert repo.read(repo.pull.branch, WORKFLOW_PATH) is None
    assert "Lint, `bash -n`: clean" in repo.pull.body and "Lint, `actionlint`: " in repo.pull.body
    assert "Not in this change: its part in protected paths" in repo.pull.body


def test_automate_offers_only_a_patch_and_never_one_that_is_not_yaml(repo, tmp_path):
    repo.agents.plan("write", write={WORKFLOW_PATH: WORKFLOW.replace("on: push", "on: [push")})
    repo.agents.plan("write", write={WORKFLOW_PATH: WORKFLOW})

    repo.report_bug().comment("/flow automate --gates=auto")

    offer = repo.unread()[0].body
    repo.expect("changed protected paths", "the result is a patch for a person to apply")
    assert re.search(rf"{WORKFLOW_PATH}, line \d+: Invalid YAML", repo.agents.prompts("write")[1])
    assert applied(offer, WORKFLOW_PATH, tmp_path) == WORKFLOW
    assert repo.pulls == []


def test_understand_proposes_instructions_and_a_configuration_that_loads(repo):
    instructions = repo.read("main", "AGENTS.md") + "\nRun `python3 run_tests.py`.\n"
    proposal = {"AGENTS.md": instructions, "shop.py": ""}
    repo.agents.plan("propose", write=proposal | {".github/flowkeeper.yml": "tests: make\n"})
    repo.agents.plan("propose", write=proposal | {".github/flowkeeper.yml": "test: make\n"})

    repo.report_bug().comment("/flow understand --gates=auto")

    repo.expect("+test: make", "**Done**")
    assert "line 1: Unknown key `tests`" in repo.agents.prompts("propose")[1]
    assert "make all of it again" in repo.agents.prompts("propose")[1] and "Lint" not in repo.pull.body
    assert repo.read(repo.pull.branch, "AGENTS.md") == instructions
    for untouched in ("shop.py", ".github/flowkeeper.yml"):
        assert repo.read(repo.pull.branch, untouched) == repo.read("main", untouched)
