"""A glance may let through what doesn't matter, but must never turn away what does."""

import json

import pytest

from flowkeeper.intake.changes import read_change
from flowkeeper.intake.deliveries import ci_commit_in, may_command, may_matter, read_payload
from tests.support.downloads import webhook_examples

WRITINGS = {
    "compact": lambda payload: json.dumps(payload, separators=(",", ":")),
    "indented": lambda payload: json.dumps(payload, indent=2),
    "action last": lambda payload: json.dumps(dict(reversed(payload.items()))),
    "escaped": lambda payload: json.dumps(payload).replace("/FLOW", r"\/\u0046L\u004fW"),
}


@pytest.mark.parametrize("write", WRITINGS.values(), ids=WRITINGS)
def test_a_glance_agrees_with_parsing_on_every_real_payload(write):
    wanted = turned_away = 0
    for event, example in webhook_examples():
        comment = (
            {"comment": example["comment"] | {"body": "Yes.\n/FLOW approve"}} if "comment" in example else {}
        )
        body = write(example | comment | {"installation": {"id": 1}}).encode()
        payload = read_payload(event, body, None)
        if payload or read_change(event, body):
            wanted += 1
            assert may_matter(event, body), (event, example.get("action"))
        if payload and payload.ci_commit and (named := ci_commit_in(event, body)):
            assert payload.ci_commit == named
        turned_away += not may_matter(event, body)

    assert wanted > 40 and turned_away > 100


def is_parsed(text, write=json.dumps):
    issue = {"title": '"comment": {"body": ""}', "body": "/flow bugfix"}
    payload = {"action": "created", "issue": issue, "comment": {"user": {"login": "flow"}, "body": text}}
    return may_matter("issue_comment", write(payload).encode())


@pytest.mark.parametrize("write", WRITINGS.values(), ids=WRITINGS)
def test_every_way_to_address_us_is_parsed(write):
    for text in [
        'A "quote", and \\\r\n\r\n/FLOW approve', "\u200b/flow", "\\flow approve", "\uff0fflow approve",
        "/ flwo approve", "/flostatus", "Flow approve", "@flowkeeper Why?", "Hello.\r\u00a0@our-app Why?",
    ]:  # fmt: skip
        assert may_command(text, "our-app[bot]") and is_parsed(text, write), text


def test_an_ordinary_comment_is_not_parsed_whatever_its_issue_says():
    ordinary = [
        "The workflow in .github/workflows overflows.",
        "As @octocat said, it\u2019s <b>done</b>.",
        "",
        None,
    ]

    assert list(filter(is_parsed, ordinary)) == []


def test_another_object_called_comment_hides_no_command():
    payload = {"action": "created", "issue": {"comment": {"body": ""}}, "comment": {"body": "/flow status"}}

    assert may_matter("issue_comment", json.dumps(payload).encode())
