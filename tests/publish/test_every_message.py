"""Renders every macro and sentence that is for people, in both languages, and looks for slips in them.

For a new sentence about a run, add a state to tests/support/message_states.py. For a new reply, name any new
argument in ARGUMENTS. To read it all, set MESSAGES to a file's path.
"""

import os
import re
from dataclasses import replace
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from typing import get_args

import pytest

from flowkeeper.action.report import Report
from flowkeeper.cli.revisions import CommittedChange
from flowkeeper.cli.terminal import SHOWN_NOTICES
from flowkeeper.cli.trial.record import Result, Task, Trial
from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.definitions.format import Language
from flowkeeper.engine import events
from flowkeeper.engine.decide import decide
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.protocol import JobError
from flowkeeper.engine.spec import Passage, Pattern
from flowkeeper.message import Message
from flowkeeper.publish.checks import check_for, superseded
from flowkeeper.publish.log_lines import LogLines
from flowkeeper.publish.reviews import forms_of_review
from flowkeeper.publish.view import Links, View
from flowkeeper.publish.wording import Macros, render
from flowkeeper.runs.dry_run import Row
from flowkeeper.runs.estimates import Estimate, Range
from flowkeeper.runs.model_choice import purposes
from tests.support.agent_setup import CANDIDATE
from tests.support.catalogue import FOR_AGENTS, refuse
from tests.support.engine import World, custom_flow, spec
from tests.support.message_states import (
    STATES,
    WAITS,
    changed,
    settled,
    stopped,
    verdicts_on_a_change,
    with_each_fault,
)
from tests.support.sentences import TEMPLATES, Said, macros

LANGUAGES = get_args(Language)
URL = "https://bot.example/page"
LINKS = Links("https://bot.example/artifacts", URL, lambda index: f"{URL}#comment-{index}" * (index % 2))
SENTENCE = Message("The run has ended.")
SLIPS = {
    "a placeholder": r"\{[A-Za-z_]+(:\S*)?\}",
    "one of Python's values": r"\b(None|Undefined|True|False)\b|\[\]|\['",
    "an empty value": r"(?<!`)``(?!`)|\(\)|\*\*\*\*|#0\b|#(?![\w #])|: *[.,;]|[^\s|] [.,;](?!\w)",
    "doubled punctuation": r"(?<!\.)\.[.,;](?![./])|[,;] ?[.,;](?!\w)",
    "a reason after a colon": r":\** (checks fail|a command failed|tests fail|the fix edits [\w ]+): `",
    "a sentence with no end": r"#\d+ [A-Z]",
}
SUBJECT = World().run.spec.subject
OBJECTION = {"branch": "flow/1", "text": "Fix it", "pattern": Pattern(operator="regex", pattern="^fix")}
# What the macros outside a run are called with, by the argument's name, in every combination.
ARGUMENTS = {
    **dict.fromkeys(("login", "owner"), ("ann",)),
    **dict.fromkeys(("flow", "name", "size", "word", "earlier"), ("bugfix",)),
    **dict.fromkeys(("text", "task"), ("Mend it.",)),
    **dict.fromkeys(("words", "note"), ("Mend it.", "")),
    **dict.fromkeys(("message", "error"), (SENTENCE,)),
    **dict.fromkeys(("names", "missing", "paths", "teams", "whom"), (["one", "two"],)),
    **dict.fromkeys(("faults", "warnings"), ([SENTENCE], [])),
    **dict.fromkeys(
        ("approved", "is_checkout", "is_public", "by_token", "repeats", "has_run"), (True, False)
    ),
    **dict.fromkeys(("number", "kilobytes"), (7,)),
    **dict.fromkeys(("link", "address"), (URL,)),
    **dict.fromkeys(("sizes", "others"), (["small"], [])),
    "had_hidden_text": [True, False],
    "limit": [1_000],
    "command": ["/flow approve"],
    "flows": [{"bugfix": load_catalog({}).flow("bugfix"), "broken": SENTENCE}],
    "mode": ["local", "action"],
    "meant": ["bugfix"],
    "objections": [
        [
            SimpleNamespace(rule="branch_name_pattern", **OBJECTION),
            SimpleNamespace(rule="commit_message_pattern", **OBJECTION),
            SimpleNamespace(rule="committer_email_pattern", **OBJECTION),
            SimpleNamespace(rule="creation", branch="flow/1", pattern=None),
        ]
    ],
    "path": ["docs/plan.md"],
    "roles": [["agents/scribe.md"], []],
    "reason": [SENTENCE],
    "schedule": [SimpleNamespace(task="Update it.", flow="deps")],
    "subject": [changed(SUBJECT, kind=kind, default_branch="main") for kind in ("issue", "pull")],
}
# Where one macro's argument differs from the others of its name.
OWN_ARGUMENTS = {
    ("failed", "reason"): [SENTENCE, ""],
    ("schedule_stalled", "link"): [URL, ""],
    ("unknown_flow", "meant"): ["approve", None],
    ("validation_title", "faults"): [0, 2],
}
# Each is answered in some state, and refused in others.
COMMANDS = (
    (events.Status, ""),
    (events.Approve, ""),
    (events.AddNote, "Mind the rounding."),
    (events.Resume, ""),
    (events.Retry, "nothing"),
    (events.Skip, ""),
)


