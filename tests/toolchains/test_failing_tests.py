import pytest

from flowkeeper.toolchains.syntax.failing_tests import with_failing_tests

THROW = '{ throw new Error("spoilt"); }'


@pytest.mark.parametrize(
    ("path", "source", "body", "failing"),
    [
        ("a.py", "import a\ndef helper(): pass\ndef test_a(): %s\n", "assert a", "raise AssertionError"),
        ("a.py", "class T:\n  async def testA(x):\n    %s\n", "b = 1\n    assert b", "raise AssertionError"),
        ("a.js", "describe('a', () => { before(() => 1); it('b', function () %s) })", "{ ok() }", THROW),
        ("a.ts", "test('a', {timeout: 1}, async (t: T) => %s, 5); test('to do')", "t.ok()", THROW),
    ],
)
def test_only_the_bodies_of_tests_change(path, source, body, failing):
    assert with_failing_tests(path, (source % body).encode()).decode() == source % failing
