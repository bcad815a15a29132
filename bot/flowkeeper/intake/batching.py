"""Does for many requests at once what would be slow for each alone."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Those who were just answered may have more to send, and a larger batch costs little more.
GATHERING_SECONDS = 0.001


class Batcher(Generic[Item, Result]):
    """What comes while one batch is being done makes up the next, and an idle one starts at once."""

    def __init__(self, do_all: Callable[[Sequence[Item]], Sequence[Result]]) -> None:
        self._do_all = do_all
        # Its own, so that busy pages can't keep it waiting.
        self._thread = ThreadPoolExecutor(1)
        self._waiting: list[tuple[Item, asyncio.Future[Result]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def do(self, item: Item) -> Result:
        result: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, result))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await result

    async def _work(self) -> None:
        while batch := self._waiting:
            self._waiting = []
            items = [item for item, _ in batch]
            done = asyncio.wrap_future(self._thread.submit(self._do_all, items))
            await asyncio.wait([done])
            for place, (_, result) in enumerate(batch):
                if result.cancelled():
                    continue
                if error := done.exception():
                    result.set_exception(error)
                else:
                    result.set_result(done.result()[place])
            await asyncio.sleep(GATHERING_SECONDS)
