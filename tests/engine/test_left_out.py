from flowkeeper.publish.log_lines import LogLines
from tests.support.engine import World

NESTED = "it is a git repository of its own"


def test_the_agent_hears_of_everything_and_a_maintainer_of_all_but_ignored_files():
    world = World(gates="auto")
    omitted = {"left_out": {"vendor/": NESTED}, "ignored": ["till.log"]}
    world.answers = {"fix": [{"change": None, **omitted}]}
    world.finish(world.run_until("agent", "fix"))

    prompt = world.prompt(world.run_until("agent", "fix"))
    world.settle()

    assert f"- `vendor/`: {NESTED}" in prompt and "were not kept: `till.log`" in prompt
    for told in (world.shown(), *LogLines().since_last(world.run)):
        assert f"Left out at Fix ({NESTED}): `vendor/`" in told and "till.log" not in told
    assert len([*LogLines().since_last(world.run)]) == 1
