"""The log of API calls, and the faults planned for them."""

import re
import threading
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from flowkeeper.playground.github.limits import Limits


@dataclass(frozen=True)
class ApiCall:
    method: str
    path: str
    """Decoded, and without the Enterprise prefix."""
    route: str | None
    """The path's template; None where the playground has no such endpoint."""
    query: Mapping[str, str]
    headers: Mapping[str, str] = field(repr=False)
    body: Any
    status: int
    response: Any = field(repr=False)
    faulted: bool


@dataclass
class Fault:
    method: str
    path_regex: str
    status: int
    times: int
    after_applying: bool = False
    headers: Mapping[str, str] = field(default_factory=dict)
    message: str = "Server Error"


class Traffic:
    def __init__(self) -> None:
        self.calls: list[ApiCall] = []
        self.faults: list[Fault] = []
        self.outage = False
        # By installation id.
        self.limits: defaultdict[int, Limits] = defaultdict(Limits)
        self._lock = threading.Lock()

    def take_fault(self, method: str, path: str) -> Fault | None:
        if self.outage:
            return Fault(method, path, 503, times=1, message="Service Unavailable")
        with self._lock:
            for fault in self.faults:
                if fault.times > 0 and fault.method == method and re.search(fault.path_regex, path):
                    fault.times -= 1
                    return fault
        return None
