import re

import cmarkgfm
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowkeeper.intake.commands import Mistake, Start, Steer, flow_of_label, parse
from flowkeeper.intake.near_misses import addressed, near_miss
from flowkeeper.intake.suggestions import builtin_flows, meant_by

FLOWS = [*builtin_flows(), "deploy"]
CODE = "```sh\n  tool --dry-run  \n\n/flow cancel\n```"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("/flow bugfix", Start("bugfix")),
        ("Thanks!\r\n\r\n   /Flow BugFix.\r\n", Start("bugfix")),
        ("\ufeff\u200f/FLOW:bugfix", Start("bugfix")),
        ("/flow\xa0bugfix\xa0--gates\xa0Auto", Start("bugfix", gates="auto")),
        ('/flow "Add a flag"', Start("task", "Add a flag")),
        ("/flow \u201cAdd --dry-run\u201d \u2014speed=fast", Start("task", "Add --dry-run", speed="fast")),
        ("/flow task 'don't --dry-run' \u2013dry-run", Start("task", "don't --dry-run", dry_run=True)),
        ('/flow task "one\ntwo" --dry-run', Start("task", "one\ntwo", dry_run=True)),
        (
            "/flow --gates=terminal task --size=Tiny do it",
            Start("task", "do it", gates="review", size="tiny"),
        ),
        ("/flow task a --base=Feat/機能+1 b", Start("task", "a b", base="Feat/機能+1")),
        ('/flow task --base="#12-fix"', Start("task", base="#12-fix")),
        (
            "/flow task fix `a --dry-run` <!-- --gates=auto -->",
            Start("task", "fix `a --dry-run` <!-- --gates=auto -->"),
        ),
        (
            "/flow task add --verbose \u2014 it's \u2014oddly\u2014 gone",
            Start("task", "add --verbose \u2014 it's \u2014oddly\u2014 gone"),
        ),
        ('/flow task "a" is not "b"', Start("task", '"a" is not "b"')),
        (f"/flow bugfix See:\n--gates=auto\n{CODE}", Start("bugfix", f"See:\n--gates=auto\n{CODE}")),
        ("/flow bugfix\n\n    indented()\n", Start("bugfix", "    indented()")),
        ("/flow", Steer("help")),
        ("/flow --help", Steer("help")),
        ("/flow approve.", Steer("approve")),
        ("/flow: Approve, with thanks", Steer("approve", "with thanks")),
        ("/flow-status", Steer("status")),
        ("/Flow-Resume", Steer("resume")),
        ("/flow retry fix", Steer("retry", "fix")),
        ("/flow revise\n- use --gates=auto\n- b", Steer("revise", "- use --gates=auto\n- b")),
        ("/flow note \u201cMind rounding\u201d", Steer("note", "Mind rounding")),
        ("/flow cancel\n/flow approve", Steer("cancel", "/flow approve")),
        (f"{CODE}\n> /flow skip\n\n<!-- c -->\n/flow status", Steer("status")),
        ("<details>log</details>\n/flow status", Steer("status")),
        ("é 機能 `a`\n/flow status", Steer("status")),
    ],
)
def test_commands(body, expected):
    assert parse(body) == expected


@pytest.mark.parametrize(
    "body",
    [
        None,
        "",
        "https://example.com/flow bugfix",
        "Try /flow bugfix",
        "/flowchart",
        "/flow-chart",
        "/flow/index.js",
        "/flow.js fails",
        "/retest",
        "> /flow approve",
        "> Reply with\n/flow approve",
        "`/flow approve`",
        "`a\n/flow approve\nb`",
        "```\n/flow approve",
        "- a\n\n  ~~~\n  /flow approve\n  ~~~",
        "    /flow approve",
        "\t/flow approve",
        "<!--\n/flow approve\n-->",
        "a <!--\n/flow approve\n-->",
        "<div><!--\n\n/flow approve",
        "<pre>\n/flow approve\n</pre>",
        "<blockquote>\n\n/flow approve\n\n</blockquote>",
        "![a\n/flow approve\n](a.png)",
        '[a]: b "\n/flow approve\n"',
        "Thanks\n\n________________________________\nFrom: bot\nSent: Monday\n\n/flow approve",
        "Thanks\n\n-----Original Message-----\n/flow approve",
    ],
)
def test_text_that_only_contains_a_command_is_ignored(body):
    assert parse(body) is None


@pytest.mark.parametrize(
    "trailer",
    [
        "On Mon, 4 Jan 2027 at 10:00, bot <bot@example.com>\nwrote:\n\n> /flow cancel",
        "-- \nThe maintainer",
        "Sent from my iPhone\n\n> On 4 Jan, bot wrote:",
        "From: bot\nSent: Monday\nSubject: Plan",
    ],
)
def test_an_email_adds_nothing_to_the_text(trailer):
    assert parse(f"/flow revise Mind rounding.\n\n{trailer}") == Steer("revise", "Mind rounding.")


