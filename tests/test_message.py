import copy
import json

import pytest
from pydantic import ValidationError

from flowkeeper.engine.protocol import JobError, JobResult
from flowkeeper.message import Message, joined, translated


def sent(message):
    return JobError.model_validate_json(json.dumps({"cause": "git", "message": message})).message


@pytest.mark.parametrize(
    "carried",
    [
        copy.deepcopy,
        lambda message: str(ValueError(message)),
        lambda message: sent(JobError(cause="git", message=message).model_dump(mode="json")["message"]),
    ],
)
def test_a_message_is_its_english_and_keeps_its_code_and_values(carried):
    catalogue = {"{name} costs {amount:,.2f}.": "{amount}: {name}.", "Stop.": "Halt."}
    message = joined(Message("{name} costs {amount:,.2f}.", "{amount}", 1200), "", Message("Stop."))

    assert carried(message) == "{amount} costs 1,200.00. Stop."
    assert translated(carried(message), lambda code: catalogue.get(code, code)) == "1,200.00: {amount}. Halt."


def test_a_runners_code_cannot_reach_into_a_value_or_pad_it():
    assert sent({"code": "{a.__class__} {b:9999999}", "values": ["x"]}) == "{a.__class__} x"


def nested(depth):
    return {"code": "{a}", "values": [nested(depth - 1)]} if depth else "x"


@pytest.mark.parametrize(
    "message",
    [
        {"code": "{a}{a}", "values": ["", "long"]},
        {"code": "{a}", "values": []},
        {"code": "{a:9999999}", "values": [1]},
        nested(9),
        None,
    ],
)
def test_a_malformed_message_is_refused(message):
    with pytest.raises(ValidationError):
        sent(message)


def test_a_limit_on_length_holds_for_a_message_too():
    with pytest.raises(ValidationError):
        JobResult(missing=[Message("{a}", "x" * 1001)])
