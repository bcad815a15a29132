"""Short flows, and a person's requests to the console's API."""

from flowkeeper.store import audit, runs

FLOWS = ".github/flowkeeper/flows"
THINK = "id: think, agent: analyst"


def flow(name, *stages, more=""):
    listed = "".join(f"  - {{{stage}}}\n" for stage in stages)
    return {f"{FLOWS}/{name}.yml": f"name: {name}\n{more}stages:\n{listed}"}


ASK = flow("ask", f"{THINK}, gate: review, gateQuestion: Agreed?")


def run_on(repo, number=1):
    with repo.bench.database.reading() as connection:
        return runs.about(connection, repo.id, number)


def trail(repo, run):
    with repo.bench.database.reading() as connection:
        return [(each.actor, each.action, each.detail) for each in audit.read(connection, run_id=run.id)]


class Caller:
    """Each request waits until the service has nothing left to do."""

    def __init__(self, repo, client):
        self.repo, self.client = repo, client

    def post(self, path, **body):
        answer = self.client.post(f"/api{path}", json=body)
        self.repo.bench.settle()
        if answer.status_code == 202:
            assert self.client.get(answer.headers["location"]).json()["state"] != "pending"
            return self.post(path, **body)
        return answer

    def start(self, flow, **body):
        return self.post(f"/repositories/{self.repo.full_name}/runs", flow=flow, **{"key": "one", **body})

    def send(self, run, command, **body):
        key = str(len(run_on(self.repo, run.spec.subject.number).seen))
        return self.post(f"/runs/{run.id}/commands", command=command, **{"key": key, **body})


def refusal(answer, status=409):
    assert answer.status_code == status, answer.text
    return answer.json()["error"]
