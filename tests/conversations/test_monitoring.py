import json

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families


def get(bench, path):
    return httpx.get(bench.service.url + path, trust_env=False, timeout=60).raise_for_status().text


def totals(bench):
    page = get(bench, "/metrics")
    assert "shop" not in page
    samples = (each for family in text_string_to_metric_families(page) for each in family.samples)
    return {" ".join([each.name, *each.labels.values()]): each.value for each in samples}


@pytest.mark.each_database
def test_an_operator_can_follow_a_run_in_the_logs_and_the_metrics(bench, repo):
    before = totals(bench)

    repo.start()

    after = totals(bench)
    for name in (
        "runs waiting",
        "spend_dollars",
        "webhook_seconds_count 202",
        "delivery_seconds_count",
        "job_wait_seconds_count",
        "job_seconds_count agent",
        "github_request_seconds_count POST ok",
    ):
        assert after[f"flowkeeper_{name}"] > before.get(f"flowkeeper_{name}", 0), name
    assert (after["flowkeeper_queue_depth stages"], get(bench, "/readyz")) == (0, "ok")
    entries = list(map(json.loads, bench.service.log.read_text().splitlines()))
    [job] = [each for each in entries if each.get("kind") == "agent"]
    assert (job["queue"], job["stage"], f"flowkeeper {job['run']} " in repo.status) == (
        "stages",
        "analyze",
        True,
    )
    sent = {each.guid for each in bench.hub.webhooks.log}
    assert next(each for each in entries if each["event"] == "delivery")["delivery"] in sent
