"""A slip costs one reply, and one that repeats stops the stage early."""

import re

import pytest

from flowkeeper.engine.protocol import AnswerShape
from flowkeeper.executors.builtin import client
from flowkeeper.executors.text_calls import is_call_as_text
from flowkeeper.playground.model import Call, Failure, Reply, call

JUDGE = AnswerShape(verdicts=("PASS", "FAIL"))
CUT = Call("write", '{"path": "a.py", "content": "def tot')
AS_JSON = '{"name": "read", "arguments": {"path": "a.py"}}'
TOO_LARGE = Failure(429, "Request too large for m on tokens per min (TPM): Limit 30000, Requested 41000.")


def in_order(*answers):
    remaining = iter(answers)
    return lambda request: next(remaining)


@pytest.mark.parametrize(
    "text",
    [
        AS_JSON,
        f"I will look first.\n\n```json\n{AS_JSON}\n```",
        f"```\n{AS_JSON}\n```\nThen I will know more.",
        f"## Plan\n\n{'First I must see the code. ' * 20}\n{AS_JSON}",
        f"<tool_call>\n{AS_JSON}\n</tool_call>",
        f"[TOOL_CALLS][{AS_JSON}]",
        '<|python_tag|>{"name": "grep", "parameters": {}}',
        '{"tool_calls": [{"function": {"name": "bash", "arguments": "{}"}}]}',
        '{"tool": "read", "path": "a.py"}',
        '{"command": "ls"}',
        "<function=read>\n<parameter=path>a.py</parameter>\n</function>",
        'Looking.\n<invoke name="read"><parameter name="path">a.py</parameter></invoke>',
        '```xml\n<invoke name="read"></invoke>\n```',
        "<read_file>\n<path>a.py</path>\n</read_file>",
        "<\uff5ctool\u2581calls\u2581begin\uff5c>function",
        '<|channel|>commentary to=functions.read {"path": "a.py"}',
        "```tool_code\nprint(default_api.read(path='a.py'))\n```",
        'read(path="a.py")',
        'Thought: look.\nAction: read\nAction Input: {"path": "a.py"}',
    ],
)
def test_a_call_written_as_text_is_no_report(text):
    assert is_call_as_text(text)


@pytest.mark.parametrize(
    "text",
    [
        "Done.",
        "The parser drops `<tool_call>` tags.",
        f"# Cause\n\nThe parser fails on:\n\n```json\n{AS_JSON}\n```\n\nQuote the key.",
        '```json\n{"subtasks": [{"id": "a", "title": "Read"}]}\n```',
        '{"name": "shop", "version": "1.0.0"}',
        'It now prints {"path": "a.py"}',
        "The parser drops <tool_call> tags, and should keep them.",
        'The task is now:\n```json\n{"name": "lint", "args": ["src"]}\n```',
        "This works now:\n```js\nrun({ quiet: true })\n```",
        'The call read(path="a.py") fails.',
        '## Script\n\n```sh\nls\n```\n\n## Output\n\n```\n{"path": "a.py"}\n```',
    ],
)
def test_a_report_may_quote_a_call(text):
    assert not is_call_as_text(text)


def test_a_commands_answer_is_read_leniently_but_a_call_is_none(bench):
    assert bench.command(r"printf '<think>Hm.</think>\n```md\n# Plan\n```'").artifact == "# Plan"
    assert "written as text" in bench.command(f"echo '{AS_JSON}'").problem.message


@pytest.mark.parametrize(
    ("slip", "told", "cause"),
    [
        (AS_JSON, "tool call as text", "tool calling turned off"),
        (Reply(), "was empty", "empty answer"),
        ("<think>Hm.</think>", "was empty", "empty answer"),
        (Reply("VERDICT: PASS. But", ending="length"), "output limit", "output limit"),
        ("> VERDICT: PASS", "one that is quoted", "has no verdict"),
    ],
)
def test_a_bad_answer_is_corrected_or_named(bench, slip, told, cause):
    result = bench.run(in_order(slip, "Fine. VERDICT: PASS"), shape=JUDGE)
    assert (result.artifact, result.usage.calls) == ("Fine. VERDICT: PASS", 2)
    assert told in bench.model.requests[-1].messages[0]

    result = bench.play(slip, shape=JUDGE)
    assert (result.problem.cause, result.usage.calls) == ("model", 3)
    assert cause in result.problem.message


