"""Bugs, each with a test that shows it and the least change that fixes it."""

import json
from dataclasses import dataclass, field
from textwrap import dedent


@dataclass(frozen=True)
class Edit:
    """Replaces `old`, or adds to the end of the file without it."""

    path: str
    new: str
    old: str = ""


@dataclass(frozen=True)
class Bug:
    task: str
    test: Edit
    fix: Edit
    # A release on PyPI, or the files of a small project.
    release: str = ""
    files: dict[str, str] = field(default_factory=dict)


RELEASED = {
    "inflection": Bug(
        release="inflection==0.5.1",
        task="camelize('', False) raises IndexError, though camelize('') returns an empty string",
        test=Edit(
            "test_inflection.py",
            "\n\ndef test_lower_camelize_of_nothing():\n    assert inflection.camelize('', False) == ''\n",
        ),
        fix=Edit("inflection/__init__.py", old="return string[0].lower()", new="return string[:1].lower()"),
    ),
    "toolz": Bug(
        release="toolz==0.12.1",
        task="tail(0, [1, 2]) returns the whole list",
        test=Edit(
            "toolz/tests/test_itertoolz.py",
            "\n\ndef test_tail_of_zero_items():\n    assert list(tail(0, [1, 2])) == []\n",
        ),
        fix=Edit("toolz/itertoolz.py", old="return seq[-n:]", new="return seq[-n:] if n else seq[:0]"),
    ),
    "cachetools": Bug(
        release="cachetools==5.3.2",
        task="TLRUCache serves the old value after a key is set to one that has already expired",
        test=Edit(
            "tests/test_overwrite.py",
            dedent("""\
                import unittest

                from cachetools import TLRUCache


                class OverwriteTest(unittest.TestCase):
                    def test_an_expired_value_replaces_the_old_one(self):
                        cache = TLRUCache(2, lambda key, seconds, now: now + seconds, timer=lambda: 0)
                        cache["key"] = 60
                        cache["key"] = 0
                        self.assertNotIn("key", cache)
            """),
        ),
        fix=Edit(
            "src/cachetools/__init__.py",
            old="return  # skip expired items",
            new="self.pop(key, None)\n                return  # skip expired items",
        ),
    ),
}

SMALL = {
    "go": Bug(
        files={
            "go.mod": "module example.com/stats\n\ngo 1.19\n",
            "stats.go": """\
                package stats

                func Mean(values []int) int {
                    total := 0
                    for _, value := range values {
                        total += value
                    }
                    return total / len(values)
                }
            """,
            "stats_test.go": """\
                package stats

                import "testing"

                func TestMean(t *testing.T) {
                    if got := Mean([]int{2, 4}); got != 3 {
                        t.Errorf("got %d", got)
                    }
                }
            """,
        },
        task="Mean panics on an empty slice",
        # The panic ends the run before TestMean, which must not count as a lost test.
        test=Edit(
            "empty_test.go",
            'package stats\n\nimport "testing"\n\n'
            "func TestMeanOfNothing(t *testing.T) {\n\tif Mean(nil) != 0 {\n\t\tt.Fail()\n\t}\n}\n",
        ),
        fix=Edit(
            "stats.go", old="total := 0", new="if len(values) == 0 {\n        return 0\n    }\n    total := 0"
        ),
    ),
    "rust": Bug(
        files={
            "Cargo.toml": '[package]\nname = "pages"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": """\
                /// ```
                /// assert_eq!(pages::count(20, 10), 2);
                /// ```
                pub fn count(items: u32, per_page: u32) -> u32 {
                    items / per_page
                }

                #[cfg(test)]
                mod tests {
                    use super::count;

                    #[test]
                    fn no_items_need_no_page() {
                        assert_eq!(count(0, 10), 0);
                    }
                }
            """,
        },
        task="The last page is missing when it is not full",
        test=Edit(
            "src/lib.rs",
            old="    use super::count;\n",
            new="    use super::count;\n\n    #[test]\n    fn a_partial_page_counts() {\n"
            "        assert_eq!(count(21, 10), 3);\n    }\n",
        ),
        fix=Edit("src/lib.rs", old="items / per_page", new="items.div_ceil(per_page)"),
    ),
    "vitest": Bug(
        files={
            "package.json": json.dumps(
                {
                    "type": "module",
                    "scripts": {"test": "vitest"},
                    "devDependencies": {"vitest": "3.2.4", "vite": "6.3.5"},
                }
            ),
            "src/largest.ts": "export const largest = (values: number[]) => [...values].sort().at(-1);\n",
            "src/largest.test.ts": """\
                import { expect, test } from "vitest";
                import { largest } from "./largest";

                test("finds the largest digit", () => expect(largest([3, 9, 4])).toBe(9));
            """,
        },
        task="largest([9, 10]) is 9",
        test=Edit(
            "src/largest.test.ts", 'test("compares as numbers", () => expect(largest([9, 10])).toBe(10));\n'
        ),
        fix=Edit("src/largest.ts", old="sort()", new="sort((a, b) => a - b)"),
    ),
}
