"""The official MCP client does stages through `flowkeeper mcp`."""

import os
import subprocess
from pathlib import Path

from flowkeeper.mcp_server.folder import clear_delivered
from flowkeeper.store import audit, dispatches
from tests.support import shop, subtasks
from tests.support.conversation import until
from tests.support.editor import editor
from tests.support.images import png
from tests.support.signing_in import personal_token

BUGFIX = """\
name: bugfix
defaultGate: review
stages:
  - {id: analyze, agent: analyst, artifact: analysis.md, gate: auto}
  - uses: bugfix/reproduce
  - {uses: bugfix/fix, runsOn: external}
  - uses: bugfix/verify
  - uses: bugfix/ship
"""
READING = """\
name: look
defaultGate: auto
stages:
  - {id: analyze, agent: analyst, artifact: analysis.md}
  - {id: read, agent: analyst, runsOn: external}
  - {id: reread, agent: analyst, runsOn: external}
"""
INVITED = "is for your own agent to do"


def git(folder, *args):
    return subprocess.run(["git", "-C", folder, *args], check=True, capture_output=True, text=True).stdout


def deadline_of(bench, run_id):
    with bench.database.reading() as connection:
        return min(each.deadline for each in dispatches.of_run(connection, run_id))


def test_an_editor_does_a_bugfixs_stage_and_the_gate_stays_shut(bench, new_repo, tmp_path):
    repo = new_repo({".github/flowkeeper/flows/mine.yml": BUGFIX.replace("name: bugfix", "name: mine")})
    repo.protect("main")
    issue = repo.report_bug(f"It is one price short. {repo.target.attach('shot.png', png()).markdown}")
    issue.comment("/flow mine")
    repo.expect(INVITED)
    assert "**Waiting for a writer's own agent** to claim Fix" in repo.status
    (tmp_path / "ignored").write_text(".env\n")
    (tmp_path / ".gitconfig").write_text("[core]\nexcludesFile = ~/ignored\n")

    with editor(bench.service.url, personal_token(bench, "reviewer"), tmp_path) as agent:
        assert not [tool.name for tool in agent.tools if "approve" in tool.name or not tool.description]
        [run] = agent.call("list_runs", repository=repo.full_name, state="waiting")["runs"]
        run_id = run["id"]
        first = agent.call("list_artifacts", run_id=run_id)["artifacts"][0]
        assert (
            agent.call("read_artifact", run_id=run_id, job=first["job"])["text"] == shop.GOOD_WORDS["analyze"]
        )

        brief = agent.call("claim_stage", run_id=run_id, stage="Fix")
        folder = Path(brief["folder"])
        assert (folder / "tests/test_total.py").read_text() == shop.NEW_TEST
        assert (folder / brief["earlier_artifacts"][0]).read_text() == shop.GOOD_WORDS["analyze"]
        assert git(folder, "status", "--porcelain") == "" and "It is one price short." in brief["prompt"]

        issue.comment("/flow note Keep it short.")
        notes = agent.call("report_progress", claim=brief["claim"], activity="reading shop.py")["new_notes"]
        assert notes == ["maintainer: Keep it short."]
        issue.comment(f"/flow note See {repo.target.attach('crash.log', b'Oops.').markdown}")
        [note] = agent.call("report_progress", claim=brief["claim"], activity="reading shop.py")["new_notes"]
        assert "`.workbench/attachments/crash.log`" in note
        attached = sorted((folder / ".workbench/attachments").iterdir())
        assert [each.read_bytes() for each in attached] == [b"Oops.", png()]
        bench.settle()
        assert "**The agent of reviewer is working** on Fix. Now: `reading shop.py`" in repo.status

        (folder / "CHANGES.md").write_text("Totals count every price.\n")
        git(folder, "add", "CHANGES.md")
        git(folder, "commit", "-m", "Half way")
        asked = agent.call(
            "ask_question", claim=brief["claim"], questions=["Round\nthe total?"], work_so_far="```"
        )
        assert "Your questions go to the maintainers" in asked
        bench.settle()
        repo.expect("1. Round the total?")
        issue.comment("/flow note No rounding.")
        repo.expect(INVITED)

        brief = agent.call("claim_stage", run_id=run_id)
        folder = Path(brief["folder"])
        assert "maintainer answers: No rounding." in brief["prompt"] and (folder / "CHANGES.md").exists()
        (folder / "shop.py").write_text(shop.FIXED)
        for name in ("new file.txt", ".env", ".github/CODEOWNERS"):
            (folder / name).write_text("* @reviewer\n")
        issue.comment("/flow note Say why.")
        assert "Say why." in agent.refusal("submit_stage", claim=brief["claim"], artifact="Fixed.")
        told = agent.call("submit_stage", claim=brief["claim"], artifact="The slice dropped a price.")
        assert "The run took your work" in told and "left out:\n- `.github/CODEOWNERS`" in told
        bench.settle()
        assert agent.call("get_run", run_id=run_id)["id"] == run_id
        assert agent.call("list_open_stages", run_id=run_id)["stages"] == []

    gate = repo.expect("CODEOWNERS", "ready to merge?")
    assert "Receipt: proven" in gate.replace("*", "") and "own agents of: reviewer" in gate
    assert repo.waiting_at == "ship" and not repo.agents.prompts("fix")
    pushed = git(repo.target.git.path, "diff", "--name-only", "main", repo.pull.head).splitlines()
    assert pushed == ["CHANGES.md", "new file.txt", "shop.py", "tests/test_total.py"]
    with bench.database.reading() as connection:
        acts = [each.action for each in audit.read(connection, run_id=run_id, actor="reviewer")]
    assert acts == ["claimed", "submitted"] * 2

    # The maintainer started the run, but the reviewer is no second pair of eyes either.
    review = repo.pull.review("approved", by="reviewer")
    repo.expect("**Done**")
    assert review.state == "DISMISSED"


