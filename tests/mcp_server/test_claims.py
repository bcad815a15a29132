"""Who may claim an external stage, and when a claim ends. The protocol is spoken by hand."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from flowkeeper.store import audit, dispatches, sessions
from tests.support.conversation import running_bench, until
from tests.support.signing_in import client, personal_token, signed_in

FLOW = "name: look\nstages: [{id: read, agent: analyst, runsOn: external, gate: review}]"


class Claimant:
    def __init__(self, bench, login):
        self.http = client(bench)
        self.personal = personal_token(bench, login)

    def send(self, method, path, token, body=None):
        return self.http.request(method, path, json=body, headers={"authorization": f"Bearer {token}"})

    def stages(self):
        return self.send("GET", "/api/external", self.personal).json()["stages"]

    def claim(self, stage):
        return self.send("POST", claim_path(stage), self.personal)

    def begin(self, stage):
        self.token = self.claim(stage).json()["token"]
        self.given = self.post("next").json()

    def post(self, path, **body):
        return self.send("POST", f"/runner/{path}", self.token, body)

    def report(self, **result):
        commit = self.given["spec"]["commit"]
        return self.post(
            "report", key=self.given["key"], commit=commit, result={"artifact": "Read.", **result}
        )


def claim_path(stage):
    return f"/api/runs/{stage['run_id']}/external/{stage['job']}/claim"


@pytest.fixture
def repo(new_repo):
    repo = new_repo({".github/flowkeeper/flows/look.yml": FLOW})
    repo.report_bug().comment("/flow look")
    repo.expect("is for your own agent")
    return repo


def offer(repo, claimant):
    return next(each for each in claimant.stages() if each["repository"] == repo.full_name)


def test_only_a_writer_of_the_repository_can_claim_and_only_with_a_token(bench, new_repo, repo):
    new_repo().target.roles["neighbour"] = "write"
    neighbour, reviewer = Claimant(bench, "neighbour"), Claimant(bench, "reviewer")
    stage = offer(repo, reviewer)

    assert neighbour.stages() == [] and neighbour.claim(stage).status_code == 404
    assert signed_in(bench).post(claim_path(stage)).status_code == 403
    assert reviewer.claim(stage | {"job": "read.9.9"}).status_code == 404

    reviewer.begin(stage)
    repo.target.roles["reviewer"] = "read"
    assert reviewer.report().status_code == 403
    assert reviewer.claim(stage).status_code in (403, 404)
    assert offer(repo, Claimant(bench, "maintainer"))["claimed_by"] is None


def test_heartbeats_do_not_keep_the_claim_of_someone_who_has_lost_write_access(bench, repo):
    claimant = Claimant(bench, "reviewer")
    stage = offer(repo, claimant)
    claimant.begin(stage)

    def beat_a_minute_later():
        with bench.database.writing() as connection:
            [dispatch] = dispatches.of_run(connection, stage["run_id"])
            dispatch.claimant.checked_at -= 60
            dispatches.save(connection, dispatch)
        return claimant.post("heartbeat", key=stage["job"], progress={}).status_code

    assert beat_a_minute_later() == 200
    repo.target.roles["reviewer"] = "read"
    assert beat_a_minute_later() == 410
    assert offer(repo, Claimant(bench, "maintainer"))["claimed_by"] is None


def test_a_silent_claim_lapses_and_its_late_report_counts_for_nothing(bench, repo):
    first, second = Claimant(bench, "reviewer"), Claimant(bench, "maintainer")
    stage = offer(repo, first)
    first.begin(stage)
    taken = second.claim(stage)
    assert (taken.status_code, taken.json()) == (409, {"error": "The agent of reviewer has this stage."})

    until(lambda: not offer(repo, second)["claimed_by"])
    second.begin(stage)
    assert first.report(artifact="Too late.").status_code == 410
    assert second.report(problem={"cause": "cost", "message": "Stop."}).status_code == 422
    usage = {"calls": 3, "cost": 9, "unpriced": True}
    assert second.report(usage=usage, model="grand").status_code == 200
    assert second.report().status_code == 410

    bench.settle()
    assert "Cost so far: $0.00" in repo.expect("Read.")
    with bench.database.reading() as connection:
        acts = [(each.actor, each.action) for each in audit.read(connection, run_id=stage["run_id"])]
    assert acts[1:] == [
        ("reviewer", "claimed"),
        (None, "released"),
        ("maintainer", "claimed"),
        ("maintainer", "submitted"),
    ]


def test_a_claim_reaches_no_model_and_ends_with_its_personal_token(bench, repo):
    claimant = Claimant(bench, "reviewer")
    stage = offer(repo, claimant)
    # More often than a runner of ours may be interrupted.
    for _ in range(6):
        claimant.begin(stage)
        assert claimant.post("release").status_code == 204
    claimant.begin(stage)

    agent_config = claimant.given["spec"]["equipment"]
    assert (agent_config["routes"], agent_config["mcp"], agent_config["command"]) == ([], {}, None)
    assert claimant.send("POST", "/gateway/v1/messages", claimant.token, {}).status_code == 401
    assert claimant.send("GET", "/api/runs", claimant.token).status_code == 401

    with bench.database.writing() as connection:
        found = sessions.find(connection, claimant.personal, "token")
        sessions.revoke(connection, found.person.id, [found.id])
    assert claimant.report().status_code == 410
    assert offer(repo, Claimant(bench, "maintainer"))["claimed_by"] is None


def test_of_two_claims_at_two_servers_one_wins_and_may_go_on_at_either(tmp_path):
    with running_bench(tmp_path, database="postgresql") as bench:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        other = bench.service.launch(
            "serve", FLOWKEEPER_PORT=str(port), FLOWKEEPER_DATA_DIR=str(tmp_path / "other")
        )
        try:
            repo = bench.repo({".github/flowkeeper/flows/look.yml": FLOW})
            repo.report_bug().comment("/flow look")
            rivals = [Claimant(bench, "reviewer"), Claimant(bench, "maintainer")]
            rivals[1].http.base_url = f"http://127.0.0.1:{port}"
            stage = until(lambda: stages_once_up(rivals[1]))[0]

            with ThreadPoolExecutor() as pool:
                answers = list(pool.map(lambda each: each.claim(stage), rivals))
            assert sorted(each.status_code for each in answers) == [200, 409]

            here, there = rivals
            here.token = there.token = next(each.json()["token"] for each in answers if each.is_success)
            there.given = here.post("next").json()
            assert there.post("history").content.startswith(b"# v2 git bundle")
            assert "The run took your work" in there.report().json()["text"]
            bench.settle()
            repo.expect("is for your own agent", "Read.")
        finally:
            other.kill()
            other.wait()


def stages_once_up(claimant):
    with suppress(httpx.ConnectError):
        return claimant.stages()
