"""An edit changes what it names, and no other line."""

import difflib
import json

import pytest
import yaml

from flowkeeper.console.editor.edits import BadId, Edit
from flowkeeper.console.editor.flow_draft import FlowDraft
from flowkeeper.console.editor.role_draft import RoleDraft
from flowkeeper.console.editor.saving import with_line_ends_of
from flowkeeper.console.editor.yaml_edit import CannotEditAlone
from flowkeeper.definitions.catalog import FLOWS_FOLDER, ROLES_FOLDER, builtin_files, kind_of, load_catalog

BUILT_IN = load_catalog({})
FLOWS, ROLES = (
    [path for path in sorted(builtin_files()) if kind_of(path) == kind] for kind in ("flow", "role")
)
MINE = f"{FLOWS_FOLDER}/mine.yml"
COMMENTED = """\
# Ours.
name: mine
defaultGate: off
sizes:
  small: {skip: [plan]}
stages:
# Think first.
- id: plan   # short
  agent: 'thinker'
  title: "no"
  prompt: |
    One.

    Two.
- {id: code, agent: coder, secondOpinion: plan}
- id: test
  agent: tester
  onFail: code
  maxLoops: 2
  # The end.
"""


def diff(before, after):
    lines = difflib.unified_diff(before.split("\n"), after.split("\n"), n=0)
    return [line for line in lines if line[0] in "+-" and line[:3] not in ("+++", "---")]


def edited(text, *edits, path=MINE):
    draft = RoleDraft(path, text) if kind_of(path) == "role" else FlowDraft(path, text, BUILT_IN)
    for edit in edits:
        draft.apply(Edit(**edit))
    return draft.text


def loaded(text, path=MINE):
    catalog, name = load_catalog({path: text.encode()}), path.rpartition("/")[2].partition(".")[0]
    return catalog.role(name) if kind_of(path) == "role" else catalog.flow(name)


def setting(key, value, stage=None):
    return {"do": "set", "stage": stage, "key": key, "value": value}


@pytest.mark.parametrize("form", ["yml", "json"])
@pytest.mark.parametrize("path", FLOWS)
def test_each_built_in_flow_takes_each_edit_with_the_least_change(path, form):
    text = builtin_files()[path].decode()
    if form == "json":
        path, text = path.replace(".yml", ".json"), json.dumps(yaml.safe_load(text), indent="\t") + "\n"
    flow, is_whole = loaded(text, path), "extends" not in text
    assert len(diff(text, edited(text, setting("description", "New."), path=path))) == 2
    for index, stage in enumerate(flow.stages):
        after = edited(text, setting("effort", "minimal", index), path=path)
        wanted = [
            each.model_copy(update={"effort": "minimal"}) if each is stage else each for each in flow.stages
        ]
        assert [each.model_dump(exclude={"uses"}) for each in loaded(after, path).stages] == [
            each.model_dump(exclude={"uses"}) for each in wanted
        ]
        if not is_whole:
            continue
        # JSON may need a comma on the line before.
        assert len(diff(text, after)) <= (3 if form == "json" else 1)
        there_and_back = {"do": "move", "stage": index, "to": 0}, {"do": "move", "stage": 0, "to": index}
        assert edited(text, *there_and_back, path=path) == text
        come_and_go = {"do": "add", "value": "critic", "to": index}, {"do": "remove", "stage": index}
        assert edited(text, *come_and_go, path=path) == text
        if form == "yml" and stage.prompt and not stage.uses:
            reworded = edited(text, setting("prompt", f"Now {stage.prompt}", index), path=path)
            assert len(diff(text, reworded)) == 2


