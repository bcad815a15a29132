"""Classic branch protection and rulesets, and the pushes that they refuse."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

REFUSES_CREATION = {
    "creation": "Cannot create ref due to creations being restricted.",
    "required_signatures": "Commits must have verified signatures.",
}
REFUSES_UPDATE = {
    "update": "Cannot update this protected ref.",
    "pull_request": "Changes must be made through a pull request.",
    "required_signatures": REFUSES_CREATION["required_signatures"],
}


@dataclass
class BranchRules:
    """Both are keyed by a pattern, such as `main` or `flow/*`."""

    refuses_pushes: dict[str, bool] = field(default_factory=dict)
    rulesets: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    def rules_for(self, branch: str) -> list[dict[str, Any]]:
        return [
            rule for pattern, rules in self.rulesets.items() if fnmatchcase(branch, pattern) for rule in rules
        ]

    def protects(self, branch: str) -> bool:
        return any(fnmatchcase(branch, pattern) for pattern in [*self.refuses_pushes, *self.rulesets])

    def push_refusal(self, branch: str, *, exists: bool) -> str | None:
        if any(refuses and fnmatchcase(branch, pattern) for pattern, refuses in self.refuses_pushes.items()):
            return f"error: GH006: Protected branch update failed for refs/heads/{branch}."
        reasons = REFUSES_UPDATE if exists else REFUSES_CREATION
        for rule in self.rules_for(branch):
            if reason := reasons.get(rule["type"]):
                return f"error: GH013: Repository rule violations found for refs/heads/{branch}. {reason}"
        return None
