from pathlib import Path

import pytest

from flowkeeper.definitions.role_file import read_role

AGENTS = Path(__file__).parents[2] / "agents"


@pytest.mark.parametrize("name", ["thinker", "analyst", "coder", "tester", "debugger", "shipper", "critic"])
def test_a_role_loads_cleanly_and_only_the_authors_may_edit(name):
    role, warnings = read_role(f"{name}.md", (AGENTS / f"{name}.md").read_bytes())
    assert (role.name, warnings) == (name, [])
    assert ("edit" in role.tools) == (role.writes == "all") == (name in ("coder", "debugger"))