def test_a_reply_below_the_quoted_email_counts():
    assert parse("On 4 Jan, bot wrote:\n> Plan\n\n/flow approve") == Steer("approve")


@pytest.mark.parametrize(
    ("body", "remedy"),
    [
        ("/flow bugfix --gate=auto", "Did you mean `--gates`?"),
        ("/flow bugfix fix it --dryrun", "Did you mean `--dry-run`?"),
        ("/flow bugfix -dry-run", "Did you mean `--dry-run`?"),
        ("/flow bugfix --force", "The options are `--gates`"),
        ("/flow bugfix --gates=atuo", "Did you mean `--gates=auto`?"),
        ("/flow bugfix --speed=9", "`fast`, `balanced`, `quality`"),
        ("/flow bugfix --gates", "needs a value"),
        ("/flow bugfix --base --dry-run", "needs a value"),
        ("/flow bugfix --dry-run=false", "takes no value"),
        ("/flow bugfix --gates=auto --gates=ai", "twice"),
        ("/flow bugfix --depth=2", "`short`, `standard`, `deep`"),
        ("/flow bugfix --rubric=a", "`--rubric` takes no value"),
        ("/flow --dry-run", "Name the flow"),
        ("/flow --dry-run approve", "takes no options"),
        ("/flow revise", "what to change"),
        ("/flow note \xa0", "needs some text"),
        ("/flow approve?", "Did you mean `/flow approve`?"),
        ("/flow bugfix?", "Did you mean `/flow bugfix`?"),
        ("/flow `stop`", "Did you mean `/flow cancel`?"),
        ("/flow-approve", "Did you mean `/flow approve`?"),
        ('/flow "never closed', "a task in quotes"),
    ],
)
def test_a_mistake_gets_its_remedy(body, remedy):
    assert remedy in parse(body).message


@pytest.mark.parametrize(
    ("meant", "typed"),
    [
        ("approve", "aprove, approved, app, lgtm, ok, please approve, looks good to me"),
        ("status", "stauts, stat, state"),
        ("cancel", "stop, abort, cancle, cancelled"),
        ("resume", "continue, resum"),
        ("retry", "rerun, restart, retyr"),
        ("revise", "revse the plan, reject, request changes"),
        ("note", "ntoe, notes, answer"),
        ("help", "hlep, start, list"),
        ("bugfix", "fix, fix the totals, bug fix, bug-fix, bugfx, run bugfix, start Bugfix."),
        ("fix-ci", "fix ci, fixci, fix_ci"),
        ("review", "reveiw"),
        ("deploy", "delpoy"),
        (None, "zzz, please hurry, what, the, chart"),
    ],
)
def test_an_unknown_word_gets_what_was_meant(meant, typed):
    commands = [parse(f"/flow {each}") for each in typed.split(", ")]

    assert {meant_by(each.flow, FLOWS, each.task) for each in commands} == {meant}


def test_a_repositorys_own_flow_comes_before_a_words_usual_meaning():
    assert meant_by("fix", ["bugfix", "fix"]) == "fix"


def hint(body):
    miss = near_miss(body, "acme-ci[bot]")
    return miss and miss.meant(FLOWS)


SLIPS = [
    "/flow-bugfix", "/flow_bugfix", "/flow/bugfix", "/flow.bugfix", "/flowbugfix", "/Flow\u2013Bugfix now",
    "/flow-fix", "/flow-bugfx --gates=auto", "/flowkeeper bugfix", "/flows bugfix", "/flwo bugfix",
    "/ flow bugfix", "//flow bugfix", "\\flow bugfix", "!flow bugfix", "./flow bugfix", "\uff0fflow bugfix",
    "@flowkeeper /flow bugfix", "@Flowkeeper[bot], /flow fix it", "@acme-ci /flow bugfix",
    "@flowkeeper bugfix", "@flowkeeper /bugfix", "@flowkeeper flow bugfix", "@flowkeeper /flow-bugfix",
]  # fmt: skip


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_before_the_word_gets_a_hint_only_in_the_authors_own_prose(slip):
    assert (parse(slip), hint(slip), hint(f"Thanks!\r\n\r\n{slip}\r\nBye.")) == (None, "bugfix", "bugfix")
    for frame in (
        "> {}",
        "`{}`",
        "```\n{}\n```",
        "    {}",
        "<!--\n{}\n-->",
        "Try {}",
        "From: a\nSent: b\n\n{}",
    ):
        assert hint(frame.format(slip)) is None, frame


