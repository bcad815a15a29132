"""The rules of a repository's rulesets, and what their patterns accept."""

from typing import Any

import re2
from pydantic import BaseModel

from flowkeeper.engine.spec import Pattern

# Under any of these, a new commit can't be pushed straight to the branch.
REFUSE_PUSHES = {
    "update", "pull_request", "required_status_checks", "required_deployments", "merge_queue", "workflows",
    "code_scanning",
}  # fmt: skip


class Rule(BaseModel):
    type: str
    ruleset_id: int = 0
    parameters: dict[str, Any] = {}

    @property
    def pattern(self) -> Pattern:
        return Pattern.model_validate(self.parameters)

    @property
    def wants_up_to_date(self) -> bool:
        """GitHub applies it only together with at least one required check."""
        asked = self.parameters
        return bool(asked.get("strict_required_status_checks_policy") and asked.get("required_status_checks"))


def accepts(pattern: Pattern, text: str) -> bool:
    wanted = pattern.pattern
    match pattern.operator:
        case "starts_with":
            found = text.startswith(wanted)
        case "ends_with":
            found = text.endswith(wanted)
        case "contains":
            found = wanted in text
        case "regex":
            # RE2 is GitHub's dialect, and no pattern can make it slow.
            found = re2.search(wanted, text) is not None
    return found != pattern.negate
