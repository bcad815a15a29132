import pytest

from flowkeeper.definitions.config_edit import with_keys

KEYS = {"setup": ["make deps"], "test": "./t # mocha"}
LINES = "setup:\n- make deps\ntest: './t # mocha'\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", LINES),
        ("# Ours\nchecks:   [lint]  # why", f"# Ours\nchecks:   [lint]  # why\n{LINES}"),
        ("\ufefflanguage: ar\r\n", "\ufefflanguage: ar\r\n" + LINES.replace("\n", "\r\n")),
        ("setup: # to do\ntest:\nlanguage: ar\n", f"# to do\nlanguage: ar\n{LINES}"),
        ("---\nlanguage: ar\n...\n", f"---\nlanguage: ar\n{LINES}...\n"),
        ("{language: ar}", '{"setup": ["make deps"], "test": "./t # mocha", language: ar}'),
        ("  language: ar\n", None),
    ],
)
def test_keys_are_added_and_the_rest_stays_as_it_was_written(before, after):
    assert with_keys("flowkeeper.yml", before.encode(), KEYS) == (after and after.encode())
