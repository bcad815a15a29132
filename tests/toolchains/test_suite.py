"""Configured commands, and the reports that they may leave."""

import pytest

from tests.support.projects import outcomes

COPY = "cp report {REPORT}"
ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


def test_any_junit_report_is_read_and_a_duplicate_hides_no_failure(suite):
    xml = """\ufeff<?xml version="1.0"?>
        <testsuites><testsuite name="Cart">
          <testcase classname="Cart" name="adds" file="/other/cart.rb"><failure message="got 2"/></testcase>
          <testcase classname="Cart" name="adds"/>
          <testsuite name="empty">
            <testcase name="sums" file="./spec/cart.rb" line="7"><error/></testcase>
          </testsuite>
        </testsuite></testsuites>"""

    report = suite({"report": xml}, test=COPY)

    assert [(name, case.outcome, case.file, case.line) for name, case in report.cases.items()] == [
        ("Cart::adds", "failed", "", None),
        ("Cart::adds #2", "passed", "", None),
        ("spec/cart.rb::Cart::empty::sums", "error", "spec/cart.rb", 7),
    ]


UNUSABLE = {
    "empty": ("", COPY, "not valid XML"),
    "cut short": ("<testsuite><testcase name='a'/>", COPY, "not valid XML"),
    "other XML": ("<html/>", COPY, "not JUnit"),
    "other JSON": ('{"tests": 3}', COPY, "not the JSON"),
    "entities": (f'<!DOCTYPE t [<!ENTITY e0 "a">{ENTITIES}]><testsuite name="&e9;"/>', COPY, "DOCTYPE"),
    "deep": ("<testsuite>" * 5000 + "</testsuite>" * 5000, COPY, "deep"),
    "wide": ("<testsuite>" + "<a/>" * 600_000, COPY, "500,000 elements"),
    "huge": ("", "truncate -s 100M {REPORT}", "over the limit"),
    "pipe": ("", "mkfifo {REPORT}", "left no report"),
    "no runner": ("", "no-such-runner {REPORT}", "exited with 127, and it left no report"),
    "no cargo": ("", "PATH= cargo test", "reported no tests"),
    "huge output": ("", "yes 0123456789abcdef | head -c 100M; : go test -json", "over the limit"),
}


@pytest.mark.parametrize("kind", UNUSABLE)
def test_an_unusable_report_is_zero_tests_with_the_reason(suite, kind):
    content, command, reason = UNUSABLE[kind]

    report = suite({"report": content}, test=command)

    assert report.cases == {}
    assert reason in report.unloadable["the test command"]


def test_a_huge_log_keeps_its_start_and_end_as_plain_text(suite):
    report = suite(
        {}, test=r"printf '\033[31mfirst\033[0m\0\377\n'; yes filler | head -c 100M; echo last; false"
    )

    assert (report.exit_code, report.cases) == (1, None)
    assert report.log.startswith("first\ufffd\n")
    assert report.log.endswith("last")
    assert len(report.log) < 8_100


def test_long_names_and_messages_are_clipped_but_stay_apart(suite):
    cases = "".join(
        f'<testcase name="{"n" * 9000}{n}"><failure>{"m" * 9000}</failure></testcase>' for n in (1, 2)
    )

    report = suite({"report": f"<testsuite>{cases}</testsuite>"}, test=COPY)

    assert list(outcomes(report).values()) == ["failed", "failed"]
    assert all(len(name) < 600 and "#" not in name for name in report.cases)
    assert all(len(case.message) < 2_100 for case in report.cases.values())


@pytest.mark.parametrize(
    ("changed", "given"),
    [
        (["tests/test_a.py", "tests/test_deleted.py"], "<./tests/test_a.py>"),
        (["-x y_test.py"], "<./-x y_test.py>"),
        (["tests/test_a.py", "tests/conftest.py"], "<>"),
        (["tests/data.json"], "<>"),
        (["tests/test_deleted.py"], "<>"),
        (["test_$(id)[0].py"], "<>"),
    ],
)
def test_only_test_modules_that_exist_narrow_a_run(suite, changed, given):
    files = {path: "" for path in changed if "deleted" not in path}

    report = suite(files, changed, test="printf '<%s>' {TESTS}", setup=[])

    assert (report.log, report.whole) == (given, given == "<>")


def test_no_test_command_says_what_to_set(suite):
    assert "Set `test`" in suite({"README.md": ""}).unloadable["the test command"]
