import sys

import jinja2
import pytest

from flowkeeper.publish import compiled_templates
from flowkeeper.publish.compiled_templates import CompiledTemplates


@pytest.fixture
def rendered(tmp_path, monkeypatch):
    """By a new process, whose filter gives that word as the template is compiled."""
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.setattr(compiled_templates, "FOLDER", tmp_path)

    def rendered(word, language="en"):
        loader = jinja2.DictLoader({"a": '{{ "" | word }}'})
        environment = jinja2.Environment(loader=loader, bytecode_cache=CompiledTemplates(language))
        environment.filters["word"] = lambda _: word
        return environment.get_template("a").render()

    return rendered


def test_a_template_is_compiled_once_for_a_language_until_the_code_changes(rendered, monkeypatch):
    assert [rendered("first"), rendered("second"), rendered("third", "ar")] == ["first", "first", "third"]

    monkeypatch.setattr(compiled_templates, "_version", lambda: "upgraded")

    assert rendered("fourth") == "fourth"


def test_a_folder_that_cannot_be_written_stops_nothing(rendered, tmp_path):
    tmp_path.rmdir()

    assert [rendered("first"), rendered("second")] == ["first", "second"]
