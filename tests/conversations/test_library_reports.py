"""The flows that answer a question and change nothing."""

PRICES = {"prices.csv": "tea,3\ncake,4\nbun,5\n"}
BY_AWK = "awk -F, '{ sum += $2 } END { print sum }' prices.csv"
BY_SHELL = "echo $(( $(cut -d, -f2 prices.csv | paste -sd+) ))"


def answer(script, output):
    return (
        f"They add up to {output}.\n\n## Script\n\n```bash\n{script}\n```\n\n## Output\n\n```\n{output}\n```"
    )


def assert_untouched(repo, head):
    assert repo.branches == {"main": head} and not repo.pulls and not repo.check_runs


def test_design_asks_about_its_record_on_the_issue_and_drops_what_its_agents_change(repo):
    head, issue = repo.branches["main"], repo.open_issue("Should prices be cents?", by="maintainer")
    repo.agents.plan("research", say="Prices are floats.", write={"shop.py": "changed"})
    repo.agents.plan(
        "decide", say="# Keep prices in cents", run="cat shop.py .workbench/artifacts/research.md"
    )

    issue.comment("/flow design")

    assert "# Keep prices in cents" in repo.expect("Is this the right decision?")
    [seen] = next(each.results for each in repo.agents.requests if each.stage == "decide" and each.turn)
    assert "def total" in seen.text and "Prices are floats." in seen.text
    issue.comment("/flow approve")
    repo.expect("**Done**")
    assert_untouched(repo, head)


def test_data_sends_back_a_script_that_needs_the_agents_own_changes(new_repo):
    repo = new_repo(PRICES)
    head, issue = repo.branches["main"], repo.open_issue("Add up the prices", by="maintainer")
    repo.agents.plan("script", say=answer(BY_AWK, 21), run="echo jam,9 >> prices.csv")
    repo.agents.plan("script", say=answer(BY_AWK, 12))

    issue.comment("/flow data")

    repo.expect("They add up to 12.", "printed the same output")
    assert "doesn't print what the answer says" in repo.agents.prompts("script")[1]
    assert_untouched(repo, head)


def test_analytics_holds_both_roles_to_their_scripts_and_goes_back_when_they_disagree(new_repo):
    repo = new_repo(PRICES)
    head, issue = repo.branches["main"], repo.open_issue("What do the prices add up to?", by="maintainer")
    repo.agents.plan("measure", say=answer(BY_AWK.replace("{ sum", "NR > 1 { sum"), 9))
    repo.agents.plan("measure", say=answer(BY_AWK, 12))
    repo.agents.plan("recheck", say="The file has no header, so tea was left out.\n\nVERDICT: FAIL")
    repo.agents.plan("recheck", say=answer(BY_SHELL, 13) + "\n\nVERDICT: PASS")
    repo.agents.plan("recheck", say=answer(BY_SHELL, 12) + "\n\nVERDICT: PASS")

    issue.comment("/flow analytics")

    assert "by another model" in repo.expect("They add up to 12.", "printed the same output")
    assert "tea was left out" in repo.agents.prompts("measure")[1]
    assert "doesn't print what the answer says" in repo.agents.prompts("recheck")[2]
    assert_untouched(repo, head)
