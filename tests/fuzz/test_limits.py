"""Input past each stated limit is refused by a process that has too little memory to hold or expand it."""

import subprocess
import sys

import pytest

from tests.fuzz.oversized import HUGE, OFFERS
from tests.support.checkout import Checkout


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    checkout = Checkout.create(tmp_path_factory.mktemp("limits") / "project")
    with (checkout.path / "plan.md").open("wb") as file:
        file.truncate(HUGE)
    (checkout.path / ".github/flowkeeper/flows").mkdir(parents=True)
    checkout.git("-c", "core.compression=1", "add", "plan.md")
    blob = checkout.git("rev-parse", ":plan.md")
    checkout.git("update-index", "--add", "--cacheinfo", f"100644,{blob},.github/flowkeeper/flows/huge.yml")
    checkout.git("commit", "--quiet", "--message=Add huge files")
    command = [sys.executable, "-m", "tests.fuzz.oversized", checkout.path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return dict(zip(OFFERS, done.stdout.splitlines(), strict=True))


@pytest.mark.parametrize(
    ("offer", "says"),
    [
        ("all_at_once", "MemoryError"),
        ("webhook_body", "413 A delivery is at most 25 MB."),
        ("flow_file", "The file is over 128 KiB."),
        ("aliases", "A file may have 100 aliases"),
        ("nesting", "nested more than 20 deep"),
        ("comment", "This comment is over 262,144 characters."),
        ("plan_file", "PlanTooLong"),
        ("artifact_file", "over the limit of 1,000,000 bytes"),
        ("printed_artifact", "over the limit of 1,000,000 bytes"),
    ],
)
def test_input_past_a_limit_is_refused_under_a_memory_cap(answers, offer, says):
    assert says in answers[offer]
