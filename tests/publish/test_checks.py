"""Which commit a run's check runs go on, and what they conclude."""

import pytest

from flowkeeper.publish.checks import check_for, commit_for_checks
from flowkeeper.publish.view import Links, View
from tests.support.engine import World


@pytest.mark.parametrize(
    ("flow", "kind", "commit"),
    [
        ("check", "issue", "commit of base"),
        ("check", "fork", "commit of base"),
        ("review", "fork", "commit of base"),
        ("design", "issue", None),
        ("bugfix", "fork", None),
        ("security", "pull", None),
    ],
)
def test_the_commit_that_gets_check_runs_before_any_push(flow, kind, commit):
    assert commit_for_checks(World(flow=flow, kind=kind).run) == commit


def test_check_is_not_green_in_a_project_with_nothing_to_run():
    run = World(flow="check", test=None).settle()

    conclusions = [check_for(View(run, Links(""), []), stage).conclusion for stage in run.plan.stages]

    assert (conclusions, run.status) == (["neutral", "failure"], "failed")


def test_details_lead_to_the_stage_on_the_runs_page_and_the_job_stays_in_reach():
    run, job = World().settle(), "https://github.example/actions/runs/7"
    run.stages["analyze"].url = job
    served, serverless = View(run, Links("", "https://bot.example/runs/run"), []), View(run, Links(""), [])
    check = check_for(served, run.stage)

    assert check.details_url == "https://bot.example/runs/run?stage=analyze" and job in check.output.summary
    assert "(https://bot.example/runs/run)" in served.status_comment()
    assert check_for(serverless, run.stage).details_url == job
    assert "console" not in serverless.status_comment()
