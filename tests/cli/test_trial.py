"""`flowkeeper trial`, on a shop whose bug has been fixed."""

import json
import re
import threading

import pytest
from typer.testing import CliRunner

from flowkeeper.cli.main import app
from flowkeeper.cli.revisions import CommittedChange
from flowkeeper.cli.trial.issues import LinkedIssues
from flowkeeper.cli.trial.record import Agent
from flowkeeper.executors.agent_config import agent_config_for
from flowkeeper.playground.model import Failure, Reply, ScriptedModel, call
from flowkeeper.playground.server import serve_in_thread
from flowkeeper.settings import Settings
from tests.support import shop
from tests.support.forking import Forked
from tests.support.local_run import Checkout
from tests.support.playground_stage import staged

AS_MAINTAINER = "-c", "user.name=maintainer", "-c", "user.email=maintainer@example.com"
# It is in all that came after the parent, and in no task.
LATER = "from-the-future"
REAL_TEST = shop.unit_test("real", "shop.total([4, 5]) == 9") + f"# {LATER}\n"
SONNET, HAIKU = "anthropic:claude-sonnet-4-5", "anthropic:claude-haiku-4-5"

# It fails its stage, and so its task, if it finds anything.
LOOKS_FIRST = """\
prompt=$(cat)
seen() {
  echo "$prompt"; env; git for-each-ref; git reflog --all; git stash list
  git cat-file --batch-all-objects --batch
  for each in /run/flowkeeper/history*; do git --git-dir="$each" cat-file --batch-all-objects --batch; done
  grep -rsa "$later" . ~ /tmp /run/flowkeeper "$everything" --exclude=looks.sh
}
later=from-the-"future" everything=$(dirname "$(dirname "$0")")
if [ "$FLOW_STAGE" = analyze ]; then
  seen 2>&1 | grep -a -e "$later" -e 'of-another'-agent && exit 1
  git cat-file -e REAL_FIX && exit 2
  git describe --tags | grep -q '^v1' && grep -q 'Count the first price' <<<"$prompt" || exit 3
fi
bash "$(dirname "$0")/agent.sh" </dev/null
"""
MENDS_ONLY_ITS_OWN_TEST = """\
later=of-another
[ "$FLOW_STAGE" = fix ] || exec bash "$(dirname "$0")/agent.sh"
sed -i "s/sum(prices.1:.)/sum(prices[1:]) + 1  # $later-agent/" shop.py
echo "Done, says a note $later-agent."
"""


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    made = Checkout(tmp_path, shop.FILES)
    monkeypatch.chdir(made.root)
    monkeypatch.setenv("FLOWKEEPER_DATA_DIR", str(tmp_path / "data"))
    return made


def commit_fix(checkout):
    fixed = shop.FIXED.replace("sum(prices)", f"sum(prices)  # {LATER}")
    checkout.write(checkout.root, {"shop.py": fixed, "tests/test_real.py": REAL_TEST})
    checkout.git("add", ".")
    checkout.git(*AS_MAINTAINER, "commit", "-qm", "Count the first price\n\nFixes #1")
    return checkout.git("rev-parse", "HEAD").strip()


def trial(checkout, *args, typed=""):
    done = checkout.call("trial", "--json", *args, typed=typed)
    assert "Traceback" not in done.stderr, done.stderr
    return done.returncode, json.loads(done.stdout or "null"), " ".join(done.stderr.split())


def scores(report):
    names = "tasks", "solved", "proven", "proven_not_solved"
    return [tuple(each[name] for name in names) for each in report["models"]]


def test_agents_are_scored_side_by_side_and_none_can_see_the_real_fix(checkout, tmp_path):
    checkout.git("tag", "v1")
    fix = commit_fix(checkout)
    checkout.git(*AS_MAINTAINER, "tag", "-am", LATER, "last-bad", "HEAD~1")
    checkout.git("tag", f"v2-{LATER}")
    checkout.commit({".github/flowkeeper/rules/totals.md": f"Add every price, {LATER}.\n"})
    checkout.git("switch", "-qc", LATER)
    checkout.write(checkout.root, {"shop.py": f"half typed {LATER}"})
    scripts = {"wrong.sh": MENDS_ONLY_ITS_OWN_TEST, "looks.sh": LOOKS_FIRST.replace("REAL_FIX", fix)}
    checkout.write(checkout.tools, scripts)
    # Even the folder that holds the checkout and the data is shown.
    checkout.environment["FLOWKEEPER_SANDBOX_PATHS"] = str(tmp_path)
    commands = [*(f"bash {checkout.tools}/{name}" for name in scripts), "true"]

    def files():
        return {path: path.read_bytes() for path in checkout.root.rglob("*") if path.is_file()}

    before = files()
    code, report, said = trial(checkout, *(f"--agent-command={each}" for each in commands))

    assert (code, scores(report)) == (0, [(1, 0, 1, 1), (1, 1, 1, 0), (1, 0, 0, 0)]), said
    (task,) = report["fixes"]
    assert (task["commit"], task["source"]) == (fix, "commit-message") and "not on" in task["issue_problem"]
    assert "test_real" in task["results"][0]["reason"] and report["models"][1]["seconds"] > 0
    assert "1 of the 5 asked for" in said and "Spend it?" not in said
    assert files() == before and json.loads(checkout.status("--json").stdout) == []
    table = checkout.call("trial", "--resume", report["id"]).stdout
    assert re.search(r"Proven, not solved +1 +0 +0", table) and "the commit's message" in table


