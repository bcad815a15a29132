"""How a job's expected failures travel, and how much of a log they keep."""

from collections.abc import Callable
from typing import Literal

from flowkeeper.engine.protocol import JobError
from flowkeeper.git.program import GitError
from flowkeeper.message import Message
from flowkeeper.sandbox.errors import Cancelled, OutOfTime, SandboxError, SandboxWontStart
from flowkeeper.sandbox.output import Output
from flowkeeper.sandbox.remedies import remedy, this_system

LOG_BYTES = 8000


class JobFailed(Exception):
    def __init__(
        self,
        cause: Literal["toolchain", "setup", "agent", "git", "internal"],
        message: str,
        log: str = "",
        *,
        failed_key: Literal["setup"] | None = None,
        is_beyond_commands: bool = False,
        is_of_service_image: bool = False,
    ) -> None:
        self.problem = JobError(
            cause=cause,
            message=message,
            log=log,
            failed_key=failed_key,
            is_beyond_commands=is_beyond_commands,
            is_of_service_image=is_of_service_image,
        )
        super().__init__(self.problem.message)


EXPECTED = (JobFailed, Cancelled, OutOfTime, SandboxError, GitError, OSError)


def problem_of(error: Exception, activity: str, seconds: float) -> JobError:
    match error:
        case JobFailed():
            return error.problem
        case Cancelled():
            return JobError(cause="cancelled", message=Message("The job was cancelled."))
        case OutOfTime():
            message = Message(
                "The job reached its limit of {seconds:,.0f} seconds, at this step: {activity}",
                seconds,
                activity,
            )
            return JobError(cause="time", message=message)
        case SandboxWontStart():
            return JobError(cause="sandbox", message=f"{error}\n{remedy(this_system())}")
        case SandboxError():
            return JobError(cause="sandbox", message=str(error))
        case GitError():
            return JobError(cause="git", message=str(error))
    message = Message(
        "The workspace could not be used: {detail}. Check the data folder's free space and permissions.",
        error,
    )
    return JobError(cause="sandbox", message=message)


def new_log(reader: Callable[[bytes], None] | None = None) -> Output:
    """Mostly the tail, where tools put their verdict."""
    return Output(LOG_BYTES, head_share=0.2, reader=reader)
