import pytest

from flowkeeper.engine.jobs import MutateWork, Mutation
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.git.mutating import mutate
from tests.support.checkout import Link

FILES = {
    "app.py": "a = 1\r\nb = 1\r\nc = 2",
    "lib.rs": "fn one() -> u8 { 1 }\n#[cfg(test)]\nmod tests {\n    fn check() {}\n}\n",
    "tests/test_app.py": "assert a\n",
    "pyproject.toml": "[tool.pytest]\nstrict = true\n",
    "link.py": Link("app.py"),
}


@pytest.fixture
def mutated(repository, commit):
    on = commit(FILES)

    def mutated(*edits):
        mutations = [Mutation(path=path, find=find, replace=replace) for path, find, replace in edits]
        return mutate(repository, MutateWork(on=on, mutations=mutations), Toolchain())

    return mutated


def test_each_mutant_has_its_one_change_whatever_the_line_endings(mutated, files):
    made = mutated(("app.py", "b = 1\nc = 2\n", "b = 0\nc = 0\n"), ("./lib.rs", "{ 1 }", "{ 2 }"))

    first, second = map(files, made.mutants)
    assert (first["app.py"], first["lib.rs"]) == ("a = 1\r\nb = 0\r\nc = 0", FILES["lib.rs"])
    assert (second["app.py"], second["lib.rs"]) == (FILES["app.py"], FILES["lib.rs"].replace("1", "2"))


def test_every_objection_is_given_and_then_there_is_no_mutant(mutated):
    refused = {
        ("gone.py", "a", "b"): "no such file",
        ("../app.py", "a", "b"): "no such file",
        ("link.py", "app", "lib"): "no such file",
        ("app.py", "= 1", "= 2"): "matches 2 times",
        ("app.py", "d = 1", ""): "matches 0 times",
        ("app.py", "a = 1", "a = 1"): "changes nothing",
        ("tests/test_app.py", "assert", "not"): "not a test",
        ("lib.rs", "check() {}", "check() { panic!() }"): "not a test",
        ("pyproject.toml", "true", "false"): "not the runner's configuration",
    }

    made = mutated(("app.py", "c = 2", "c = 3"), *refused)

    assert made.mutants == []
    for number, (objection, why) in enumerate(zip(made.objections, refused.values(), strict=True), 2):
        assert objection.startswith(f"Mutation {number},") and why in objection
