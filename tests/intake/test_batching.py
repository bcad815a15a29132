import asyncio

from flowkeeper.intake.webhook import Batcher


def test_each_gets_its_own_result_and_a_failed_batch_fails_only_its_own():
    batches = []

    def inverses(numbers):
        batches.append(numbers)
        return [1 / number for number in numbers]

    async def ask():
        batcher = Batcher(inverses)
        failed = await asyncio.gather(batcher.do(0), batcher.do(1), return_exceptions=True)
        abandoned, *kept = (asyncio.create_task(batcher.do(number)) for number in (1, 2, 4))
        await asyncio.sleep(0)
        abandoned.cancel()
        return list(map(type, failed)), await asyncio.gather(*kept)

    assert asyncio.run(ask()) == ([ZeroDivisionError] * 2, [0.5, 0.25])
    assert batches == [[0, 1], [1, 2, 4]]
