"""A glance may let through what doesn't matter, but must never turn away what does."""

import json

import pytest

from flowkeeper.intake.changes import read_change
from flowkeeper.intake.deliveries import ci_commit_in, may_matter, read_payload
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
