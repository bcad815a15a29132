"""`tests`, `refactor` and `perf` on an unconfigured release. Only the agent's edits are scripted."""

from dataclasses import asdict

import pytest

from tests.proof.bugs import RELEASED, Edit
from tests.proof.real_code import check_out, git, run_flow

SOURCE, PINS = "inflection/__init__.py", "tests/test_pins.py"
ORDINALS = Edit(
    PINS, "import inflection\n\n\ndef test_teens():\n    assert inflection.ordinal(213) == 'th'\n"
)
MUTATION = f"```yaml\nmutations:\n  - {{path: {SOURCE}, find: '(11, 12, 13)', replace: '(11, 12)'}}\n```"
BENCHMARK = Edit(
    "tests/bench_plurals.py",
    "import inflection\n\nfor _ in range(15_000):\n    assert inflection.singularize('data') == 'datum'\n",
)
CACHED = Edit(
    SOURCE, old="def singularize(", new="import functools\n\n\n@functools.lru_cache(1024)\ndef singularize("
)
TIDIED = Edit(SOURCE, old="number % 100 in (11, 12, 13)", new="11 <= number % 100 <= 13")
# Each stage's edits and answer, and what the receipt must say.
FLOWS = {
    "tests": ({"write": ([ORDINALS], MUTATION)}, f"fails once the code is broken: {PINS}::test_teens"),
    "refactor": (
        {"pin": ([ORDINALS], ""), "refactor": ([TIDIED], "")},
        f"unedited and passing after it: {PINS}::test_teens",
    ),
    "perf": (
        {
            "baseline": ([ORDINALS, BENCHMARK], f"BENCHMARK: python3 {BENCHMARK.path}"),
            "change": ([CACHED], ""),
        },
        "times as fast",
    ),
}


@pytest.mark.parametrize("flow", FLOWS)
def test_the_promise_is_kept(flow, tmp_path):
    stages, receipt = FLOWS[flow]
    checkout = check_out(RELEASED["inflection"], tmp_path)
    script = {
        stage: {"edits": list(map(asdict, edits)), "say": say} for stage, (edits, say) in stages.items()
    }

    printed = run_flow(checkout, script, flow, "Look after the inflections")

    assert receipt in " ".join(printed.replace("`", "").split()), printed
    [branch] = git(checkout, "branch", "--list", "flow/*").split()
    changed = git(checkout, "diff", "--name-only", "main", branch).splitlines()
    assert set(changed) == {edit.path for edits, _ in stages.values() for edit in edits}
