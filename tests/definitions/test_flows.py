import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.definitions.flow import MAX_STAGES, Flow, RunStep, Stage

FILE = ".github/flowkeeper/flows/mine.yml"


def catalog(*stages, top=""):
    """`top` is on line 2, and the stages on the lines from 4."""
    lines = "".join(f"  - {{{stage}}}\n" for stage in stages)
    return load_catalog({FILE: f"name: mine\n{top}\nstages:\n{lines}".encode()})


def test_flowforges_spellings_load():
    written = {
        "name": "mine",
        "titleAr": "مهمة",
        "defaultGate": "terminal",
        "providers": ["devin", "builtin"],
        "sizes": {"tiny": {"skip": ["scan"]}},
        "stages": [
            {"id": "scan", "agent": None, "prompt": None, "pre": ["scripts/collect-context.mjs"], "post": []},
            {
                "id": "code",
                "agent": "coder",
                "model": "vendor-5",
                "effort": "max",
                "artifact": "",
                "parallel": "g",
            },
            {
                "id": "test",
                "agent": "tester",
                "pre": ["scripts/run-checks.mjs"],
                "onFail": "debug",
                "maxLoops": 4,
            },
            {"id": "debug", "agent": "debugger", "runOnlyWhenJumpedTo": True, "next": "test"},
            {"id": "ship", "agent": "shipper", "gate": "dashboard", "done": ["Short", {"run": "true"}]},
        ],
    }
    loaded = load_catalog({FILE.replace(".yml", ".json"): json.dumps(written, indent=2).encode()})
    flow = loaded.flow("mine")
    scan, code, test, _, ship = flow.stages

    assert (flow.default_gate, ship.gate, flow.providers) == ("review", "review", ["devin", "builtin"])
    assert (scan.pre, scan.prompt, test.pre, test.max_loops) == (["context"], "", ["checks"], 4)
    assert (code.model, code.artifact, ship.done) == ("vendor-5", None, ["Short", RunStep(run="true")])
    assert loaded.warnings("mine") == []
    assert Flow.model_validate_json(flow.model_dump_json()) == flow


def test_one_item_needs_no_list_and_what_runs_may_be_stated():
    flow = catalog("id: 1, pre: {run: make}, post: checks, done: no, actor: agent").flow("mine")
    assert flow.stages == [Stage(id="1", pre=[RunStep(run="make")], post=["checks"], done=["no"])]


def test_a_stage_says_where_and_by_whom_it_is_done():
    [stage] = catalog("id: a, agent: coder, pre: ci, runsOn: actions, executor: codex").flow("mine").stages
    assert (stage.pre, stage.runs_on, stage.executor) == (["ci"], "actions", "codex")


def test_a_stage_that_nothing_reaches_gets_a_warning():
    loaded = catalog("id: a, agent: coder", "id: b, agent: coder, runOnlyWhenJumpedTo: true")
    assert loaded.warnings("mine") == [
        f"{FILE}, line 5: `b` never runs, because no `onFail` or `next` names it."
    ]


@pytest.mark.parametrize(
    ("order", "warnings"),
    [
        ("reproduce fix verify ship", []),
        ("reproduce fix ship verify", []),
        ("reproduce ship fix verify", ["line 5: `ship` describes the change before `fix` has made it."]),
        ("reproduce verify fix ship", ["line 5: `verify` checks the change before `fix` has made it."]),
        ("reproduce ship verify fix", ["line 5: `ship` describes", "line 6: `verify` checks"]),
    ],
)
def test_a_stage_that_comes_before_the_change_that_it_is_about_gets_a_warning(order, warnings):
    found = catalog(*(f"uses: bugfix/{stage}" for stage in order.split())).warnings("mine")
    assert len(found) == len(warnings)
    assert all(wanted in each for wanted, each in zip(warnings, found, strict=True))


