"""Which comments are questions, and which deliveries get past the first filter."""

import json

import pytest

from flowkeeper.intake.commands import Start, parse
from flowkeeper.intake.deliveries import may_matter
from flowkeeper.intake.questions import expects_answer, mentioned_question


@pytest.mark.parametrize(
    ("body", "question"),
    [
        ("@flowkeeper Why?", "Why?"),
        ("It fails.\n\n@Acme-CI[bot], why?\nIt passed before.", "why?\nIt passed before."),
        ("@flowkeeper fixed?", "fixed?"),
        ("@flowkeeper thanks, but why?", "thanks, but why?"),
        ("@flowkeeper", ""),
        ("@flowkeeper Thanks! 🎉", None),
        ("Ask @flowkeeper why.", None),
        ("@flowkeeper-fan Why?", None),
        ("> @flowkeeper Why?\n\nI wonder too.", None),
        ("```\n@flowkeeper Why?\n```", None),
        ("<!--\n@flowkeeper Why?\n-->", None),
    ],
)
def test_a_mention_asks_only_at_the_start_of_a_line_of_the_authors_own(body, question):
    assert mentioned_question(body, "acme-ci[bot]") == question


def test_a_reply_expects_an_answer_unless_it_is_a_courtesy_or_for_someone_else():
    asking = [
        "Why?",
        "?",
        "No: the caller checks that.",
        "> It is slow.\n\nIs it?",
        "Done, but is it enough?",
    ]
    others = [
        "Thanks!",
        "Good catch, fixed in 1a2b3c4.",
        "Good point, will fix.",
        "👍",
        "+1",
        "> It is slow.\n\n@ann Is it?",
        "شكرا",
        None,
    ]

    assert list(filter(expects_answer, asking + others)) == asking


def test_a_question_may_be_about_an_option():
    asked = parse("/flow ask --speed=fast Why does --dry-run ignore --gates?")

    assert asked == Start("ask", "Why does --dry-run ignore --gates?", speed="fast")


def test_only_a_reply_in_a_review_thread_is_parsed_for_want_of_a_mention():
    def is_parsed(**comment):
        return may_matter(
            "pull_request_review_comment", json.dumps({"action": "created", "comment": comment}).encode()
        )

    assert is_parsed(body="Why?", in_reply_to_id=3)
    assert not is_parsed(body="Why?") and not is_parsed(body='"in_reply_to_id": 3', in_reply_to_id=None)
