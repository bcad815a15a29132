"""Whether a suite beside the main one can run. One that can't is reported, and stops nothing."""

from hashlib import sha256

from flowkeeper.engine.toolchain import Suite
from flowkeeper.message import Message
from flowkeeper.sandbox.probe import locate
from flowkeeper.sandbox.shell import Shell

MAX_REASON_BYTES = 10_000
# In the home folder, which is kept with the rest of setup's result.
FOLDER = "~/.flowkeeper/not-set-up"


def missing_among(shell: Shell, programs: list[str]) -> str:
    """As a list for people."""
    found = locate(shell, programs) if programs else {}
    return ", ".join(f"`{name}`" for name in dict.fromkeys(programs) if name not in found)


def lacking_in_image(image: str, programs: str) -> str:
    return Message(
        "This project needs {programs}, which the image `{image}` doesn't have on its PATH. Use an image that"
        " has what is missing.",
        programs,
        image,
    )


def missing_programs(shell: Shell, suite: Suite) -> str:
    missing = missing_among(shell, suite.needs)
    if missing and shell.image:
        return lacking_in_image(shell.image.name, missing)
    return missing and (
        f"These tests need {missing}, which the sandbox doesn't have. Install what is missing, "
        "or add the folder that holds its bin/ to FLOWKEEPER_SANDBOX_PATHS."
    )


def record_setup(shell: Shell, suite: Suite, failure: str) -> None:
    """`failure` is empty when setup succeeded."""
    shell.run(f"mkdir -p {FOLDER} && cat > {_record(suite)}", stdin=failure.encode(errors="replace"))


def why_not_ready(shell: Shell, suite: Suite) -> str:
    if suite.test is None:
        return "There are too many projects to test. List them under `projects` in .github/flowkeeper.yml."
    if missing := missing_programs(shell, suite):
        return missing
    if not suite.setup:
        return ""
    return shell.run(f"cat {_record(suite)}", limit=MAX_REASON_BYTES, split_errors=True).output


def _record(suite: Suite) -> str:
    return f"{FOLDER}/{sha256(repr(suite.setup).encode()).hexdigest()[:16]}"
