"""Files in FlowForge's format. They are our own, in the shapes that its flows and its editors have."""

import json
from pathlib import Path

from flowkeeper.definitions.catalog import load_catalog
from tests.support import shop
from tests.support.engine import World
from tests.support.local_run import Checkout

FOLDER = Path(__file__).with_name("flowforge")
FILES = {f".github/flowkeeper/{path.relative_to(FOLDER)}": path.read_text() for path in FOLDER.glob("*/*")}
CATALOG = load_catalog({path: text.encode() for path, text in FILES.items()})
AGENT = """\
cat > /dev/null
[ $FLOW_ROLE.$FLOW_STAGE = critic.scan ] && exec echo "VERDICT: REVISE"
[ $FLOW_ROLE = critic ] && exec echo "VERDICT: APPROVE"
case $FLOW_STAGE.$FLOW_ATTEMPT in
  measure.*) grep -q shop.py .workbench/artifacts/context.md && echo "Before: 2 s" ;;
  improve.*) echo "# Faster." >> shop.py; echo "After: 1 s" >> .workbench/artifacts/timing.md ;;
  test.1) printf '# Review\\n## Verdict: FAIL\\nThe total is wrong.\\n' ;;
  mend.*) sed -i 's/prices\\[1:\\]/prices/' shop.py; echo "Mended." ;;
  test.2) echo "VERDICT: PASS"; echo "It adds up." ;;
  ship.*) echo "# Ship: Add up faster" ;;
esac
"""


def test_a_flow_runs_to_its_end(tmp_path):
    checkout = Checkout(tmp_path, shop.FILES | FILES)
    checkout.write(checkout.tools, {"agent.sh": AGENT})

    code, result = checkout.run(
        "tune", "total", "--size=full", "--gates=dashboard", *checkout.agent, typed="a\n"
    )

    assert (code, [stage["attempts"] for stage in result["stages"]]) == (0, [1, 1, 1, 2, 1, 1]), (
        checkout.errors
    )
    assert checkout.git("log", "-1", "--format=%s", result["branch"]) == "Add up faster\n"
    assert checkout.git("show", f"{result['branch']}:shop.py") == shop.FIXED + "# Faster.\n"
    artifacts = json.loads(checkout.status(result["id"], "--json").stdout)["artifacts"]
    assert artifacts["improve"].replace("\n", "") == "Before: 2 sAfter: 1 s"


def test_a_role_keeps_its_meaning():
    role = CATALOG.role("optimizer")

    assert role.description == "Works in two passes: it measures, then it changes."
    assert (role.model, role.effort, role.writes, role.web_search) == ("fast", "low", "all", True)
    assert role.tools == ["read", "search", "edit", "run"]


def test_a_size_passes_over_unknown_stages_and_keeps_the_failure_loop():
    assert CATALOG.flow("tune").sizes["tiny"].skip == ["scan"]
    assert [warning.split(": ")[1][:25] for warning in CATALOG.warnings("tune")] == [
        "`test` is part of a failu",
        "`mend` is part of a failu",
        "There is no stage `gone` ",
    ]


def test_a_reviews_failing_verdict_goes_on_to_its_audit():
    world = World(flow="review", files=FILES)
    world.answers["read"] = [{"artifact": "It drops a price.\nVERDICT: FAIL"}]
    run = world.settle()

    assert (run.ending, world.attempts(), run.plan.reviews) == (
        "needs-changes",
        {"read": 1, "doubt": 1},
        True,
    )
    assert "It drops a price." in world.shown()
