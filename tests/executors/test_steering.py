"""Limits, notes, cancelling and compaction."""

import asyncio
import threading

import pytest
from starlette.responses import StreamingResponse

from flowkeeper.engine.protocol import MAX_ARTIFACT_BYTES
from flowkeeper.executors.builtin.loop import SUMMARIZE, WRAP_UP
from flowkeeper.playground.model import Failure, Reply, call, server

LOOK = call("search")


@pytest.mark.parametrize(
    ("limit", "cause", "words"),
    [
        ({"max_calls": 3}, "calls", "3 model calls"),
        ({"max_tokens": 25_000}, "tokens", "25,000 tokens"),
        ({"max_cost": 0.05}, "cost", "$0.05"),
    ],
)
def test_a_looping_agent_stops_at_a_limit_that_names_itself(bench, limit, cause, words):
    result = bench.play(Reply(calls=[call("run", command="echo >> work")], input_tokens=10_000), **limit)

    assert result.problem.cause == cause
    assert words in result.problem.message
    assert result.usage.calls == len((bench.folder / "work").read_text()) == 3
    assert [progress.usage for progress in bench.progress if progress.usage][-1] == result.usage


def test_nothing_is_asked_without_a_budget(bench):
    assert bench.play("Done.", max_cost=0).problem.cause == "cost"
    assert bench.model.requests == []


def test_an_answer_that_crosses_a_limit_is_kept(bench):
    assert bench.play("Done.", max_tokens=1).artifact == "Done."


def test_the_agent_is_warned_once_before_its_budget_ends(bench):
    bench.play(LOOK, max_calls=14)
    assert [request.messages for request in bench.model.requests[-3:]] == [[], [WRAP_UP], [WRAP_UP]]


@pytest.mark.parametrize("stop", ["cancelled", "time"])
def test_a_model_call_in_flight_is_abandoned(bench, stop):
    released = threading.Event()

    def script(request):
        bench.cancel = stop == "cancelled"
        released.wait()
        return "Too late."

    try:
        result = bench.run(script, seconds=1 if stop == "time" else 300)
    finally:
        released.set()
    assert (result.problem.cause, result.artifact) == (stop, "")
    assert result.usage.calls == 1 and result.usage.cost > 0
    # A runner that is shutting down reports no result.
    assert result.usage in [each.usage for each in bench.progress]


def test_a_reply_that_is_cancelled_halfway_is_paid_for_once(bench, each_provider, monkeypatch):
    def stalled(whole):
        async def events():
            yield broken_off(whole).body
            await asyncio.sleep(0.3)
            bench.cancel = True
            await asyncio.Event().wait()

        return StreamingResponse(events(), media_type=whole.media_type)

    broken_off = server._broken_off
    monkeypatch.setattr(server, "_broken_off", stalled)
    result = bench.play(Reply("Half of a report. " * 50, breaks_off=True))
    assert (result.problem.cause, result.usage.calls) == ("cancelled", 1)
    assert result.usage.input_tokens > 0


def test_a_cancel_ends_the_wait_for_a_retry(bench):
    def script(request):
        bench.cancel = True
        return Failure(429, retry_after=100)

    assert bench.run(script).problem.cause == "cancelled"
    assert len(bench.model.requests) == 1


def test_a_note_reaches_the_next_step_once(bench, each_protocol):
    def script(request):
        bench.notes = ["Mind the rounding."]
        return LOOK if request.turn < 2 else "Done."

    bench.run(script)

    first, second, third = bench.model.requests
    assert first.messages == []
    assert second.messages == third.messages == ["A maintainer has left you a note:\n\nMind the rounding."]


def test_a_note_during_the_final_answer_is_answered(bench, each_protocol):
    def script(request):
        bench.notes = ["Mind the rounding."]
        return "With rounding." if request.messages else "Without rounding."

    assert bench.run(script).artifact == "With rounding."


def test_an_oversized_answer_is_a_problem(bench):
    result = bench.play("é" * (MAX_ARTIFACT_BYTES // 2 + 1))
    assert (result.problem.cause, result.artifact) == ("agent", "")


def test_a_long_history_starts_afresh_from_a_summary(bench, each_protocol):
    bench.notes = ["Mind the rounding."]
    answers = iter(
        [
            LOOK,
            Reply(calls=[call("run", command="seq 3")], input_tokens=160_000),
            "The fault is in totals.py.",
            LOOK,
            "Done.",
        ]
    )

    assert bench.run(lambda request: next(answers)).artifact == "Done."

    first, _, summarizing, fresh, last = bench.model.requests
    assert (summarizing.turn, summarizing.messages[-1]) == (2, SUMMARIZE)
    assert (fresh.turn, fresh.results, fresh.prompt) == (0, [], first.prompt)
    note, memory = fresh.messages
    assert "Mind the rounding." in note
    assert "The fault is in totals.py." in memory and "- run seq 3" in memory
    assert (last.turn, last.messages) == (1, fresh.messages)


def test_a_long_task_alone_causes_no_compaction(bench):
    long = Reply(calls=[LOOK], input_tokens=160_000)
    bench.play(long, long, "Done.")
    assert [request.messages for request in bench.model.requests] == [[], [], []]


def test_an_overflow_midway_starts_afresh(bench, each_protocol):
    answers = iter([call("run", command="seq 3"), Failure(400, overflow=True), "Done."])

    assert bench.run(lambda request: next(answers)).artifact == "Done."

    fresh = bench.model.requests[-1]
    assert fresh.results == [] and "- run seq 3" in fresh.messages[0]
