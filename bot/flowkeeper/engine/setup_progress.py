"""How far a run's search for the setup has come."""

from pydantic import BaseModel

from flowkeeper.engine.agent_setup import Candidate, SetupResult
from flowkeeper.engine.data import Data, Sentence
from flowkeeper.engine.proof.stored_report import StoredReport
from flowkeeper.engine.protocol import JobError


class Rejection(Data):
    commands: str
    why: Sentence
    log: str


class SetupProgress(BaseModel):
    # How the detected commands failed, and whether the run can go on with them all the same.
    problem: JobError
    is_optional: bool = False
    # The same on the trusted commit. The agent is shown only this, since another's output may be anyone's.
    trusted_problem: JobError | None = None
    rejections: list[Rejection] = []
    # As the agent last wrote them.
    commands: str = ""
    candidate: Candidate | None = None
    checks_passed: int = 0
    # The first check's.
    tests: StoredReport | None = None
    is_over: bool = False
    result: SetupResult | None = None

    @property
    def attempt(self) -> int:
        return len(self.rejections) + 1
