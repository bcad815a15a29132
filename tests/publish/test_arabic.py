"""What a repository with `language: ar` is shown."""

import html
import json
import re

import cmarkgfm
import pytest

from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.engine import events
from flowkeeper.engine.protocol import JobError
from flowkeeper.engine.run import Run
from flowkeeper.git.dropping import PROTECTED
from flowkeeper.intake.commands import parse
from flowkeeper.message import Message
from flowkeeper.publish.checks import check_for
from flowkeeper.publish.i18n import phrases
from flowkeeper.publish.view import Links, View
from flowkeeper.publish.wording import render
from flowkeeper.runs.refusals import reply_to
from flowkeeper.text.direction import right_to_left
from tests.engine.test_promises import world_of
from tests.support.engine import World, custom_flow

ARABIC = "language: ar"
# Names, and the make-believe agents' own words.
STAYS_LATIN = {
    *("Flowkeeper", "CI", "Closes", "maintainer", "run"),
    *("Done", "VERDICT", "PASS", "APPROVE", "BENCHMARK", "Script", "Output"),
}


def page(markdown):
    return cmarkgfm.github_flavored_markdown_to_html(markdown, cmarkgfm.Options.CMARK_OPT_UNSAFE)


def english_in(markdown):
    prose = re.sub(r"<code.*?</code>|<[^>]*>", " ", page(markdown), flags=re.S)
    return set(re.findall("[A-Za-z]{2,}", html.unescape(prose)))


def checks_of(world):
    return [check_for(View(world.run, Links(""), []), stage) for stage in world.run.plan.stages]


def as_released(stored):
    return Message(stored["code"], *stored["values"]) if stored.keys() == {"code", "values"} else stored


def stopped_by(problem):
    world = World(config=ARABIC)
    world.finish(world.run_until("agent"), problem)
    return world


@pytest.mark.parametrize("flow", [name for name in load_catalog({}).flow_names if name != "fix-ci"])
def test_every_flow_is_shown_in_arabic_and_prompted_in_english(flow):
    tools = {"lint": ["l"], "audit": ["a"], "scan": ["s"]}
    world = world_of(flow, gates="strict", plan="Do it.", tools=tools, config=ARABIC)
    while world.settle().round:
        stage = world.run.stage
        assert (stage.gate_question_ar or "هل هذا صحيح؟") in world.shown()
        world.send(events.Approve)
        for job in world.agents():
            assert not re.search("[\u0600-\u06ff]", world.prompt(job))

    view = View(world.run, Links(""), [])
    outputs = [f"{each.output.title}\n\n{each.output.summary}" for each in checks_of(world)]
    shown = "\n\n".join([world.shown(), view.description(), *outputs])
    ids = {word for stage in world.run.plan.stages for word in stage.id.split("-")}
    assert world.run.ending == "done"
    assert all(stage.title_ar in view.status_comment() for stage in world.run.plan.stages)
    assert english_in(shown) - STAYS_LATIN - ids <= {"commit", "head", "bug"}


def test_agents_are_told_to_write_arabic_only_when_it_is_asked_for():
    def told(world):
        return render("prompt", "instructions", world.run.spec.roles["critic"], run=world.run)

    assert "Modern Standard Arabic" in told(World(config=ARABIC))
    assert "Arabic" not in told(World())


def test_buttons_fit_githubs_limits():
    at_gate, unproven = World(config=ARABIC), World(config=ARABIC, gates="auto")
    unproven.answers = {"reproduce": [{"change": "vacuous"}] * 9}
    human = World(config=ARABIC, **custom_flow("- {id: sign, actor: human, prompt: Sign it.}"))
    worlds = [at_gate, unproven, human, stopped_by(JobError(cause="model", message="No."))]
    for world in worlds:
        world.settle()

    buttons = {
        (each.label, each.description)
        for world in worlds
        for check in checks_of(world)
        for each in check.actions
    }
    assert len(buttons) == 6
    for label, description in buttons:
        assert len(label) <= 20 and len(description) <= 40 and not english_in(f"{label} {description}")


def test_a_known_problem_is_translated_and_another_keeps_its_english_as_code():
    limit = Message("The stage reached its limit of {number:,} model calls.", 1500)
    known = stopped_by(JobError(cause="calls", message=limit))
    other = stopped_by(JobError(cause="model", message="Ask @admin about `{key}` at 100%s."))

    assert "من استدعاءات النموذج، وهو 1,500." in known.shown()
    assert "تعذر استخدام النموذج." in other.shown()
    assert "<code>Ask @admin about `{key}` at 100%s.</code>" in page(other.shown())