@pytest.mark.parametrize("path", ROLES)
def test_each_built_in_role_takes_an_edit_in_one_line(path):
    text = builtin_files()[path].decode()
    role = loaded(text, path)
    for edit, update in [
        (setting("description", "Says: no # really"), {"description": "Says: no # really"}),
        (setting("effort", "minimal"), {"effort": "minimal"}),
        (setting("instructions", f"{role.instructions} Go."), {"instructions": f"{role.instructions} Go."}),
        ({"do": "tool", "key": "read", "value": False}, {"tools": role.tools[1:]}),
    ]:
        after = edited(text, edit, path=path)
        assert loaded(after, path) == role.model_copy(update=update)
        assert 1 <= len(diff(text, after)) <= 2


def test_comments_quotes_and_blocks_stay_as_they_were_written():
    def changes(*edits):
        return diff(COMMENTED, edited(COMMENTED, *edits))

    assert changes(setting("agent", "analyst", 0)) == ["-  agent: 'thinker'", "+  agent: 'analyst'"]
    assert changes(setting("title", "off", 0)) == ['-  title: "no"', '+  title: "off"']
    assert changes(setting("prompt", "One.\n\nThree.\n", 0)) == ["-    Two.", "+    Three."]
    assert changes(setting("maxLoops", 4, 2)) == ["-  maxLoops: 2", "+  maxLoops: 4"]
    assert changes(setting("title", "", 0)) == ['-  title: "no"']
    assert changes({"do": "lines", "stage": 2, "key": "pre", "value": " checks\r\n\nrun: make a, b"}) == [
        "+  pre:", "+    - checks", "+    - run: make a, b",
    ]  # fmt: skip
    moved = edited(COMMENTED, {"do": "move", "stage": 0, "to": 2})
    assert "  # The end.\n# Think first.\n- id: plan   # short\n" in moved


@pytest.mark.parametrize("stage", [0, 1, 2])
def test_any_text_is_read_back_as_it_was_typed(stage):
    texts = [
        "off",
        "no",
        "null",
        "~",
        "010",
        "3.10",
        "a: b #c",
        "*x",
        "{TASK}, [y]",
        " a\n  b\n",
        "\t'\"\\",
    ]
    for value in [*texts, "مرحبا 🙂", "---", "a\n---\nb", "word " * 60 + "end", "a\u2028b\x85c\x7f"]:
        for key in ("title", "prompt"):
            after = edited(COMMENTED, setting(key, value, stage))
            assert getattr(loaded(after).stages[stage], key) == value
            assert yaml.safe_load(after)["stages"][stage][key] == value


@pytest.mark.parametrize("sign", ["|", ">"])
def test_a_pause_after_a_space_or_a_blank_line_leaves_a_block_a_block(sign):
    text = f"name: mine\nstages:\n- id: a\n  prompt: {sign} # Why.\n    One.\n"
    typing = (setting("prompt", each, 0) for each in ("One. \n", "One. Two.\n\n", "One. Two.\n"))
    assert edited(text, *typing) == text.replace("One.", "One. Two.")


def test_what_lies_beside_an_edit_stays():
    text = """\
name: mine
stages:
- {id: a, # First.
   title: x,
   # Its role.
   agent: coder}
- id: b
  prompt: |
    Break.\x20\x20
    \tTab.
  done:
  - "run: it by hand"
  # Slow.
  - run: make # All.
"""
    assert diff(text, edited(text, setting("title", "", 0))) == ["-   title: x,", "+   "]
    assert diff(text, edited(text, setting("prompt", "Break.  \n\tTab.\nMore.\n", 1))) == ["+    More."]
    reworded = {"do": "lines", "stage": 1, "key": "done", "value": "run: it by hand\nrun: make it"}
    assert edited(text, reworded) == text.replace("make", "make it")


def test_a_role_is_given_no_tool_but_the_one_chosen():
    path, text = f"{ROLES_FOLDER}/mine.md", "---\nallowed-tools: []\n---\nLook.\n"
    assert loaded(edited(text, {"do": "tool", "key": "read", "value": True}, path=path), path).tools == [
        "read"
    ]
    after = edited(text, {"do": "lines", "value": "Task(a, b c), mcp__x"}, path=path)
    assert RoleDraft(path, after).other_tools == ["Task(a, b c)", "mcp__x"]
    assert edited(text, setting("instructions", "Half \ud83d"), path=path).endswith("Half ?\n")