@pytest.mark.parametrize(
    ("body", "meant"),
    [
        ("/flow-deploy", "deploy"),
        ("/flow-aprove", "approve"),
        ("/flowapprove", "approve"),
        ("/flowstatus", "status"),
        ("Flow approve", "approve"),
        ("@flowkeeper /flow", "help"),
        ("@flowkeeper approve please", "approve"),
        ("@flowkeeper Could you please  approve the plan? Thanks!", "approve"),
        ("@flowkeeper LGTM", "approve"),
        ("@flowkeeper approved.", "approve"),
        ("@flowkeeper stop the run, please", "cancel"),
        ("@flowkeeper please review this PR", "review"),
        ("@flowkeeper why?", None),
        ("@flowkeeper can you explain this?", None),
        ("@flowkeeper would you approve it as it is?", None),
        ("@flowkeeper /flow zzz", "help"),
        ("/flowchart", None),
        ("/flow-chart", None),
        ("/flow/index.js", None),
        ("/flow/tests/a.py fails", None),
        ("/flow.js fails", None),
        ("/flows are listed here", None),
        ("/flowers", None),
        ("/floor plan", None),
        ("/approve", None),
        ("Flow design is hard.", None),
        ("    flow check", None),
        ("@alice /flow approve", None),
        ("@flowkeeper-fan /flow approve", None),
        ("@flowkeeper thanks", None),
        ("@flowkeeper review this, and say why it fails?", None),
    ],
)
def test_only_what_was_meant_as_a_command_gets_a_hint(body, meant):
    assert (parse(body), hint(body)) == (None, meant)


def test_the_words_after_the_bots_name_are_found():
    assert addressed("> @acme-ci no\n\n@Acme-CI: why?\nIt fails.", "acme-ci[bot]") == "why?\nIt fails."


def test_labels():
    labels = ["flow:bugfix", "Flow: BugFix", "flow:", "flow", "workflow:task", "flow:a b"]
    assert [flow_of_label(label) for label in labels] == ["bugfix", "bugfix", None, None, None, None]


def texts(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=12).map("".join)


@settings(max_examples=500)
@given(
    texts("`", "```", "~~~", "\n", "\n\n", "    ", "> ", "- ", "a", "<!--", " -->", "|"),
    texts("\n", "`", " -->"),
)
def test_a_command_counts_where_github_shows_it_as_prose(before, after):
    body = f"{before}\n/flow approve\n{after}"
    html = cmarkgfm.github_flavored_markdown_to_html(body, cmarkgfm.Options.CMARK_OPT_UNSAFE)
    prose = re.sub(r"(?s)<!--.*?(-->|\Z)|<code.*?</code>", "", html)
    above, shown, _ = prose.partition("/flow approve")

    is_prose = bool(shown) and above.count("<blockq") == above.count("</blockq")

    if parse(body):
        assert is_prose
    else:
        # After a stray backtick GitHub can miss a code span that the author meant.
        assert not is_prose or "`" in above


@given(
    st.sampled_from(["bugfix", "task"]),
    texts("fix ", "a", "--dry-run ", "it's "),
    st.permutations(["--gates=auto", "--speed fast", "--base=main"]),
    st.sampled_from(["\u2013", "\u2014"]),
)
def test_a_phone_types_the_same_command(flow, task, flags, dash):
    options = " ".join(flags)
    clean = f'/flow {flow} "{task}" {options}\nMore.'
    typed = f"/Flow\xa0{flow.title()} \u201c{task}\u201d {options.replace('--', dash)}\r\nMore."

    assert parse(typed) == parse(clean)
    assert (parse(clean).gates, parse(clean).dry_run) == ("auto", False)


@settings(max_examples=500)
@given(
    texts(" ", "a", "--", "--gates=", '"', "'", "`", "\\", "\n", "@reporter", "<img>", "![a](b)", "\ud800")
)
def test_any_words_get_an_answer_in_which_they_stay_text(words):
    result = parse(f"/flow {words}")

    assert result is not None
    if isinstance(result, Mistake):
        html = cmarkgfm.github_flavored_markdown_to_html(result.message)
        assert re.fullmatch(r"<p>[^<@\n]*</p>\n", re.sub("<code>.*?</code>", "", html))


@pytest.mark.parametrize("unit", ["> # a\nb\n", "[", '" ', "='", "` ``", "<a ", " ", "a --x ", "/flow\n"])
def test_the_longest_hostile_comment_is_read(unit):
    assert parse("/flow task a " + unit * (65_000 // len(unit))).flow == "task"
    assert hint("/flow-task a " + unit * (65_000 // len(unit))) == "task"
