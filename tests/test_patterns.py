"""Debian 12's Python 3.11.2 matches `(?:...)*+` wrongly. The atomic group `(?>(?:...)*)` is safe."""

import importlib
import pkgutil
import re
from re import _parser

import flowkeeper


def has_possessive_group(node):
    if not isinstance(node, list | tuple | _parser.SubPattern):
        return False
    if isinstance(node, tuple) and node and node[0] is _parser.POSSESSIVE_REPEAT:
        repeated = node[1][2]
        one_character = (_parser.IN, _parser.LITERAL, _parser.NOT_LITERAL, _parser.ANY)
        if len(repeated) != 1 or repeated[0][0] not in one_character:
            return True
    return any(map(has_possessive_group, node))


def patterns_in(value):
    if isinstance(value, re.Pattern):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from patterns_in(item)


def test_no_pattern_repeats_a_group_possessively():
    names = [each.name for each in pkgutil.walk_packages(flowkeeper.__path__, "flowkeeper.")]
    modules = [importlib.import_module(name) for name in names if not name.endswith("__main__")]
    values = [
        value for module in modules for name, value in vars(module).items() if not name.startswith("__")
    ]
    patterns = set(patterns_in(values))

    assert has_possessive_group(_parser.parse("a(?:b|cd)*+")) and len(patterns) > 50
    assert [each for each in patterns if has_possessive_group(_parser.parse(each.pattern, each.flags))] == []
