import pytest

from flowkeeper.engine.protocol import Usage
from flowkeeper.engine.run import Spend
from flowkeeper.runs.dry_run import dry_run, preview
from flowkeeper.runs.model_choice import check_model
from flowkeeper.settings import Settings
from flowkeeper.store import runs
from flowkeeper.store.database import Database
from tests.support.engine import World, custom_flow, spec

TWO_STAGES = custom_flow("  - {id: a, agent: analyst, gate: auto}\n  - {id: b, agent: analyst, gate: auto}")


@pytest.fixture(autouse=True)
def a_key(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-a-key")


@pytest.fixture
def database(tmp_path):
    return Database(f"sqlite:///{tmp_path}/db")


def remember(database, *spends, model="anthropic:one", repository="example/shop", **flow):
    """A finished run for each of `spends`, which gives its jobs' usage."""
    run = World(**(flow or TWO_STAGES), gates="auto").settle()
    subject = run.spec.subject.model_copy(update={"repository": repository})
    run.spec = run.spec.model_copy(update={"subject": subject})
    with database.writing() as connection:
        for spend in spends:
            run.id = f"{model} {repository} {spend}"
            run.spend = {key: Spend(model=model, usage=usage) for key, usage in spend.items()}
            runs.add(connection, run, run.id)


def estimated(database):
    return dry_run(Settings(model="anthropic:one"), spec(**TWO_STAGES), database)


def test_an_estimate_rests_on_this_repositorys_runs_of_the_flow_on_the_same_model(database):
    assert "There is no estimate, since this flow has not run" in estimated(database)
    remember(database, {"a.1.1": Usage(cost=50)}, repository="example/other")
    remember(database, {"a.1.1": Usage(cost=60)}, flow="task")
    remember(database, {"a.1.1": Usage(cost=7)}, model="anthropic:two")
    assert "$7.00, from 1 run (on `anthropic:two`) |" in estimated(database)
    assert "left out, so it may be more. Some figures are from other models" in estimated(database)

    remember(
        database,
        {"a.1.1": Usage(cost=1), "b.1.2": Usage(cost=0.5)},
        {"a.1.1": Usage(cost=1), "a.2.2": Usage(cost=1)},
        {"a.1.1": Usage(cost=6)},
        {"a.1.1": Usage(cost=0.1, unpriced=True)},
    )

    text = estimated(database)
    assert "| $2.00 ($1.00 to $6.00), from 3 runs |" in text and "| $0.50, from 1 run |" in text
    assert "**Estimate: $2.50 ($1.50 to $6.50).**" in text
    assert "left out" not in text and "other models" not in text


def test_an_unknown_price_is_not_shown_as_nothing(database):
    remember(database, {"a.1.1": Usage(input_tokens=900, unpriced=True)})

    text = estimated(database)

    assert (
        "price unknown (tokens: 900), from 1 run" in text and "price of the earlier runs is unknown" in text
    )
    assert "$0.00" not in text


def test_groups_second_opinions_approvers_and_people_are_shown():
    flow = custom_flow("""
  - {id: one, agent: analyst, parallel: look, gate: auto}
  - {id: two, agent: analyst, parallel: look, gate: auto}
  - {id: audit, agent: auditor, secondOpinion: one, approvers: {users: lead, teams: core, count: 2}}
  - {id: sign, actor: human, prompt: Sign it.}
""")
    alone = preview(Settings(model="anthropic:one"), spec(**flow))
    text = preview(Settings(model="anthropic:one", models={"second": "anthropic:two"}), spec(**flow))

    assert "| one (at the same time as two) | analyst | `builtin` | `anthropic:one` | auto |" in text
    assert (
        "(a second opinion on one) | `builtin` | `anthropic:two` | review (2 from `lead`, `core`) |" in text
    )
    assert "| sign | a person |  | no model |" in text
    assert "a second opinion on one, by the same model" in alone


def test_check_needs_no_model(monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")

    check_model(Settings(), spec("check"))
    text = preview(Settings(), spec("check"))

    assert text.count("| no model |") == 2 and "costs nothing" in text and "can't start" not in text
