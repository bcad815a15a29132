"""`security` and `secfix`. A word is planted in all that a run finds, and sought in all that is public."""

import pytest

from flowkeeper.github.credentials import OPTIONAL_PERMISSIONS
from tests.support import shop
from tests.support.exposure import public_text

MARKER = "quicksilver"
# The configuration is public, so it must not spell the word.
SAYS_MARKER = "printf '%s%s\\n' quick silver"
FINDING = f"- **Blocking** `shop.py:2`: The first item is free: {MARKER}."
AUDIT = f"{SAYS_MARKER}; if grep -q 'parser 1' deps.lock; then echo CVE-2030-1234; exit 1; fi\n"


@pytest.fixture(autouse=True)
def app_with_advisories(bench, monkeypatch):
    monkeypatch.setattr(
        bench.service.app, "permissions", bench.service.app.permissions | OPTIONAL_PERMISSIONS
    )


def assert_nothing_leaked(repo):
    public = public_text(repo.target)
    assert MARKER not in public and "/artifacts/" not in public
    assert list(repo.branches) == ["main"] and not repo.check_runs and not repo.workflow_runs


def test_security_findings_reach_a_private_draft_and_nothing_that_is_public(new_repo):
    config = f'scan: [no-such-scanner, "{SAYS_MARKER}"]\nrunsOn: actions\n'
    repo = new_repo(config=config)
    issue = repo.open_issue("Review the checkout", by="maintainer")
    repo.agents.plan("threats", say=f"QUESTION: Is {MARKER} trusted?")
    repo.agents.plan("threats", say=f"Buyers reach {MARKER}.", write={f"{MARKER}.py": MARKER})
    repo.agents.plan("hunt", say=FINDING)
    repo.agents.plan("verify", say=FINDING.replace(":2`", ":200`"))
    repo.agents.plan("verify", say=f"One flaw holds.\n\n{FINDING}")

    issue.comment("/flow security")
    [advisory] = repo.advisories
    assert (
        advisory.path in repo.expect("Waiting for answers")
        and f"Is {MARKER} trusted?" in advisory.description
    )
    issue.comment("/flow note No.")
    repo.expect("**Ended.**")
    for command in ("status", "approve", "retry verify"):
        issue.comment(f"/flow {command}")
        repo.expect("**Ended.**")

    assert repo.advisories == [advisory] and advisory.is_readable_by("maintainer")
    assert FINDING in advisory.description and "`no-such-scanner`: not available" in advisory.description
    assert "`shop.py:200`" in repo.agents.prompts("verify")[1] and MARKER in repo.agents.prompts("hunt")[0]
    assert_nothing_leaked(repo)


def test_in_a_private_repository_the_security_report_is_a_comment(new_repo):
    repo = new_repo(config="scan: [no-such-scanner]\n", private=True)
    repo.agents.plan("verify", say=f"One flaw holds.\n\n{FINDING}")

    repo.open_issue("Review the checkout", by="maintainer").comment("/flow security")

    repo.expect(FINDING, "`no-such-scanner`: not available")
    assert not repo.advisories


def test_secfix_scans_again_and_pushes_nothing_until_a_writer_confirms(new_repo):
    repo = new_repo({"deps.lock": "parser 1\n", "audit": AUDIT}, "audit: [bash audit]\nscan: []\n")
    issue = repo.report_bug("We are open to CVE-2030-1234.")
    test = {f"tests/test_{MARKER}.py": shop.NEW_TEST.replace("test_total", f"test_{MARKER}")}
    repo.agents.plan("assess", say=f"The flaw is {MARKER}.")
    repo.agents.plan("reproduce", say=MARKER, write=test | {f".github/{MARKER}.yml": MARKER})
    repo.agents.plan("fix", say=MARKER)
    repo.agents.plan("fix", say=MARKER, write={"deps.lock": "parser 2\n"})
    repo.agents.plan("verify", say=f"{MARKER} is shut.\n\nVERDICT: PASS")
    repo.agents.plan("ship", say=f"# Refuse {MARKER}\n\nUpgrade now.")

    issue.comment("/flow secfix --gates=auto")
    repo.expect("Waiting for a writer to confirm")
    issue.comment("/flow approve", by="stranger")
    issue.comment("/flow status")
    repo.expect("Waiting for a writer to confirm")

    [advisory] = repo.advisories
    assert "still reported: `CVE-2030-1234`" in repo.agents.prompts("fix")[1]
    assert "+parser 2" in advisory.description and f"tests/test_{MARKER}.py" in advisory.description
    assert_nothing_leaked(repo)

    issue.comment("/flow approve")

    repo.expect("The fix is proven")
    assert (repo.pull.title, repo.pull.draft) == (f"Refuse {MARKER}", False)
    assert "No longer reported: `CVE-2030-1234`" in repo.pull.body and "making it public" in repo.pull.body
    assert repo.read(repo.pull.head, "deps.lock") == "parser 2\n" and MARKER in public_text(repo.target)
