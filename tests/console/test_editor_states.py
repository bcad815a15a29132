"""Renders the editor's pages in every state, and fails when a branch of their templates was not rendered."""

import json

import pytest

from flowkeeper.console.editor.edits import keys_of
from flowkeeper.console.rendering import FOLDER
from flowkeeper.definitions.flow import Flow, Stage
from flowkeeper.definitions.role_file import FrontMatter
from tests.support.signing_in import signed_in
from tests.support.tour import touring, words_in

ROOT = ".github/flowkeeper"
VALID = "The file is valid."
DOCS = "name: docs\nstages:\n  - {id: plan, agent: thinker}\n"
FULL = """\
name: docs
titleAr: الوثائق
stages:
  - {id: a, agent: coder, gate: ai, model: odd, parallel: g, onFail: a, done: ["x\\ny", {run: z}]}
  - {id: b, actor: human, next: d, skippable: true, onFail: nowhere}
  - {id: c, pre: checks, runOnlyWhenJumpedTo: true}
  - {uses: bugfix/verify, id: d, onFail: a}
"""
BROKEN = {
    "flows/empty.yml": "",
    "flows/unclosed.yml": "name: unclosed\nstages: [",
    "flows/tab.yml": "name: tab\nstages:\n\t- id: a",
    "flows/listed.yml": "- a",
    "flows/words.yml": "name: words\nstages: [a, b]",
    "flows/twice.yml": "name: a\nname: b",
    "flows/orphan.yml": "name: orphan\nextends: nothing",
    "flows/comma.json": '{"name": "comma",}',
    "agents/bare.md": "No front matter.",
    "agents/unclosed.md": "---\nwrites: [\n---\nLook.",
}


@pytest.fixture
def tour(bench, tmp_path):
    with touring(bench, tmp_path) as started:
        yield started


def poster(tour, repo):
    browser, opened = tour.sign_in("maintainer"), {"file": "flows/docs.yml", "commit": repo.resolve("main")}
    address = f"{tour.url}/flows/{repo.full_name}"
    return lambda action, language="en", **fields: browser.post(
        f"{address}/{action}", json=opened | fields, headers={"accept-language": language}
    )


def said(answer):
    assert answer.status_code == 200, answer.text
    return words_in(" ".join(answer.json()["parts"].values()))


def test_every_page_of_the_editor_is_right_in_every_state(tour, new_repo):
    files = {f"{ROOT}/{file}": text for file, text in BROKEN.items()} | {
        f"{ROOT}/flows/docs.yml": DOCS,
        f"{ROOT}/flows/fast.yml": "name: fast\nextends: fast\n",
        f"{ROOT}/agents/latin.md": b"---\nname: latin\n---\nCaf\xe9.\n",
    }
    repo, misconfigured = new_repo(files), new_repo({".github/flowkeeper.yml": "budget: [\n"})
    address = f"/flows/{repo.full_name}"
    for page in ("/flows", f"{address}/edit?file=flows/docs.yml", f"{address}/new?kind=role&called=x"):
        tour.visit(page, "Sign in with GitHub")
    for action in ("edit", "save", "saved"):
        tour.visit(f"{address}/{action}", "Your session has ended", 401, form={})
    tour.sign_in("stranger")
    tour.visit("/flows", "No repository to edit")

    post = poster(tour, repo)
    tour.visit(f"/flows?repository={repo.full_name}", "Broken")
    tour.visit(f"/flows?repository={misconfigured.full_name}", "until the configuration is corrected")
    tour.visit(f"{address}/new?kind=flow&called=mine", "No stages yet")
    tour.visit(f"{address}/new?kind=role&called=mine&back=/flows", "Back to the flow")
    tour.visit(f"{address}/new?kind=role&called=coder&source=critic&back=/flows", "is taken", 409)
    tour.visit(f"{address}/edit?file=flows/gone.yml", "The default branch has no", 404)
    tour.visit(f"{address}/edit?file=flows/fast.yml", "This stage is borrowed from fast")
    tour.visit(f"{address}/edit?file=agents/latin.md", "is not UTF-8")
    for file, text in BROKEN.items():
        page, typed = tour.visit(f"{address}/edit?file={file}"), post("edit", file=file, text=text)
        assert 'class="finding bad"' in page and VALID not in page + said(typed), file

    for edit, words in [
        ({}, "Task when none is given"),
        ({"stage": 1}, "There is no stage nowhere"),
        ({"do": "add", "value": "scribe"}, "Added scribe at position 5."),
        ({"do": "move", "stage": 0, "to": 1}, "Moved a to position 2."),
        ({"do": "remove", "stage": 1}, "Removed b."),
        ({"do": "loop", "stage": 3, "to": 2}, "If d fails, the run goes to c."),
    ]:
        assert words in said(post("edit", text=FULL, edit=edit))
    assert "الوثائق" in said(post("edit", "ar", text=FULL))
    scribed = DOCS.replace("thinker", "scribe")
    role = {"file": "agents/scribe.md", "text": "---\nname: scribe\n---\nWrite.\n"}
    assert "Create the role scribe" in said(post("edit", text=scribed))
    assert "scribe.md, line 1: A role" in said(post("edit", text=scribed, roles=[role | {"text": ""}]))
    assert "will be saved with this flow" in said(post("edit", text=scribed, roles=[role]))
    early = said(post("edit", text=f"{DOCS}  - uses: task/ship\n  - uses: task/code\n"))
    assert "Line 4 ship describes the change before code" in early and VALID not in early

    def told(is_current):
        return words_in(post("saved", number=repo.pulls[-1].number, is_current=is_current).text)

    assert "includes your new role" in post("save", text=scribed, roles=[role]).text
    assert "is open" in told(True) and "has your earlier version" in told(False)
    repo.pull.close()
    assert "was closed without" in told(True) and "was closed without" in told(False)
    repo.pulls[-1].reopen()
    repo.pulls[-1].merge()
    assert "was merged" in told(True) and told(False) == ""

    templates = [f"editor/{path.name}" for path in (FOLDER / "templates/editor").iterdir()]
    report = [*tour.faults, *(f"Never rendered: {each}" for each in tour.coverage.missed(templates))]
    assert not report, "\n".join(report)


@pytest.mark.parametrize("value", [[["a"], {"b": None}], {"a": ["b"]}, "?", None])
def test_any_kind_of_value_under_every_key_is_drawn_and_reported(bench, repo, value):
    def filled(model):
        return dict.fromkeys(keys_of(model), value)

    flow = json.dumps(filled(Flow) | {"stages": [filled(Stage) | {"uses": None}] * 2, "extends": None})
    role = f"---\n{json.dumps(filled(FrontMatter) | {'name': 'other'})}\n---\nLook."
    edits = [
        {},
        {"stage": 0},
        {"do": "add", "value": "coder"},
        {"do": "remove", "stage": 0},
        {"do": "move", "stage": 0, "to": 1},
        {"do": "loop", "stage": 0, "to": 1},
        {"do": "set", "stage": 0, "key": "id", "value": "a"},
        {"do": "lines", "stage": 0, "key": "pre", "value": "checks"},
    ]
    turns = [{"file": "flows/odd.json", "text": flow, "edit": edit} for edit in edits]
    turns.append({"file": "agents/odd.md", "text": role, "edit": {"do": "tool", "key": "run", "value": True}})
    with signed_in(bench) as browser:
        for turn in turns:
            answer = browser.post(
                f"/flows/{repo.full_name}/edit", json=turn | {"commit": repo.resolve("main")}
            )
            assert VALID not in said(answer), turn
