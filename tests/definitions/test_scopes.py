from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from flowkeeper.definitions.scopes import Scope, covers, overlap

NAMES = ["a", "ab", "a.py", "a.js", "a.d", "[a]"]
PATHS = ["/".join(parts) for depth in (1, 2, 3) for parts in product(NAMES, repeat=depth)]
scope = TypeAdapter(Scope).validate_python
patterns = st.builds(
    lambda parts, end: scope("/".join(parts) + end)[0],
    st.lists(st.sampled_from([*NAMES, "*", "**", "*.py", "a*", "."]), min_size=1, max_size=2),
    st.sampled_from(["", "/"]),
)


@settings(max_examples=500, derandomize=True)
@given(patterns, patterns)
def test_scopes_that_are_called_disjoint_share_no_path(one, other):
    assert overlap(one, other) == overlap(other, one)
    if not overlap(one, other):
        assert [path for path in PATHS if covers([one], path) and covers([other], path)] == []


@pytest.mark.parametrize("folder", ["conf.d", "src/My.App", "docs/v1.2", "vendor/next.js/"])
def test_a_folder_may_have_a_dot_in_its_name(folder):
    assert covers(scope(folder), f"{folder.rstrip('/')}/a.py")
    assert overlap(scope(folder)[0], "*.py")
