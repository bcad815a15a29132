"""What the files that people write have in common."""

from typing import Literal

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

Tier = Literal["fast", "balanced", "quality"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
GateMode = Literal["auto", "ai", "review"]
Writes = Literal["none", "tests", "all"]


class Format(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, alias_generator=to_camel, serialize_by_alias=True)
