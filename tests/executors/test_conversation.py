"""Every executor's transcript reads as the same kind of conversation."""

import json

import pytest

from flowkeeper.executors.conversation import from_checkpoint, from_transcript

LS = {"command": "ls"}
PRINTED = {
    "claude": [
        {"type": "system", "subtype": "init"},
        {
            "type": "assistant",
            "message": {"content": [{"type": "tool_use", "id": "1", "name": "Bash", "input": LS}]},
        },
        {"type": "user", "message": {"content": [{"tool_use_id": "1", "content": [{"text": "shop.py"}]}]}},
        {"type": "assistant", "message": {"content": [{"type": "text", "text": "All done."}]}},
        {"type": "result", "is_error": False, "result": "All done."},
    ],
    "codex": [
        {"type": "item.started", "item": {"type": "command_execution", **LS}},
        {
            "type": "item.completed",
            "item": {"type": "command_execution", **LS, "aggregated_output": "shop.py"},
        },
        {"type": "item.completed", "item": {"type": "agent_message", "text": "All done."}},
    ],
    "gemini": [
        {"type": "message", "role": "user", "content": "The task."},
        {"type": "tool_use", "tool_name": "run_shell_command", "tool_id": "1", "parameters": LS},
        {"type": "tool_result", "tool_id": "1", "status": "success", "output": "shop.py"},
        {"type": "message", "role": "assistant", "content": "All "},
        {"type": "message", "role": "assistant", "content": "done."},
    ],
    "opencode": [
        {"type": "step_start", "part": {}},
        {"type": "tool_use", "part": {"tool": "bash", "state": {"input": LS, "output": "shop.py"}}},
        {"type": "text", "part": {"text": "All done."}},
    ],
}


def printed(output, **more):
    return from_transcript(json.dumps([{"kind": "command", "output": output, **more}]))


@pytest.mark.parametrize("vendor", PRINTED)
def test_a_vendors_events_become_calls_and_replies(vendor):
    call, reply = printed("\n".join(map(json.dumps, PRINTED[vendor])) + "\n")

    assert (call.kind, call.arguments, call.text, call.failed) == ("tool", LS, "shop.py", False)
    assert (reply.kind, reply.text) == ("reply", "All done.")


def test_what_no_rule_knows_is_shown_as_it_was_printed():
    remarks = printed('one\ntwo\n{"type": "new"}\n', errors="oops", exit_code=3)

    assert [each.text for each in remarks] == ["one\ntwo", '{"type": "new"}', "oops", "3"]


@pytest.mark.parametrize(
    "odd",
    ["plain words", "[" * 100_000, "[1, {}]", '[{"kind": "tool", "name": ["\\ud800"], "arguments": 7}]'],
    ids=["text", "deep", "no records", "wrong types"],
)
def test_a_transcript_of_any_shape_can_be_shown(odd):
    assert from_transcript(odd)[0].model_dump_json()
    assert from_checkpoint(odd.encode()) == []
