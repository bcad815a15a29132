"""Caps its own memory, offers the product too much of each input, and prints each answer on a line."""

import asyncio
import re
import resource
import sys
from pathlib import Path

from flowkeeper.definitions.document import read_document
from flowkeeper.engine.protocol import AgentConfig, AgentSpec, Guidance
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.executors.run import run_agent
from flowkeeper.git.repository import Repository
from flowkeeper.intake.commands import parse
from flowkeeper.intake.webhook import Webhook
from flowkeeper.runs.earlier_runs import read_plan
from flowkeeper.runs.start import catalog_at
from tests.support.shell import shell_in

ROOM = 64 << 20
HUGE = 80 << 20


def all_at_once(_folder):
    """Shows that the cap holds."""
    return len(bytearray(HUGE))


def webhook_body(_folder):
    async def without_end():
        return {"type": "http.request", "body": bytes(1 << 16), "more_body": True}

    async def keep(message):
        sent.update(message)

    sent = {}
    asyncio.run(Webhook(None)({"type": "http", "headers": []}, without_end, keep))
    return f"{sent['status']} {sent['body'].decode()}"


def flow_file(folder):
    return catalog_at(Repository(folder / ".git"), "HEAD").flow("huge")


def aliases(_folder):
    levels = (f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(11))
    return read_document("flow.yml", f"a0: &a0 text\n{''.join(levels)}".encode())


def nesting(_folder):
    return read_document("flow.yml", b"a: " + b"[" * 100_000)


def comment(_folder):
    return parse("/flow bugfix\n" + "*a* " * 1_000_000)


def plan_file(folder):
    return read_plan(Repository(folder / ".git"), "HEAD", "plan.md")


def artifact_file(folder):
    return _agent(folder, f'truncate --size={HUGE} "$FLOW_ARTIFACT"')


def printed_artifact(folder):
    return _agent(folder, f"yes | head --bytes={HUGE}")


def _agent(folder, command):
    spec = AgentSpec(
        **dict.fromkeys(("origin", "commit", "base"), "HEAD"),
        **dict.fromkeys(("stage", "role", "instructions", "prompt", "artifact"), "fix"),
        **dict.fromkeys(("seconds", "attempt", "max_tokens", "max_calls", "max_cost"), 300),
        toolchain=Toolchain(),
        tools=[],
        writes="all",
        agent_config=AgentConfig(executor="command", command=command),
    )
    with shell_in(folder) as shell:
        return run_agent(spec, shell, lambda _progress: Guidance()).problem


OFFERS = {
    offer.__name__: offer
    for offer in (
        *(all_at_once, webhook_body, flow_file, aliases, nesting),
        *(comment, plan_file, artifact_file, printed_artifact),
    )
}

if __name__ == "__main__":
    used = int(re.search(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10
    # The programs that it starts inherit the cap.
    resource.setrlimit(resource.RLIMIT_DATA, (used + ROOM, used + ROOM))
    for offer in OFFERS.values():
        try:
            print(repr(offer(Path(sys.argv[1]))))
        except Exception as error:
            print(repr(error))