def test_the_order_that_counts_is_the_one_that_a_run_takes():
    mend = "id: mend, agent: coder, runOnlyWhenJumpedTo: true"
    after_failure = catalog("id: a, agent: coder, onFail: mend", "uses: task/ship", mend)
    after_success = catalog("id: a, agent: coder", "uses: task/ship, next: mend", mend)

    assert after_failure.warnings("mine") == []
    assert "before `mend` has made it" in after_success.warnings("mine")[0]


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        ("agent: coder", "`id` is missing"),
        ("id: First, agent: coder", "also called `First`"),
        ("id: ../b, agent: coder", "can't be a stage's id"),
        ("id: b, agent: codr", "Did you mean `coder`?"),
        ("id: b, agent: null", "nothing to do"),
        ("id: b, agent: coder, onfail: first", "Did you mean `onFail`?"),
        ("id: b, agent: coder, onFail: frist", "Did you mean `first`?"),
        ("id: b, agent: coder, next: z", "Use one of `first`, `b`"),
        ("id: b, agent: coder, next: first", "never end: b → first → b"),
        ("id: b, agent: coder, artifact: ../a.md", "no folder"),
        ("id: b, agent: coder, maxLoops: 6", "less than or equal to 5"),
        ("id: b, agent: coder, gate: human", "Use one of `auto`, `ai`, `review`, `default`"),
        ("id: b, agent: coder, prompt: {TASK}", "Put it in quotes"),
        ("id: b, agent: coder, done: [Verdict: given]", "a colon in quotes"),
        ("id: b, pre: [check]", "Did you mean `checks`?"),
        ("id: b, pre: [{rn: make}]", "Did you mean `run`?"),
        ("id: b, pre: [proof]", "earlier stage with `writes: tests`"),
        ("id: b, agent: coder, post: [fails-before]", "`post` of a stage with `writes: tests`"),
        ("id: b, agent: coder, writes: tests, pre: [fails-before]", "`post` of a stage"),
        ("id: b, pre: [checks], skippable: true", "Remove `skippable`"),
        ("id: b, agent: tester, skippable: true", "Remove `skippable`"),
        ("id: b, agent: coder, runsOn: laptop", "`host`, `actions`, `external`"),
        ("id: b, pre: [checks], runsOn: external", "takes an `agent`'s place"),
        ("id: b, agent: critic, runsOn: external", "never the critic's"),
        ("id: b, agent: coder, post: ci", "`pre` of a stage whose agent writes"),
        ("id: b, agent: analyst, pre: ci", "`pre` of a stage whose agent writes"),
        ("id: b, writes: all, pre: ci", "`pre` of a stage whose agent writes"),
        ("id: b, actor: human, agent: coder", "Remove its `agent`"),
        ("id: b, agent: coder, approvers: {users: [maintainer], count: 2}", "fewer users are listed"),
        ("id: b, agent: coder, approvers: [not a login!]", "can't be a user"),
        ("id: b, agent: coder, post: can-fail", "`writes: tests`"),
        ("id: b, agent: tester, pre: pinned", "needs an earlier stage with `passes-before`"),
        ("id: b, pre: findings", "reads an agent's answer"),
        ("id: b, agent: coder, subtasks: true", "No earlier stage lists subtasks"),
        ("id: b, agent: planner, pre: subtasks", "`reads: approved-plan`"),
        ("id: b, agent: reviewer, publish: review", "Put `findings`"),
        ("id: b, agent: reviewer, secondOpinion: b", "names an earlier stage"),
        ("id: b, agent: coder, keep: plan", "`writes: none`"),
        ("id: b, agent: coder, continueOnFail: true, onFail: b", "Keep one of the two"),
        ("id: b, agent: coder, scope: ../elsewhere", "not a path in the repository"),
        ("uses: task", "Write FLOW/STAGE"),
        ("uses: task/shipp", "Did you mean `ship`?"),
        ("uses: tsak/ship", "Did you mean `task`?"),
    ],
)
def test_a_fault_in_a_stage(stage, message):
    with pytest.raises(DefinitionError) as caught:
        catalog("id: first, agent: coder", stage).flow("mine")

    assert str(caught.value).startswith(f"{FILE}, line 5: ")
    assert message in caught.value.message


@pytest.mark.parametrize(
    ("skip", "message"),
    [
        ("prove", "line 2: `prove` verifies the work"),
        ("tests", "line 5: `proof` needs an earlier stage"),
    ],
)
def test_a_size_cannot_skip_the_proof(skip, message):
    stages = ["id: tests, agent: coder, writes: tests", "id: prove, pre: proof"]
    with pytest.raises(DefinitionError, match=message):
        catalog(*stages, top=f"sizes: {{tiny: {{skip: {skip}}}}}").flow("mine")


def test_some_stage_must_run():
    with pytest.raises(DefinitionError, match="`stages` is empty"):
        catalog().flow("mine")
    with pytest.raises(DefinitionError, match="No stage can start"):
        catalog("id: a, agent: coder, runOnlyWhenJumpedTo: yes").flow("mine")
    with pytest.raises(DefinitionError, match="skips every stage"):
        catalog("id: a, agent: coder", top="sizes: {tiny: {skip: a}}").flow("mine")


def test_the_stage_limit():
    stages = [f"id: s{n}, agent: coder" for n in range(MAX_STAGES + 1)]
    assert len(catalog(*stages[1:]).flow("mine").stages) == MAX_STAGES
    with pytest.raises(DefinitionError, match="at most 50 stages"):
        catalog(*stages).flow("mine")


@pytest.mark.parametrize(
    ("stem", "name", "message"),
    [("a", "b", "Write `name: a`"), ("retry", "retry", "is a command"), ("Big", "big", "Rename the file")],
)
def test_a_flow_is_named_by_its_file(stem, name, message):
    files = {FILE.replace("mine", stem): f"name: {name}\nstages: [{{id: a, agent: coder}}]".encode()}
    with pytest.raises(DefinitionError, match=message):
        load_catalog(files).flow(stem.lower())


keys = st.sampled_from([field.alias for model in (Stage, Flow) for field in model.model_fields.values()])
values = st.recursive(
    st.sampled_from([None, True, 3, "", "a", "coder", "checks", "\ud800", "`\n"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["run", "skip", "\ud800"]), inner)
    ),
    max_leaves=3,
)


@settings(max_examples=500)
@given(keys, values, st.booleans())
def test_any_value_loads_or_gets_one_located_line(key, value, in_stage):
    written = {"name": "mine", "stages": [{"id": "a", "agent": "coder"}]}
    (written["stages"][0] if in_stage else written)[key] = value
    try:
        flow = load_catalog({FILE.replace(".yml", ".json"): json.dumps(written).encode()}).flow("mine")
    except DefinitionError as error:
        assert error.line == 1
        assert error.message.isprintable()
    else:
        assert Flow.model_validate_json(flow.model_dump_json()) == flow
