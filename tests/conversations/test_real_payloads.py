"""GitHub's published examples, sent to the real service."""

import hmac
import json
import uuid

import httpx
import pytest

from tests.support.downloads import webhook_examples


def deliver(bench, payloads):
    with httpx.Client(base_url=bench.service.url, trust_env=False) as client:
        for event, payload in payloads:
            body = json.dumps(payload).encode()
            signature = hmac.new(bench.service.app.webhook_secret.encode(), body, "sha256").hexdigest()
            headers = {
                "x-github-event": event,
                "x-github-delivery": str(uuid.uuid4()),
                "x-hub-signature-256": f"sha256={signature}",
            }
            yield (
                event,
                payload.get("action"),
                client.post("/webhook", content=body, headers=headers).status_code,
            )


@pytest.mark.each_database
def test_every_example_is_handled_without_an_error(repo, bench):
    answers = list(deliver(bench, webhook_examples()))
    bench.settle()

    assert len(answers) > 300
    assert {status for _, _, status in answers} == {200, 202}


def test_each_kind_that_we_act_on_is_understood_in_its_real_shape(repo, bench):
    """The examples are pointed at a repository of ours, and their text is made a command."""
    [installation] = [each for each in bench.hub.installations if repo.target in each.repos]
    repo.report_bug()
    repo.commit("topic", {"NOTES": ""})
    repo.open_pull("topic")

    def ours(payload):
        payload = payload | {"installation": {"id": installation.id}, "sender": {"login": "maintainer"}}
        payload["repository"] = payload["repository"] | {
            "id": repo.id,
            "full_name": repo.full_name,
            "default_branch": "main",
        }
        changes = {
            "comment": {"body": "/flow status"},
            "review": {"body": "/flow status"},
            "label": {"name": "flow:none"},
        }
        return payload | {key: payload[key] | change for key, change in changes.items() if key in payload}

    events = (
        "issues",
        "issue_comment",
        "pull_request",
        "check_run",
        "check_suite",
        "pull_request_review",
        "pull_request_review_comment",
    )
    answers = list(
        deliver(bench, [(event, ours(payload)) for event, payload in webhook_examples() if event in events])
    )
    bench.settle()

    assert {(event, action) for event, action, status in answers if status == 202} >= {
        ("issues", "labeled"),
        ("issues", "deleted"),
        ("issue_comment", "created"),
        ("pull_request", "labeled"),
        ("pull_request", "closed"),
        ("pull_request", "synchronize"),
        ("pull_request_review", "submitted"),
        ("pull_request_review", "dismissed"),
        ("pull_request_review_comment", "created"),
        ("check_run", "requested_action"),
        ("check_run", "rerequested"),
        ("check_suite", "rerequested"),
    }
    replies = [comment.body for comment in repo.unread()]
    assert replies and all(
        "No run has been started" in each or "no flow or command" in each for each in replies
    )
    repo.expect(*[""] * len(replies))