def test_a_link_leads_no_artifact_out_of_the_folder_and_an_unchanged_folder_is_cleared(
    bench, new_repo, tmp_path
):
    repo = new_repo({".github/flowkeeper/flows/look.yml": READING})
    repo.report_bug().comment("/flow look")
    repo.expect(INVITED)
    own_file = tmp_path / ".profile"
    own_file.write_text("mine")

    with editor(bench.service.url, personal_token(bench), tmp_path) as agent:
        [run] = agent.call("list_runs", repository=repo.full_name)["runs"]
        brief = agent.call("claim_stage", run_id=run["id"])
        agent.call("release_stage", claim=brief["claim"])
        first = Path(brief["folder"])
        artifact = first / brief["earlier_artifacts"][0]
        artifact.unlink()
        artifact.symlink_to(own_file)

        agent.call("claim_stage", run_id=run["id"])
        assert (own_file.read_text(), artifact.read_text()) == ("mine", shop.GOOD_WORDS["analyze"])
        agent.call("submit_stage", claim=brief["claim"], artifact="Read.")

        bench.settle()
        brief = agent.call("claim_stage", run_id=run["id"])
        second = Path(brief["folder"])
        (second / "thoughts.txt").write_text("Never sent.\n")
        told = agent.call("submit_stage", claim=brief["claim"], artifact="Read again.")
        assert "`thoughts.txt`: this stage may not change files" in told
    bench.settle()
    repo.expect(INVITED, "Read again.", "**Done**")

    for mark in tmp_path.rglob("delivered"):
        os.utime(mark, (0, 0))
    clear_delivered(first.parent.parent)
    assert (first.exists(), second.exists()) == (False, True)


def test_subtasks_releases_a_restart_and_a_cancel(bench, new_repo, tmp_path):
    flow = subtasks.FLOW.replace("subtasks: true", "subtasks: true, runsOn: external")
    repo = new_repo({".github/flowkeeper/flows/spread.yml": flow})
    repo.agents.plan("split", say=subtasks.plan_of(["one", "two", "three"]))
    issue = repo.report_bug()
    issue.comment("/flow spread")
    repo.expect(INVITED)
    token = personal_token(bench)

    with editor(bench.service.url, token, tmp_path) as agent:
        run_id = agent.call("list_open_stages")["stages"][-1]["run_id"]
        assert "It offers: build.1.one" in agent.refusal("claim_stage", run_id=run_id, stage="four")
        one = agent.call("claim_stage", run_id=run_id, stage="one")
        Path(one["folder"], "one.txt").write_text("half\n")
        agent.call("release_stage", claim=agent.call("claim_stage", run_id=run_id)["claim"])

    with editor(bench.service.url, token, tmp_path) as agent:
        assert [each["claimed_by"] for each in agent.call("list_open_stages", run_id=run_id)["stages"]] == [
            None
        ] * 3
        one, two, three = (
            agent.call("claim_stage", run_id=run_id, stage=name) for name in ("one", "two", "three")
        )
        assert one["is_resumed"] and Path(one["folder"], "one.txt").read_text() == "half\n"

        bench.service.kill()
        bench.service.start()
        # No tool is called meanwhile, so only the heartbeats can move this.
        deadline = deadline_of(bench, run_id)
        until(lambda: deadline_of(bench, run_id) > deadline + 1)
        assert agent.call("claim_stage", run_id=run_id, stage="one") == one
        Path(one["folder"], "shop.py").write_text(shop.FIXED)
        assert "left out:\n- `shop.py`" in agent.call(
            "submit_stage", claim=one["claim"], artifact="Wrote one."
        )
        Path(two["folder"], "two.txt").write_text(f"ghp_{'a1B2' * 9}\n")
        told = agent.call("submit_stage", claim=two["claim"], artifact="Wrote two.")
        assert "did not accept" in told and "adds a secret" in told

        issue.comment("/flow cancel")
        repo.expect("The run is cancelled")
        assert "This claim is over" in agent.refusal(
            "report_progress", claim=three["claim"], activity="writing"
        )