def test_a_stored_run_keeps_its_messages_and_one_of_the_release_shows_its_english():
    world = stopped_by(JobError(cause="git", message=Message("The run has ended.")))
    world.run.left_out["ci.yml"] = world.run.stage.id, PROTECTED
    world.run.missing = [Message("Unknown providers are ignored: {names}.", "`x`")]
    stored, arabic = world.run.model_dump_json(), world.shown()
    english = ["The run has ended.", PROTECTED, *world.run.missing]

    world.run = Run.model_validate_json(stored)
    assert world.shown() == arabic and not any(each in arabic for each in english)

    world.run = Run.model_validate_json(json.dumps(json.loads(stored, object_hook=as_released)))
    assert all(f"<code>{each}</code>" in page(world.shown()) for each in english)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("flowkeeper.yml", "gateMod: auto"),
        ("flowkeeper.yml", "hosts: [[a]]"),
        ("flowkeeper.yml", "concurrency: 0"),
        ("flowkeeper.yml", "remindAfter: soon"),
        ("flowkeeper.yml", "schedules: {a: {flow: check, cron: '61 * * * *'}}"),
        ("flowkeeper/flows/a.yml", "name: a\nstages: [{id: b, agent: '@x <b>'}]"),
        ("flowkeeper/flows/a.yml", "name: a\nstages: [{id: b, pre: proof}, {id: c, pre: ci}]"),
        ("flowkeeper/flows/a.yml", "name: a\n\tstages: ["),
        ("flowkeeper/agents/a.md", "Be brief."),
    ],
)
def test_a_mistake_in_a_file_is_told_in_arabic(file, text):
    path = f".github/{file}"
    with pytest.raises(DefinitionError) as raised:
        load_catalog({path: text.encode()}).check_own(path)

    arabic = render("replies", *reply_to(raised.value), language="ar")

    assert english_in(arabic) <= {"YAML"}
    for code in (path, *re.findall("`(.*?)`", raised.value.message)):
        assert f"<code>{html.escape(code)}</code>" in page(arabic)


def test_a_messages_value_stays_text_and_keeps_no_secret():
    value = "a`<b>*x*</b> @admin [y](z) my_secret_word"
    message = Message("The branch {branch} was deleted. Restore it to go on.", value)

    shown = page(render("replies", "no_model", message, language="ar", secrets=["my_secret_word"]))

    assert "&lt;b&gt;*x*&lt;/b&gt;" in shown and "[y](z)" in shown
    assert "@admin" not in shown and "secret_word" not in shown


@pytest.mark.parametrize("language", ["en", "ar"])
def test_a_value_stays_text(language):
    title = "{stage} %s <b>*x*</b> & [y](z)"
    flow = custom_flow(f"- {{id: one, title: '{title}', titleAr: '{title}', agent: analyst, prompt: Go.}}")
    world = World(config=f"language: {language}", **flow)
    world.run_until("agent")

    assert page(world.shown()).count(html.escape(title)) == 2


@pytest.mark.parametrize(
    "command",
    ["/flow revise", "/flow task --gate=auto", "/flow task --speed=fst", "/flow-cancel", "/flow @#!"],
)
def test_a_mistake_is_answered_in_arabic_with_its_commands_intact(command):
    english = parse(command).message
    arabic = render("replies", "mistake", english, language="ar")

    assert render("replies", "mistake", english) == english
    assert english_in(arabic) <= {"backticks"} and re.findall("`.*?`", english)[0] in arabic


def test_a_count_takes_its_plural_form():
    english = "Whole suite: {count} passed"
    said = [phrases("ar").ngettext(english, english, count) for count in (1, 2, 3, 11, 100, 103)]

    assert [each.partition(": ")[2] for each in said] == [
        "نجح اختبار واحد",
        "نجح اختباران",
        "نجحت 3 اختبارات",
        "نجح 11 اختبارًا",
        "نجح 100 اختبار",
        "نجحت 103 اختبارات",
    ]


@pytest.mark.parametrize(
    ("text", "directed"),
    [
        ("@maintainer **نعم**", "&rlm;&lrm;@maintainer&rlm; **نعم**"),
        ("اكتب `/flow skip`.", "اكتب &lrm;`/flow skip`&rlm;."),
        ("- `f()` نعم", "- &rlm;`f()`&lrm;&rlm; نعم"),
        ("عند 3fa9c12.", "عند &lrm;3fa9c12&lrm;&rlm;."),
        ("- [x] CI نعم", "- [x] &rlm;CI نعم"),
        ("\\*CI نعم", "&rlm;\\*CI نعم"),
        ("### CI نعم", "### &rlm;CI نعم"),
        ("|نعم|\n|-|\n\nنعم", '<div dir="rtl">\n\n|نعم|\n|-|\n\n</div>\n\n\nنعم'),
        ("<details><summary>نعم</summary>", '<details><summary dir="rtl">نعم</summary>'),
    ],
)
def test_arabic_reads_from_right_to_left(text, directed):
    assert right_to_left(text) == directed


@pytest.mark.parametrize("text", ["```\nx = `نعم` @a\n```", "English with `نعم` for @a.", "|a|\n|-|"])
def test_code_and_english_keep_their_direction(text):
    assert right_to_left(text) == text
