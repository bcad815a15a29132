"""The runner's end of the protocol, in an Actions job or beside an editor."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

import httpx
from pydantic import BaseModel

from flowkeeper.engine.protocol import Guidance, Progress
from flowkeeper.runner.messages import HeartbeatRequest

BEAT_SECONDS = 2
# Long enough for the server to restart.
RETRY_PAUSES = (1, 2, 4, 8, 15, 30, 30, 30)
GONE = 410


class Abandoned(Exception):
    """The server refused, or could not be reached. The message says which."""


class RunnerClient:
    """`http` has the server as its base."""

    def __init__(self, http: httpx.Client, token: str, pauses: Sequence[float] = RETRY_PAUSES) -> None:
        self._http, self.token, self._pauses = http, token, pauses

    def post(self, path: str, message: BaseModel | None = None, *, retries: bool = True) -> httpx.Response:
        """A success, or the news that the job is over."""
        content = message.model_dump_json() if message else ""
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        for pause in (*self._pauses, 0) if retries else (0,):
            try:
                answer = self._http.post(f"/runner/{path}", content=content, headers=headers)
            except httpx.HTTPError as error:
                failure = f"{self._http.base_url} could not be reached: {error}"
            else:
                if answer.is_success or answer.status_code == GONE:
                    return answer
                failure = f"The server answered {answer.status_code}: {answer.text[:500]}"
                if not answer.is_server_error:
                    break
            time.sleep(pause)
        raise Abandoned(failure)


class HeartbeatThread:
    """Sends heartbeats from a thread of its own, so that a slow network never holds up the job."""

    def __init__(self, client: RunnerClient, key: str, seconds: float = BEAT_SECONDS) -> None:
        self._client, self._key, self._seconds = client, key, seconds
        self._activity, self._guidance = "", Guidance()
        self._ended, self._merging = threading.Event(), threading.Lock()
        self._thread = threading.Thread(target=self._keep_beating, daemon=True)

    def __call__(self, progress: Progress, /) -> Guidance:
        self._activity = progress.activity or self._activity
        return self._guidance

    def __enter__(self) -> "HeartbeatThread":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()

    def beat(self, *, retries: bool) -> Guidance:
        """One heartbeat, now. Raises Abandoned."""
        progress = Progress(activity=self._activity[:200])
        beat = HeartbeatRequest(key=self._key, progress=progress, notes_held=len(self._guidance.notes))
        answer = self._client.post("heartbeat", beat, retries=retries)
        is_over = answer.status_code == GONE
        guidance = Guidance(cancel=True) if is_over else Guidance.model_validate_json(answer.content)
        with self._merging:
            self._guidance = guidance.after(self._guidance)
            return self._guidance

    def _keep_beating(self) -> None:
        while not self._guidance.cancel and not self._ended.wait(self._seconds):
            with suppress(Abandoned):
                self.beat(retries=False)