def outside_a_run(language):
    for file in ("replies", "automation", "proposals", "remembering"):
        for name, macro in macros(f"{file}.md").items():
            values = [OWN_ARGUMENTS.get((name, each.name)) or ARGUMENTS[each.name] for each in macro.args]
            yield from (render(file, name, *args, language=language) for args in product(*values))


def comments(view, notices):
    for notice in notices:
        if notice.kind == "review":
            for review in forms_of_review(view, notice):
                yield from (review.body, *(each.body for each in review.comments))
        if notice.kind != "review-request":
            yield from view.comments(notice)


def on_github(run):
    view = View(run, LINKS, [])
    yield from (view.status_comment(), view.fitted_story(), *comments(view, run.notices))
    if run.is_embargoed:
        yield from (replace(view, advisory=URL).status_comment(), view.render("embargo", "title"))
        return
    for notice in (each for each in run.notices if each.round):
        # As the console shows it.
        yield view.render("rounds", "beside_question", notice.changes, URL, notice.unread, notice.round)
    if run.plan.changes_code:
        yield view.description()
    for check in (superseded(view), *(check_for(view, stage) for stage in run.plan.stages)):
        yield from (check.output.title, check.output.summary, check.output.text or "")


def replies(run):
    for kind, text in COMMANDS:
        after = decide(run, kind(at=run.now, key="new", actor="ann", where=run.thread, text=text)).run
        yield from comments(View(after, LINKS, []), after.notices[len(run.notices) :])


def without_a_server(run):
    """In a terminal, and in the Action's step."""
    yield from LogLines().since_last(run)
    if run.is_embargoed or run.external_jobs or run.ci_wait or (run.stop and run.stop.target):
        return
    say = Macros(run=run).render
    yield say("terminal", "started", True)
    if not run.round or run.round.kind != "hold":
        yield say("terminal", "finished")
    if run.round and run.round.kind != "hold":
        yield say("terminal", run.round.kind if run.round.kind in ("question", "human") else "gate")
    if run.stop and run.stop.until:
        yield say("terminal", "pausing")
    for notice in (each for each in run.notices if each.kind in SHOWN_NOTICES):
        yield say("terminal", notice.kind.replace("-", "_"), notice)
    if run.ending or run.needs_person:
        report = Report(run, [], URL, {"push": SENTENCE, "pull": SENTENCE}, diff="+x")
        yield from (report.headline(), report.summary())


def on_their_own(language):
    """What is said before a run begins, about several, or beside a review."""
    runs = [in_language(each.run, language) for each in (settled(flow="prove", kind="pull"), World())]
    say = Macros(run=runs[0]).render
    change = SimpleNamespace(commit="aaa", since="bbb", title="Fix it", is_merge=True, is_unfinished=True)
    yield from (say("terminal", "judging", change), say("terminal", "judging_next", 1, 2))
    yield from (say("terminal", "found_fewer", 1, 9, True), say("terminal", "takes_plan"))
    yield from (say("step", "no_review", SENTENCE), say("step", "where_keys_go"))
    yield say("step", "comment_permission")
    yield say("setup", "description", CANDIDATE.toolchain.chosen_by, ".github/flowkeeper.yml", 7)
    yield from (say("step", "not_resolved", SENTENCE), say("step", "no_memory"))
    for stage, has_passed in product(runs[1].plan.stages, (True, False)):
        yield render("rounds", "accepted", stage, has_passed, run=runs[1])
    yield say("terminal", "judged_all", [world.run.model_copy() for world in verdicts_on_a_change()])


def previews(language):
    stages = """
      - {id: a, agent: analyst, parallel: both, approvers: {count: 2}}
      - {id: b, agent: analyst, parallel: both, runsOn: external}
      - {id: c, agent: analyst, secondOpinion: a, approvers: {users: [ann]}}
      - {id: d, agent: analyst, secondOpinion: a, model: fast}
      - {id: e, actor: human, prompt: Sign it.}
      - {id: f, pre: [{run: make}], gate: ai}
      - {id: g, agent: planner, post: [subtasks]}
      - {id: h, agent: coder, subtasks: true}
    """
    plans = [Plan(spec(**custom_flow(stages))), *(Plan(spec(flow)) for flow in ("check", "task"))]
    plans[0] = Plan(plans[0].spec.model_copy(update={"warnings": [SENTENCE]}))
    costs = Range(1, 2, 3)
    estimates = [None, Estimate(1, costs, 9, ["old"]), Estimate(2, None, 9, []), Estimate(2, None, 0, [])]
    for plan, estimate in product(plans, estimates):
        rows = {
            stage.id: Row(stage, bool(purposes(plan, stage)), "builtin", stage.model or "", estimate=estimate)
            for stage in plan.stages
        }
        *_, last = rows.values()
        last.estimate, last.obstacle = None, SENTENCE
        yield render("preview", "dry_run", plan, rows, estimate and estimate.dollars, language=language)