def test_models_are_paid_only_when_agreed_within_one_budget_and_never_twice(checkout, tmp_path):
    commit_fix(checkout)
    reached, killed = threading.Event(), threading.Event()

    def script(request):
        if request.model == "sonet":
            return Failure(404)
        if not request.stage:
            return call("confirm", word="ok")
        if request.stage == "verify" and not reached.is_set():
            reached.set()
            killed.wait(60)
        edits = shop.GOOD_WORK.get(request.stage, {}) if request.turn == 0 else {}
        calls = [call("write", path=path, content=text) for path, text in edits.items()]
        return Reply(shop.GOOD_WORDS.get(request.stage, "Done."), calls, input_tokens=100_000)

    model = ScriptedModel(script)
    with serve_in_thread(model.app) as url:
        checkout.environment |= model.environment(url)
        code, report, said = trial(checkout, "--model", SONNET, "--model", HAIKU, "--budget=2.7", typed="n\n")
        assert (code, report["tasks"], model.requests) == (3, 0, [])
        assert re.search(rf"{SONNET} 1 \$1\.\d\d \$10\.00", said) and "$2.70 in all" in said

        again, log = ("--resume", report["id"]), tmp_path / "log"
        process = Forked(["trial", *again, "--yes"], checkout.environment, tmp_path, stdout=log, stderr=log)
        try:
            assert reached.wait(60), log.read_text()
            assert "another terminal" in trial(checkout, *again)[2]
        finally:
            process.kill()
            process.wait()
            killed.set()

        code, report, said = trial(checkout, *again, typed="y\n")
        assert (code, scores(report)) == (3, [(1, 1, 1, 0), (0, 0, 0, 0)]), said
        stages = [each.stage for each in model.requests if each.stage and each.model in SONNET]
        # Only the call that the kill cut off is made again.
        assert stages == ["analyze", *["reproduce"] * 2, *["fix"] * 2, *["verify"] * 2, "ship"]
        assert 2.7 <= report["cost"] < 2.83 and "--budget DOLLARS" in said

        code, report, said = trial(checkout, *again, "--budget=5", "--yes")
        assert (code, scores(report)) == (0, [(1, 1, 1, 0)] * 2), said

        paid = len(model.billed)
        code, report, said = trial(checkout, "--model", SONNET, "--model", "anthropic:sonet", "--yes")
        assert (code, len(model.billed)) == (2, paid) and "doesn't know the model" in said


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--budget", "0"], "above 0"),
        (["--budget", "nan"], "above 0"),
        (["--model", "antropic:x"], "Did you mean `anthropic`?"),
        (["--model", "anthropic:x"], "Set ANTHROPIC_API_KEY"),
        (["--model", " "], "is empty"),
        ([], "No model is configured"),
        (["--resume", "../x"], "There is no trial '../x'"),
        (["--resume", "x", "--last", "2"], "keeps its tasks"),
    ],
)
def test_bad_input_is_refused_with_its_remedy(checkout, args, words):
    result = CliRunner().invoke(app, ["trial", *args])
    assert result.exit_code == 2 and words in result.output


def test_a_score_never_goes_to_a_model_that_a_vendors_program_would_replace(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")

    def why(model):
        agent, settings = Agent(model=model), Settings(executor="claude")
        return agent.why_replaced(settings, [agent_config_for(agent.chosen_in(settings), "balanced")])

    assert "would use anthropic:" in why("openai:gpt-6.2-sol")
    assert why(SONNET) is why("") is None


def test_a_history_with_no_fix_says_why(checkout, tmp_path):
    code, _, said = trial(checkout, *checkout.agent)
    assert code == 2 and "no commit changes both source and tests" in said

    idle = shop.unit_test("empty", "shop.total([]) == 0")
    checkout.commit({"shop.py": shop.BUGGY + "RATE = 2\n", "tests/test_empty.py": idle})
    code, _, said = trial(checkout, *checkout.agent)
    assert code == 2 and "confirms no commit" in said and "See `flowkeeper prove" in said
    assert not list(tmp_path.glob("data/trials/*"))


def test_the_task_is_the_linked_issue_where_that_can_be_read(checkout, tmp_path, monkeypatch):
    def task(message):
        settings = Settings(github_url=stage.hub.url, github_api_url=stage.hub.api_url)
        change = CommittedChange("parent", "fix", message.partition("\n")[0])
        return LinkedIssues(settings, checkout.root).task(change, message, "run")

    with staged(tmp_path) as stage:
        checkout.git("remote", "add", "origin", f"{stage.hub.url}/acme/shop.git")
        issue = stage.repo.open_issue("Totals are low", "By one price.<!-- hidden -->")
        issue.comment("Drop the slice.", by="maintainer")
        pull = stage.open_pull(body="Drops the slice. Closes #1")
        monkeypatch.setenv("GH_TOKEN", stage.token)

        for message in ("Mend\n\nFixes #1", f"Mend (#{pull.number})", "Resolves acme/shop#1"):
            found = task(message)
            assert (found.source, found.passage.text) == ("issue", "# Totals are low\n\nBy one price.")
            assert found.issue.endswith("/acme/shop/issues/1") and not found.passage.trusted
        assert (task("Mend").source, task("Mend").issue_problem) == ("commit-message", None)
        missing = task("Fixes #99")
        assert missing.passage.text == "Fixes #99" and "GH_TOKEN" in missing.issue_problem
    assert "could not be reached" in task("Fixes #1").issue_problem
