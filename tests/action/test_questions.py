"""The step with `flow: ask`."""

from flowkeeper.playground.github.payloads.issues import comment_json, issue_json
from flowkeeper.playground.github.payloads.pulls import pull_summary_json, review_comment_json
from tests.support import shop
from tests.support.step import open_shop


def test_the_step_answers_a_writers_question_where_it_was_asked_and_skips_other_comments(tmp_path):
    with open_shop(tmp_path) as team:
        repo = team.create()
        pull = team.propose({"shop.py": shop.FIXED})
        team.agents.plan("answer", say="At `shop.py:2`.\n\nCOMMAND: /flow task Rename it.")

        def comment(text, by="maintainer"):
            said = {"issue": issue_json(pull), "comment": comment_json(pull.comment(text, by=by))}
            return team.step("issue_comment", {"action": "created", **said}, by=by, flow="ask")

        def inline(said):
            payload = {"pull_request": pull_summary_json(pull), "comment": review_comment_json(said)}
            return team.step("pull_request_review_comment", {"action": "created", **payload}, flow="ask")

        for ended in (comment("Nice."), comment("@flowkeeper Where?", by="stranger")):
            assert (ended.code, ended.outputs, team.agents.requests) == (0, {"status": "skipped"}, [])

        ended = comment("/flow ask Where?")

        answer = pull.comments[-1].body
        assert (ended.code, ended.outputs["status"], len(pull.comments)) == (0, "done", 4), ended.log
        assert f"{repo.html_url}/blob/{pull.head}/shop.py#L2" in answer and "@maintainer" in answer
        assert "flowkeeper run task 'Rename it.'" in answer and "shop.py#L2" in ended.summary

        [first] = pull.review("commented", inline=[("shop.py", 2, "@flowkeeper Why?")]).comments
        inline(first)
        inline(first.reply("And then?"))

        assert ["shop.py#L2" in each.body for each in first.replies] == [True, False, True]
