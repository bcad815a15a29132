import json

import pytest
from pydantic import BaseModel

from flowkeeper.definitions.document import read_document
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.definitions.syntax import MAX_ALIASES, MAX_FILE_BYTES

DATA = {"name": "a 🙂", "steps": [{"run": "one\ntwo\n"}]}
YAML = "name: a 🙂\nsteps:\n  - run: |\n      one\n      two\n"
LAUGHS = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(9)
)


@pytest.mark.parametrize(("file", "text"), [("a.yml", YAML), ("a.json", json.dumps(DATA, indent="\t"))])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_way_a_file_is_saved_changes_nothing(file, text, line_end, encoding):
    document = read_document(file, text.replace("\n", line_end).encode(encoding))

    assert document.data == DATA
    assert document.error(("steps", 0, "run"), "").line == (3 if file == "a.yml" else 5)


def test_scalars_stay_as_written():
    document = read_document("a.yml", b"on: no\nv: [3.10, 010, 1:30, 2027-01-01, true, ~, 'null']")
    assert document.data == {"on": "no", "v": ["3.10", "010", "1:30", "2027-01-01", "true", None, "null"]}


@pytest.mark.parametrize("file", ["a.yml", "a.json"])
def test_an_empty_file_has_no_keys(file):
    assert read_document(file, b"\n").data == {}


def test_aliases_and_merges_are_expanded():
    document = read_document("a.yml", b"a: &a {x: 1, y: &y 2}\nb: {y: 3, <<: *a, z: *y}\n---\n")
    assert document.data["b"] == {"x": "1", "y": "3", "z": "2"}


@pytest.mark.parametrize(
    ("file", "content", "line", "remedy"),
    [
        ("a.yml", "a: 1\nb: 2\na: 3", 3, "already set on line 1"),
        ("a.json", '{"a": 1,\n"a": 2}', 2, "already set on line 1"),
        ("a.json", '{"a": 1,\n"b" 2}', 2, "Invalid JSON"),
        ("a.yml", "a:\n\t- b", 2, "not tabs"),
        ("a.yml", "a: 1\nb: c: d", 2, "put quotes around"),
        ("a.yml", 'a: 1\nb: "open\nc: 2\nd: 3\n', 2, "Invalid YAML"),
        ("a.yml", "a: é\nb: \x07", 2, "control character"),
        ("a.yml", "a: ! grep x", 1, "Put the value in quotes"),
        ("a.yml", "a: !!python/name:os.getcwd", 1, "tag"),
        ("a.yml", "a: &a [*a]", 1, "no earlier `&anchor`"),
        ("a.yml", "a: 1\n<<: b", 2, "copies keys"),
        ("a.yml", "a: {{b}}", 1, "A key must be text"),
        ("a.yml", "- a", 1, "Expected `key: value`"),
        ("a.yml", "a: 1\n---\nb: 2", 3, "second document"),
        ("a.yml", b"a: 1\nb: caf\xe9", 2, "Save the file as UTF-8"),
        ("a.yml", "a: 1".encode("utf-16"), 1, "Save the file as UTF-8"),
        pytest.param("a.yml", "#" * (MAX_FILE_BYTES + 1), None, "over 128 KiB", id="size"),
        pytest.param("a.yml", "a: " + "[" * 100_000, 1, "20 deep", id="deep YAML"),
        pytest.param("a.json", "[" * 100_000, None, "20 deep", id="deep JSON"),
        pytest.param("a.yml", LAUGHS, 5, "128 KiB in all", id="nested aliases"),
        pytest.param("a.yml", f"a: &a b\nc: [{'*a, ' * (MAX_ALIASES + 1)}]", 2, "100 aliases", id="aliases"),
    ],
)
def test_a_fault_names_its_line_and_remedy(file, content, line, remedy):
    with pytest.raises(DefinitionError) as caught:
        read_document(file, content if isinstance(content, bytes) else content.encode())

    assert (caught.value.file, caught.value.line) == (file, line)
    assert remedy in caught.value.message


def test_any_model_gets_located_errors():
    class Server(BaseModel):
        port: int

    document = read_document("s.yml", b"port: http")
    with pytest.raises(DefinitionError, match="line 1: `port` must be a whole number, not `http`"):
        document.validate(Server)
