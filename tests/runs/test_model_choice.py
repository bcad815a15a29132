"""From a repository's files and the operator's settings to what each stage is given."""

import pytest

from flowkeeper.engine.decide import start
from flowkeeper.engine.jobs import AgentWork
from flowkeeper.engine.spec import Subject
from flowkeeper.git.repository import Repository
from flowkeeper.jobs.spec import spec_for
from flowkeeper.runs import dry_run
from flowkeeper.runs.model_choice import check_model
from flowkeeper.runs.refusals import CannotStart
from flowkeeper.runs.start import RunRequest, catalog_at, make_spec
from flowkeeper.settings import Settings
from tests.support.checkout import Checkout

FLOW = """\
name: mine
{top}
stages:
  - {{id: own, agent: analyst, executor: {executor}}}
  - {{id: plain, agent: shipper}}
  - {{id: steps, pre: context}}
"""


@pytest.fixture
def run_spec_for(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    checkout = Checkout.create(tmp_path / "shop")

    def make(settings, executor="null", top="", files=None):
        flow = {".github/flowkeeper/flows/mine.yml": FLOW.format(top=top, executor=executor)}
        commit = checkout.commit(flow | (files or {}))
        repository = Repository(checkout.path / ".git")
        subject = Subject(kind="checkout", repository="shop", title="Totals")
        catalog = catalog_at(repository, commit)
        request = RunRequest("local", catalog, "mine", subject, "maintainer", commit, commit)
        return make_spec(settings, repository, request)

    return make


@pytest.mark.parametrize(
    ("operator", "config", "own", "plain"),
    [
        ({}, "", "`codex` | `openai:gpt-6.2-sol`", "`builtin` | `anthropic:claude-haiku-5-5`"),
        ({"executor": "claude"}, "", "`codex`", "`claude` | `anthropic:claude-haiku-5-5`"),
        ({"executor": "claude"}, "executor: opencode", "`codex`", "`opencode`"),
        ({"agent_command": "true"}, "executor: opencode", "`command`", "`command`"),
        ({"model": "anthropic:a, openai:b"}, "", "`codex` | `openai:b`", "`anthropic:a, then openai:b`"),
    ],
)
def test_a_dry_run_shows_the_nearest_choice(run_spec_for, operator, config, own, plain):
    settings = Settings(**operator)
    spec = run_spec_for(settings, "codex", files={".github/flowkeeper.yml": config})

    check_model(settings, spec)
    rows = [line for line in dry_run.preview(settings, spec).splitlines() if line.startswith("| ")]

    assert own in rows[1] and plain in rows[2]
    assert {row.count("|") for row in rows} == {7}


@pytest.mark.parametrize(
    ("executor", "top", "words"),
    [
        ("codx", "", "There is no executor"),
        ("codex", "providers: claude", "doesn't allow the executor"),
        ("gemini", "", "GEMINI_API_KEY"),
    ],
)
def test_a_stage_that_nobody_can_do_is_said_before_the_run(run_spec_for, executor, top, words):
    spec = run_spec_for(Settings(), executor, top)

    with pytest.raises(CannotStart) as refusal:
        check_model(Settings(), spec)

    assert words in str(refusal.value)
    assert words in dry_run.preview(Settings(), spec)


def test_a_job_carries_its_routes_and_its_roles_tools(run_spec_for):
    role = {".github/flowkeeper/agents/analyst.md": "---\nallowed-tools: mcp__docs, web-search\n---\nLook."}
    settings = Settings(
        models={"quality": "openai:a", "fast": "openai:b"}, mcp_servers={"docs": "c"}, web_search=True
    )
    run = start("run", run_spec_for(settings, files=role)).run

    def agent_config(purpose):
        run.add_job(AgentWork(purpose=purpose, on=run.trees.work))
        *_, job = run.jobs.values()
        return spec_for(settings, run, job, job.work).agent_config

    own, critics = agent_config("stage"), agent_config("criteria")
    assert (own.routes[0].model, own.routes[0].key, list(own.mcp), own.web_search) == (
        "openai:a",
        "dummy",
        ["docs"],
        True,
    )
    assert (critics.routes[0].model, critics.mcp, critics.web_search) == ("openai:b", {}, False)


def test_what_the_operator_lacks_is_a_warning(run_spec_for):
    role = {".github/flowkeeper/agents/analyst.md": "---\nallowed-tools: read, mcp__browser\n---\nLook."}
    spec = run_spec_for(Settings(), top="providers: [devin, codex]", files=role)

    check_model(Settings(), spec)
    providers, server = spec.warnings
    assert providers == "Unknown providers are ignored: `devin`."
    assert "analyst lists the MCP server browser" in server
