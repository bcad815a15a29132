"""A tiny project with one bug, and the edits that agents make to it."""

from flowkeeper.playground.sample import FILES as SAMPLE

BUGGY = "def total(prices):\n    return sum(prices[1:])\n\n\ndef count(prices):\n    return len(prices)\n"
FIXED = BUGGY.replace("prices[1:]", "prices")
CONFIG = "setup: []\ntest: python3 run_tests.py {TESTS} --junit {REPORT}\n"


def unit_test(name, assertion, imports="import shop"):
    return (
        f"import unittest\n\n{imports}\n\n\nclass Shop(unittest.TestCase):\n"
        f"    def test_{name}(self):\n        assert {assertion}\n"
    )


NEW_TEST = unit_test("total", "shop.total([1, 2]) == 3")
FILES = {
    "shop.py": BUGGY,
    "tests/__init__.py": "",
    "tests/test_count.py": unit_test("count", "shop.count([1, 2]) == 2"),
    "run_tests.py": SAMPLE["run_tests.py"],
    ".github/flowkeeper.yml": CONFIG,
}
GOOD_WORK = {
    "reproduce": {"tests/test_total.py": NEW_TEST},
    "fix": {"shop.py": FIXED},
    "code": {"tests/test_total.py": NEW_TEST, "shop.py": FIXED},
    "debug": {"shop.py": FIXED},
}
GOOD_WORDS = {
    "analyze": "The slice drops the first price.",
    "think": "Add every price.",
    "verify": "It holds for empty lists too.\n\nVERDICT: PASS",
    "test": "Each criterion is met.\n\nVERDICT: PASS",
    "ship": "# Count the first price\n\nThe total left out the first price.",
}
