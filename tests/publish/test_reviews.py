"""What a review's findings become, and which of their suggestions can be committed."""

import pytest

from flowkeeper.engine.decide import start
from flowkeeper.publish.reviews import forms_of_review
from flowkeeper.publish.view import Links, View
from flowkeeper.publish.wording import MAX_BODY_BYTES
from tests.support.engine import World, snapshot, spec
from tests.support.publishing import publishing_scene

SECRET = "a-configured-secret"
FIX = "```suggestion\n    return sum(prices)\n```"


def reviewing(*answers, kind="pull"):
    world = World(flow="review", kind=kind)
    given = spec("review", kind=kind).model_copy(update={"since": snapshot("older")})
    world.run = start("run", given).run
    world.answers["audit"] = [{"artifact": answer} for answer in answers]
    world.settle()
    return world


def reviewed(answer, kind="pull"):
    run = reviewing(f"{answer}\n\nVERDICT: PASS", kind=kind).run
    view = View(run, Links("https://bot.example"), [SECRET])
    return view, run.notices[-1]


def forms(answer):
    return forms_of_review(*reviewed(answer))


def comment(more):
    [only] = forms(f"Sound.\n\n- **Optional** `shop.py:2-3`: Simpler.\n{more}")[0].comments
    return only


@pytest.mark.parametrize(
    ("written", "code"),
    [
        ("  ```suggestion\n      return 1\n  ```", "    return 1\n"),
        ("  ```suggestion\ndef one():\n    return 1\n  ```", "def one():\n    return 1\n"),
        ("  ```suggestion\n      return 1\n```", "    return 1\n"),
        ("  ```suggestion\r\n  \treturn 1\r\n  ```", "\treturn 1\n"),
        ("```suggestion\n@cache  # fixes #1 <b>\n```", "@cache  # fixes #1 <b>\n"),
        ("  ```suggestion\n  ```", ""),
    ],
)
def test_a_suggestion_keeps_its_exact_lines(written, code):
    posted = comment(written)

    assert posted.body.endswith(f"\n```suggestion\n{code}```")
    assert (posted.start_line, posted.line) == (2, 3)


@pytest.mark.parametrize(
    "written",
    [
        f"{FIX}\n  Or:\n{FIX}",
        f"```suggestion\nkey = '{SECRET}'\n```",
        "```suggestion\nurl = 'https://user:password@example.test'\n```",
        "```suggestion\n" + "a_long_line = 1\n" * 3000 + "```",
        "```suggestion\nallowed = '\u202eadmin'\n```",
        "```suggestion\n```python\nnested()\n```\n```",
        "  > ```suggestion\n  > quoted()\n  > ```",
    ],
    ids=["several", "secret", "password", "cut", "invisible", "ended-early", "quoted"],
)
def test_a_suggestion_that_would_commit_something_else_is_plain_code(written):
    body = comment(written).body

    assert "```suggestion" not in body and "```" in body and SECRET not in body


def test_off_its_lines_a_finding_keeps_its_place_and_code_but_suggests_nothing():
    answer = f"Sound.\n\n- **Important** `shop.py:2-3`: Simpler.\n{FIX}"
    on_lines, body_only = forms(answer)
    view, notice = reviewed(answer, kind="issue")

    assert "Simpler." not in on_lines.body and not body_only.comments
    assert forms_of_review(view, notice) == []
    for body in (body_only.body, *view.comments(notice)):
        assert "`shop.py:2-3`" in body and "```\n    return sum(prices)\n```" in body


def test_a_body_that_cannot_hold_every_finding_links_to_them_and_keeps_its_receipt():
    _, body_only = forms("\n".join(f"- **Optional** `shop.py:1`: {'word ' * 600}" for _ in range(50)))

    assert len(body_only.body.encode()) <= MAX_BODY_BYTES
    assert "(https://bot.example/audit." in body_only.body and "Cost:" in body_only.body


def test_the_verdict_is_that_of_the_answer_that_is_posted():
    world = reviewing(
        "- **Blocking** `shop.py:99`: Wrong.\n\nVERDICT: FAIL", "It was not there.\n\nVERDICT: PASS"
    )

    assert world.run.ending == "done" and "## Nothing blocks this" in world.shown()


def test_a_review_of_a_commit_that_has_left_the_pull_request_becomes_one_comment(tmp_path):
    world = reviewing("- **Optional** `shop.py:2`: Simpler.\n\nVERDICT: PASS", kind="fork")
    with publishing_scene(tmp_path) as scene:
        pull = scene.stage.open_pull()

        scene.publish(world)
        scene.publish(world)

        assert not pull.reviews and ["Simpler." in each for each in scene.comments] == [False, True]
