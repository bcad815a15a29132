"""Subtasks in `flowkeeper run`."""

import json
import re
import signal
import threading

from flowkeeper.playground.model import Reply, ScriptedModel, call
from flowkeeper.playground.server import serve_in_thread
from tests.support import shop, subtasks
from tests.support.local_run import Checkout


def test_as_many_work_at_once_as_there_are_workers_and_an_interrupt_stops_them_all(tmp_path):
    checkout, begun = Checkout(tmp_path, shop.FILES | subtasks.FILES), []
    together, released = threading.Barrier(3), threading.Event()

    def script(request):
        if request.stage == "split":
            return subtasks.plan_of("abc")
        name = re.search(r"(?m)^Subtask: (.*)", request.prompt)[1]
        if request.turn:
            return f"Wrote {name}."
        begun.append(name)
        if not released.is_set():
            together.wait(120)
            released.wait(120)
        return Reply(calls=[call("write", path=f"{name}.txt", content=name)])

    model = ScriptedModel(script)
    with serve_in_thread(model.app) as url:
        checkout.environment |= model.environment(url) | {"FLOWKEEPER_WORKERS": "2"}
        process = checkout.launch("spread", "Write three files", "--json")
        try:
            together.wait(120)
            process.send_signal(signal.SIGINT)
            output, errors = process.communicate(timeout=60)
        finally:
            process.kill()
            released.set()
        assert (process.returncode, sorted(begun)) == (130, ["a", "b"]), errors

        code, result = checkout.run("--resume", json.loads(output)["id"])

    assert (code, sorted(begun)) == (0, list("aabbc"))
    assert [checkout.git("show", f"{result['branch']}:{name}.txt") for name in "abc"] == list("abc")
