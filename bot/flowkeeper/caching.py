"""A cached property for objects that are used side by side in threads."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property(functools.cached_property):
        """In Python 3.11 all instances share a lock, so one slow fetch would hold up every repository."""

        def __init__(self, func: Callable[..., Any]) -> None:
            super().__init__(func)
            self.lock = nullcontext()