def trials(language):
    say, change = Macros(language).render, CommittedChange("aaa", "bbb", "Fix it")
    results = [
        Result(solved=solved, proven=proven, reason="it ended")
        for solved, proven in product((None, True, False), (True, False))
    ]
    passage = Passage(source="issue", author="ann", text="Mend it.", trusted=False)
    tasks = [
        Task(change=change, proof="run", title="Fix it", passage=passage, results=results, **source)
        for source in ({"issue": URL}, {"issue_problem": "GitHub answered 500."})
    ]
    names = list("abcdef")
    trial = Trial(id="id", root="/", head="bbb", last=3, agents=[], names=names, budget=5, tasks=tasks)
    yield from (say("trial", macro, trial, True) for macro in ("started", "found", "unfinished"))
    yield from (say("trial", "unfinished", trial, False), say("trial", "report", trial))
    yield from (say("trial", "judged", change, False, "it ended"), say("trial", "trying", tasks[0], "a"))
    yield say("trial", "estimate", trial, [("a", 2, 1.5, 10), ("b", 2, None, 10)])
    yield from (say("trial", "question"), say("trial", "no_change"), say("trial", "tried", results[0]))
    yield say("trial", "still_failing", ["test_total"])


def in_language(run, language):
    config = changed(run.spec.config, language=language)
    return changed(run, spec=changed(run.spec, config=config))


def slips(text):
    prose = re.sub(r"(?ms)^(`{3,}).*?^\1", "", re.sub("&(lrm|rlm);", "", text))
    # The make-believe commits' short names end in a space.
    prose = prose.replace("commit .", "commit.")
    for slip, pattern in SLIPS.items():
        if found := re.search(pattern, text if slip == "a placeholder" else prose):
            yield f"{slip}: {found.string[max(found.start() - 30, 0) : found.end() + 10]!r}"


def kind_of(run):
    """What a command's reply depends on."""
    waits = [(each.kind, getattr(each, "approvers", None)) for each in run.waits]
    problem = run.stop and run.stop.problem
    return repr(
        (run.ending, waits, problem and problem.cause, run.budgets, run.is_embargoed, not run.current)
    )


def about_runs():
    answered = set()
    for world in (world for states in STATES for world in states()):
        for run in (in_language(world.run, language) for language in LANGUAGES):
            yield from (*on_github(run), *without_a_server(run))
            if (kind := (kind_of(run), run.spec.config.language)) not in answered:
                answered.add(kind)
                yield from replies(run)
    for world in with_each_fault():
        for view in (View(in_language(world.run, language), LINKS, []) for language in LANGUAGES):
            yield from (view.render("status", "now"), *view.comments(world.run.notices[-1]))


def test_every_sentence_is_rendered_and_none_has_a_slip(monkeypatch):
    said, sources = Said(monkeypatch), (outside_a_run, on_their_own, previews, trials)
    others = (text for source in sources for language in LANGUAGES for text in source(language))
    texts = dict.fromkeys([*others, *about_runs()])
    if path := os.environ.get("MESSAGES"):
        Path(path).write_text("\n\n".join(texts))

    never = said.never(path.name for path in TEMPLATES.iterdir() if path.stem not in FOR_AGENTS)
    refuse([*never, *(each for text in texts for each in slips(text))])


@pytest.mark.parametrize(
    "text",
    ["Tests: `run {TESTS}`", "Cancelled by None.", "Tests fail: .", "It ended..", "Pull request: #2 Go on."],
)
def test_a_slip_is_found(text):
    assert list(slips(text))


def test_a_macro_or_a_sentence_that_is_not_rendered_is_found(monkeypatch):
    said = Said(monkeypatch)
    render("replies", "no_task", "task", "local")

    never = "\n".join(said.never(["replies.md"]))

    assert "the macro help" in never and "to take the task from" in never
    assert "Give a flow and a task" not in never


@pytest.mark.parametrize("words", ["fatal, bad object", "fatal, bad object."])
def test_another_programs_words_end_before_ours_go_on(words):
    assert "bad object. The work is kept" in stopped(JobError(cause="git", message=words)).shown()


@pytest.mark.parametrize("states", WAITS, ids=lambda states: states.__name__)
def test_every_wait_says_where_to_read_and_what_to_type(states):
    links, waits = replace(LINKS, comment=lambda index: f"{URL}#comment-{index}"), 0
    for run in (world.run for world in states() if world.run.needs_person):
        asked = decide(run, events.Status(at=run.now, key="new", actor="ann", where=run.thread)).run
        view, waits = View(asked, links, []), waits + 1
        for text in (view.status_comment(), *view.comments(asked.notices[-1])):
            assert re.search("`(/flow (approve|resume|cancel)|flowkeeper mcp)`|goes on by itself", text)
            if run.is_embargoed:
                assert f"({URL})" in text
            else:
                linked = run.notices[int(re.search(r"#comment-(\d+)", text)[1])]
                assert linked.stop == run.stop and (linked.round and linked.round.number) == (
                    run.round and run.round.number
                )
    assert waits
