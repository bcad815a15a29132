import json

from playwright.sync_api import expect

from tests.support.exports import SUFFIXES, csv_rows, text_of, workbook
from tests.support.signing_in import sign_in_page, signed_in

TOKEN = "ghp_" + "aB3dE6gH9" * 4
SCRIPT = "<script>alert(1)</script>"
ANALYSIS = f"""# The cause

The loop stops early. It logs {TOKEN}.

| Order | Lost | Note |
|---|---|---|
| 007 | $12.50 | =1+1 |

{SCRIPT}
"""


def test_a_run_its_artifact_and_the_month_are_downloaded(bench, new_repo, page):
    repo, other = new_repo(), new_repo()
    repo.agents.plan("analyze", say=ANALYSIS)
    repo.open_issue(f"Totals `{SCRIPT}`", "It is one price short.", by="maintainer").comment("/flow bugfix")
    repo.expect("is the plan right?")
    [(run_id, link_key)] = bench.query(f"SELECT id, link_key FROM runs WHERE repository_id = {repo.id}")
    sign_in_page(bench, page)

    def downloaded(link):
        with page.expect_download() as waiting:
            link.click()
        return waiting.value.suggested_filename, waiting.value.path().read_bytes()

    page.goto(f"/runs/{run_id}/export")
    expect(page.get_by_text(SCRIPT)).to_be_visible()
    name, content = downloaded(page.locator(".formats").get_by_role("link", name="PDF"))
    text = text_of(content, "pdf")
    assert name == f"bugfix-{run_id}.pdf"
    for part in (
        SCRIPT,
        "Waiting for approval",
        "one price short",
        "It logs [redacted]",
        "Audit trail",
    ):
        assert part in text

    page.locator("#export-1 summary").click()
    name, content = downloaded(page.locator("#export-1").get_by_role("link", name="Excel"))
    assert name == f"analysis-{run_id}.xlsx"
    assert list(workbook(content)["The cause"].values)[1] == ("007", 12.5, "=1+1")

    _, content = downloaded(page.locator(".formats").get_by_role("link", name="HTML"))
    saved = page.context.new_page()
    saved.set_content(content.decode())
    expect(saved.get_by_role("cell", name="=1+1")).to_be_visible()
    expect(saved.locator("script")).to_have_count(0)

    client = signed_in(bench)
    for suffix in SUFFIXES:
        answer = client.get(f"/api/runs/{run_id}/export", params={"to": suffix.upper()})
        assert answer.headers["content-disposition"].startswith(
            f'attachment; filename="bugfix-{run_id}.{suffix}"'
        )
        text = text_of(answer.content, suffix)
        assert "=1+1" in text and "analyst" in text and TOKEN not in text and link_key not in text
    cost = json.loads(answer.content)["run"]["usage"]["cost"]

    def month(repository):
        return csv_rows(
            client.get("/spending/export", params={"to": "csv", "repository": repository}).content
        )

    assert abs(float(month(repo.full_name)[1][2]) - cost) < 1e-6 < cost
    assert float(month(other.full_name)[1][2]) == 0
    assert "?month=2030-01&amp;to=pdf" in client.get("/spending/export?month=2030-1").text
    arabic = client.get(f"/runs/{run_id}/export?to=txt", headers={"accept-language": "ar"})
    assert "سجل التدقيق" in arabic.text

    for address, status, cause in [
        (f"/api/runs/{run_id}/export", 422, "pdf, docx"),
        (f"/api/runs/{run_id}/export?to=slides", 422, "pdf, docx"),
        (f"/api/runs/{run_id}/export?to=pdf&artifact=fix%07", 404, "no such artifact"),
        ("/api/spending/export?to=pdf&month=March", 422, "YYYY-MM"),
    ]:
        answer = client.get(address)
        assert answer.status_code == status and cause in answer.json()["error"]

    outsider = signed_in(bench, "triager")
    assert outsider.get(f"/api/runs/{run_id}/export?to=md").status_code == 404
    assert outsider.get("/api/spending/export?to=json").json()["report"]["repositories"] == []
