"""The spending page and its API, through the service."""

import re
import time
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from flowkeeper.store import ledger, runs
from tests.support.conversation import PRICED_MODEL
from tests.support.signing_in import sign_in_page, signed_in

MARCH = datetime(2026, 3, 2, tzinfo=UTC).timestamp()


def book(repo, at, model="large", **figures):
    with repo.bench.database.writing() as connection:
        ledger.book(connection, ledger.LedgerEntry(at, repo.id, "bugfix", model, "builtin", figures))


def text_of(html, part):
    """From the element with that id to the end of its card."""
    found = re.search(rf'<(div|section)[^>]* id="{part}">(.*?)</\1>', html, re.DOTALL)[2]
    return " ".join(re.sub(r"<[^>]+>", " ", found).split())


def test_the_figures_are_those_of_the_runs(bench, repo):
    merged = repo.hand_over()
    first_status = repo.status
    repo.pull.merge(by="reviewer")
    repo.agents.forget_attempts()
    waiting = repo.start()
    with bench.database.reading() as connection:
        both = [runs.about(connection, repo.id, issue.number) for issue in (merged, waiting)]
    usage = both[0].usage + both[1].usage
    assert f"Cost: ${both[0].usage.cost:.2f}" in first_status
    assert f"Cost: ${both[1].usage.cost:.2f}" in repo.status

    with signed_in(bench) as client:
        asked = {"repository": f" {repo.full_name.upper()} "}
        report = client.get("/api/spending", params=asked).json()
        html = client.get("/spending", params=asked).text

    assert usage.cost > 0 and usage.calls == len(repo.agents.requests)
    totals = report["totals"]
    for rows, name in [
        ("repositories", repo.full_name),
        ("flows", "bugfix"),
        ("models", PRICED_MODEL),
        ("executors", "builtin"),
    ]:
        [row] = report[rows]
        assert row["name"] == name
        for figures in (row, totals):
            assert {key: figures[key] for key in usage.model_dump()} == pytest.approx(
                usage.model_dump() | {"unpriced": 0}, abs=1e-6
            )
    assert (totals["runs"], totals["proven"], totals["merged"]) == (2, 1, 1)
    times = [totals[f"{kind}_seconds"] for kind in ("agent", "check", "waited")]
    assert min(times) > 0 and sum(times) < time.time() - both[0].spec.started_at.timestamp() + 2
    assert report["projection"]["cost"] >= totals["cost"]
    assert text_of(html, "cost") == f"Spent so far ${usage.cost:.2f} Calls to models: {usage.calls}"
    assert "Runs started 2 Proven 1 Merged 1" in text_of(html, "outcomes")
    assert "Estimate" in text_of(html, "projection") and "If each day left" in text_of(html, "projection")


def test_a_viewer_learns_that_the_budget_is_spent_but_not_what_others_spent(bench, new_repo):
    mine = new_repo()
    owner = mine.full_name.partition("/")[0]
    hidden = bench.hub.create_repo(f"{owner}/hidden", {"README.md": "Ours."}, roles={"maintainer": "read"})
    bench.hub.install(bench.service.app, hidden)
    bench.settle()
    book(mine, time.time(), cost=2)
    asked = {"repository": mine.full_name}

    with signed_in(bench) as client:
        before = client.get("/api/spending", params=asked).json()
        with bench.database.writing() as connection:
            ledger.book(
                connection, ledger.LedgerEntry(time.time(), hidden.id, "covert", figures={"cost": 48.77})
            )
        after = client.get("/api/spending", params=asked).json()
        everything = client.get("/spending").text + client.get("/api/spending").text
        for path in ("/spending", "/api/spending"):
            assert client.get(path, params={"repository": hidden.full_name, "month": "x"}).status_code == 404

    assert (before["budgets"][0].pop("is_spent"), after["budgets"][0].pop("is_spent")) == (False, True)
    assert before == after and after["budgets"][0]["today"]["cost"] == 2
    assert f"budget for <bdi>{owner}</bdi> is spent" in everything
    assert not re.search(r"\$48\.77|\$50\.77|\"cost\":(48|50)\.77|covert|/hidden", everything)


def test_unknown_prices_other_months_and_bad_input(bench, repo):
    secret = bench.service.app.webhook_secret
    book(repo, MARCH, f"<script>alert(1)</script> {secret}", unpriced=1, input_tokens=900, calls=1)

    with signed_in(bench) as client:

        def get(month, path="/spending"):
            return client.get(path, params={"month": month, "repository": repo.full_name})

        html, report = get(" 2026-3 ").text, get("2026-03", "/api/spending")
        assert "Nothing was spent in <bdi>February 2026</bdi>" in get("2026-02").text
        assert 'rel="next"' not in get("").text and 'rel="prev"' not in get("2000-01").text
        for month in ("2026-13", "March", "0001-01", "9999-12", "2026-03-02"):
            refused = get(month, "/api/spending")
            assert refused.status_code == 422 and "YYYY-MM" in refused.json()["error"]

    assert text_of(html, "cost").startswith("Spent unknown") and "Tokens each day" in html
    assert "$0.00" not in text_of(html, "models") and "&lt;script&gt;" in text_of(html, "models")
    assert secret not in html + report.text
    assert (report.json()["projection"], report.json()["budgets"]) == (None, [])
    assert 'id="projection"' not in html


def test_the_chart_by_pointer_and_keyboard_and_on_a_phone_in_arabic(bench, repo, page):
    book(repo, MARCH, cost=31.25, input_tokens=2_400_000, cached_tokens=1_000_000)
    sign_in_page(bench, page)
    page.goto(f"/spending?month=2026-04&repository={repo.full_name}")
    page.get_by_label("Previous month").click()
    days, tips = page.locator(".plot li"), page.locator(".tip")

    expect(page.locator(".axis text")).to_have_text(["$0", "$20", "$40", "$60"])
    expect(page.locator(".legend")).to_contain_text("Daily budget, now $50.00")
    days.nth(1).hover()
    expect(tips.nth(1)).to_have_css("opacity", "1")
    expect(tips.nth(1)).to_contain_text("$31.25")
    page.get_by_role("link", name="Tokens", exact=True).click()
    expect(page.locator(".axis text").last).to_have_text("2.5M")

    page.context.add_cookies([{"name": "language", "value": "ar", "url": bench.service.url}])
    page.set_viewport_size({"width": 390, "height": 800})
    page.reload()
    days.first.press("ArrowLeft")
    expect(days.nth(1)).to_be_focused()
    expect(tips.nth(1)).to_have_css("opacity", "1")
    column, bar = days.nth(1).bounding_box(), page.locator(".plot rect").first.bounding_box()
    assert 390 / 2 < column["x"] < bar["x"] < column["x"] + column["width"]
    assert page.evaluate("document.documentElement.scrollWidth") == 390