@pytest.mark.parametrize("name", ["mine", "shipper"])
@pytest.mark.parametrize("tools", ['""', "", "[]", "Bash", "Read, Task", "[Grep, 'Bash(ls:*)']"])
def test_the_boxes_that_are_ticked_are_the_tools_that_the_role_gets(name, tools):
    path, text = f"{ROLES_FOLDER}/{name}.md", f"---\nallowed-tools: {tools}\n---\nLook.\n"
    assert set(RoleDraft(path, text).tools) - {None} == set(loaded(text, path).tools)


def test_references_follow_a_stage_that_is_renamed_and_go_with_one_that_is_removed():
    flow = loaded(edited(COMMENTED, setting("id", " think ", 0), setting("id", "write", 1)))
    assert (flow.sizes["small"].skip, flow.stages[1].second_opinion) == (["think"], "think")
    assert flow.stages[2].on_fail == "write"

    left = edited(COMMENTED, {"do": "remove", "stage": 0}, {"do": "remove", "stage": 0})
    assert left.endswith("small: {skip: []}\nstages:\n- id: test\n  agent: tester\n  # The end.\n")
    for taken_or_misspelt in ("CODE", "a b", ""):
        with pytest.raises(BadId):
            edited(COMMENTED, setting("id", taken_or_misspelt, 0))


def test_borrowed_stages_and_sizes_are_overridden_only_where_they_change():
    text = "name: mine\nextends: feature\n"
    after = edited(text, setting("id", "ask", 0), setting("id", "mend", 5), setting("model", "", 0))
    flow = loaded(after)

    assert "  - uses: feature/spec\n  - uses: feature/plan\n" in after
    assert (flow.stages[4].on_fail, flow.stages[0].model) == ("mend", None)
    assert flow.sizes["small"].skip == ["ask", "note"]
    assert loaded(edited(text, {"do": "remove", "stage": 5})).stages[4].on_fail is None


def test_an_edit_that_an_alias_would_spread_is_refused():
    text = "name: mine\nstages:\n  - &a {id: a, agent: thinker}\n  - <<: *a\n    id: b\n"
    assert edited(text, setting("agent", "analyst", 1)) == f"{text}    agent: analyst\n"
    with pytest.raises(CannotEditAlone):
        edited(text, setting("agent", "analyst", 0))


def test_flowforges_files_keep_their_form():
    path = f"{FLOWS_FOLDER}/mine.json"
    text = '{"$schema":"x","name":"mine","ui":{"x":1.50},"title":'
    text += '"\\ud83d\\ude42","stages":[{"id":"a","agent":"coder"}]}'
    assert edited(text, setting("agent", "thinker", 0), path=path) == text.replace("coder", "thinker")

    path = f"{ROLES_FOLDER}/mine.md"
    text = (
        "---\ndescription: Use it: always\nmodel: opus\nallowed-tools: Read, Grep, Bash(ls:*)\n---\nLook.\n"
    )
    after = edited(text, {"do": "tool", "key": "search", "value": False}, setting("writes", "all"), path=path)
    assert after == text.replace("Grep, ", "").replace("*)\n", "*)\nwrites: all\n")


def test_each_line_gets_its_own_end_back():
    original = b"\xef\xbb\xbfa\r\nb\nc\r\nd"
    assert with_line_ends_of(original, "a\nb\nc\nd") == original
    assert with_line_ends_of(b"a\r\n\r\nb\n\n", "a\n\nc\n\n") == b"a\r\n\r\nc\r\n\n"
    assert with_line_ends_of(original, "a\nnew\nb\nc\nd") == b"\xef\xbb\xbfa\r\nnew\r\nb\nc\r\nd"
