"""Bytes sent to the model for the same tool calls, beside Claude Code, and the calls that prompts save."""

import json
import os
from itertools import pairwise
from unittest.mock import patch

from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.engine.protocol import AgentConfig
from flowkeeper.playground.model import call, in_turn
from tests.bench import lookups
from tests.bench.figures import Figure, at_most
from tests.support import shop
from tests.support.downloads import CACHE
from tests.support.local_run import Checkout
from tests.support.vendors import workshop_in

MODEL = "anthropic:claude-sonnet-4-6"
COMMANDS = [
    "ls -R",
    "cat shop.py",
    "grep -rn total .",
    "cat tests/test_count.py",
    "seq -f 'line %g of a long log' 1000",
    "python3 run_tests.py --junit /tmp/before.xml",
    "sed -i 's/prices.1:./prices/' shop.py",
    "python3 run_tests.py --junit /tmp/after.xml",
    "git diff",
]


def _without_cache_marks(part):
    if isinstance(part, dict):
        return {key: _without_cache_marks(value) for key, value in part.items() if key != "cache_control"}
    return list(map(_without_cache_marks, part)) if isinstance(part, list) else part


def _extends(earlier, later):
    earlier, later = _without_cache_marks(earlier), _without_cache_marks(later)
    return later | {"messages": later["messages"][: len(earlier["messages"])]} == earlier


def measure(folder, _repeats):
    """Nothing here varies, so it is measured once."""
    yield from _whole_bugfix(folder)
    yield from _beside_claude_code(folder)


def _whole_bugfix(folder):
    sides = []
    for reads in (True, False):
        checkout = Checkout(folder / f"reads-{reads}", lookups.FILES)
        _, requests, _ = lookups.run_bugfix(checkout, checkout.call, reads_its_prompt=reads)
        sides.append(lookups.totals(requests))
    measures = ("Tool calls", "calls"), ("Requests", "requests"), ("Sent", "kB"), ("Sent, less repeats", "kB")
    for (what, unit), ours, theirs in zip(measures, *sides, strict=True):
        yield Figure(f"{what} in one bugfix", unit, [ours], "Looking everything up", [theirs])


def _beside_claude_code(folder):
    agents, role = CACHE / "agents", load_catalog({}).role("debugger")
    assert (agents / "bin/claude").exists(), "`make bench` installs it."
    path = {"PATH": f"{agents}/bin:{os.environ['PATH']}"}
    with patch.dict(os.environ, path), workshop_in(folder, sandbox_paths=str(agents)) as workshop:
        project, model = workshop.project, workshop.model
        for name, text in shop.FILES.items():
            (project.files / name).parent.mkdir(exist_ok=True)
            (project.files / name).write_text(text)
        project.commit("")
        job = {"instructions": role.instructions, "tools": role.tools, "max_tokens": 10**7, "max_cost": 10}

        def script(tool):
            model.requests.clear()
            return in_turn(*(call(tool, command=each) for each in COMMANDS), "Fixed.")

        def sent(result):
            assert result.bundle and len(model.requests) == len(COMMANDS) + 1, result.problem
            return [each.body for each in model.requests]

        theirs = sent(workshop.run("claude", [MODEL], script("Bash"), **job))
        model.script, agent_config = script("run"), AgentConfig(routes=[workshop.route(MODEL)])
        spec = project.agent_spec("", **job).model_copy(update={"agent_config": agent_config})
        ours = sent(project.runner().run(spec, project.bare, project.heartbeat))
    assert all(_extends(*pair) for pair in pairwise(ours)), "A request does not extend the last."
    own, peer = ([len(json.dumps(side, separators=(",", ":"))) / 1000] for side in (ours, theirs))
    yield Figure(
        f"Sent to the model for {len(COMMANDS)} tool calls", "kB", own, "Claude Code", peer, at_most(0.25)
    )