def test_a_missing_title_gets_one_reminder_and_stops_nothing(bench):
    result = bench.play("Done.", shape=AnswerShape(parts=["title"]))
    assert (result.artifact, result.usage.calls) == ("Done.", 2)


def test_a_call_cut_at_the_output_limit_is_told_so(bench, each_provider):
    result = bench.play(Reply(calls=[CUT], ending="length"))
    second = bench.model.requests[1]
    assert "output limit" in (second.messages or [second.results[0].text])[0]
    assert (result.problem.cause, result.usage.calls) == ("model", 3)


def test_a_cut_call_is_never_made_though_it_looks_whole(bench, each_protocol):
    calls = [call("write", path="whole", content="x"), call("write", path="cut", content="def tot")]
    bench.play(Reply(calls=calls, ending="length"), "Done.")
    assert [(bench.folder / name).exists() for name in ("whole", "cut")] == [True, False]


def test_a_cut_call_is_known_by_its_json_too(bench):
    assert "output limit" in bench.tool(CUT).text


def test_a_failing_call_stops_the_stage_only_when_nothing_moves(bench):
    wrong, look = call("bash", command="ls"), call("search")
    result = bench.run(lambda request: look if request.turn % 2 else wrong)
    assert "`bash`" in result.problem.message and "There is no tool `bash`" in result.problem.log
    assert result.usage.calls == 11

    moving = [each for number in range(6) for each in (wrong, call("search", pattern=str(number)))]
    assert bench.play(*moving, "Done.").artifact == "Done."


def test_a_command_that_fails_the_same_way_for_ever_stops_the_stage(bench):
    result = bench.play(call("run", command="false"))
    assert ("`run false`" in result.problem.message, result.usage.calls) == (True, 10)


def test_an_overflow_that_comes_back_after_the_same_step_stops_the_stage(bench):
    result = bench.play(call("search"), TOO_LARGE)
    assert ("context window" in result.problem.message, result.usage.calls) == (True, 3)


@pytest.mark.parametrize(
    ("provider", "failure"),
    [
        ("openai", TOO_LARGE),
        ("openai-responses", TOO_LARGE),
        ("anthropic", Failure(413, "Request exceeds the maximum allowed number of bytes.")),
        ("ollama", Failure(400, "request (9000 tokens) exceeds the available context size (4096 tokens)")),
    ],
)
def test_a_request_that_is_too_large_is_an_overflow(bench, provider, failure):
    bench.use(provider)
    assert bench.run(in_order(call("search"), failure, "Done.")).artifact == "Done."
    assert bench.model.requests[-1].results == []

    problem = bench.play(failure).problem
    assert (problem.cause, len(bench.model.requests)) == ("model", 4)
    assert "tokens per minute" in problem.message


def test_a_report_may_end_with_a_configuration_that_names_a_program():
    assert not is_call_as_text('# Answer\n\nAdd this:\n\n```json\n{"name": "run", "args": ["-v"]}\n```')


def test_a_scratch_file_is_named_once_as_soon_as_it_is_there(bench):
    bench.play(
        call("run", command="cat repro.py ../debug.js"),
        call("write", path="repro.py", content="pass\n"),
        call("run", command="cat repro.py > /tmp/out.log; touch /workspace/a.py.orig shop.py"),
        "Done.",
    )
    named = [re.findall("`(.*)` looks like scratch", each.text) for each in bench.model.requests[-1].results]
    assert named == [[], ["repro.py"], ["a.py.orig"]]


def test_a_stream_that_breaks_is_paid_for_and_retried(bench, each_provider, monkeypatch):
    monkeypatch.setattr(client, "RETRY_SECONDS", (0,))
    result = bench.run(in_order(Reply("Half of a report.", breaks_off=True), "The whole report."))
    assert (result.artifact, result.usage.calls) == ("The whole report.", 2)
    assert result.usage.input_tokens > bench.model.billed[-1].input
    assert [request.streamed for request in bench.model.requests] == [True, True]


def test_a_route_that_may_not_stream_still_works(bench):
    refusal = Failure(400, "Your organization must be verified to stream this model.")
    assert bench.run(in_order(refusal, call("search"), "Done.")).artifact == "Done."
    assert [request.streamed for request in bench.model.requests] == [True, False, False]
