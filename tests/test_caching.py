import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import flowkeeper
from flowkeeper.caching import cached_property


def test_two_objects_work_out_their_values_at_once_and_keep_them():
    both = threading.Barrier(2, timeout=30)

    class Slow:
        @cached_property
        def place(self):
            return both.wait()

    objects = Slow(), Slow()
    with ThreadPoolExecutor(2) as threads:
        places = list(threads.map(lambda each: each.place, objects))

    assert sorted(places) == [0, 1]
    assert [each.place for each in objects] == places


def test_nothing_else_uses_the_one_that_locks():
    sources = Path(flowkeeper.__file__).parent.rglob("*.py")
    users = [each.name for each in sources if re.search(r"functools.*cached_property", each.read_text())]

    assert users == ["caching.py"]
