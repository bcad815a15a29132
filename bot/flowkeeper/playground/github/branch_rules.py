"""Classic branch protection and rulesets, and the pushes that they refuse."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from flowkeeper.playground.github.bare import Commit

REFUSES_CREATION = {"creation": "Cannot create ref due to creations being restricted."}
REFUSES_UPDATE = {
    "update": "Cannot update this protected ref.",
    "pull_request": "Changes must be made through a pull request.",
    "required_status_checks": "Required status checks are expected.",
}
UNSIGNED = "Commits must have verified signatures."

Rule = dict[str, Any]


@dataclass
class BranchRules:
    """Protection and rulesets are named by their pattern, such as `main` or `flow/*`."""

    refuses_pushes: dict[str, bool] = field(default_factory=dict)
    rulesets: dict[str, list[Rule]] = field(default_factory=dict)
    # The rulesets that have Apps on their bypass list.
    bypassed: set[str] = field(default_factory=set)
    # Classic protection that requires signatures.
    wants_signatures: set[str] = field(default_factory=set)
    signed_commits: set[str] = field(default_factory=set)

    def rules_for(self, branch: str, *, binding: bool = False) -> list[Rule]:
        """With `binding`, only those that an App can't bypass."""
        return [
            rule | {"ruleset_id": number}
            for number, (pattern, rules) in enumerate(self.rulesets.items(), 1)
            if fnmatchcase(branch, pattern) and not (binding and pattern in self.bypassed)
            for rule in rules
        ]

    def protects(self, branch: str) -> bool:
        return any(fnmatchcase(branch, pattern) for pattern in [*self.refuses_pushes, *self.rulesets])

    def push_refusal(self, branch: str, commits: Sequence[Commit], *, exists: bool) -> str | None:
        """For an App's push of commits that no branch has yet."""
        protection = f"error: GH006: Protected branch update failed for refs/heads/{branch}."
        if any(refuses and fnmatchcase(branch, pattern) for pattern, refuses in self.refuses_pushes.items()):
            return protection
        if any(fnmatchcase(branch, pattern) for pattern in self.wants_signatures) and self._unsigned(commits):
            return f"{protection} {UNSIGNED}"
        reason = next(self._violations(branch, commits, exists), None)
        return reason and f"error: GH013: Repository rule violations found for refs/heads/{branch}. {reason}"

    def merge_refusal(self, base: str, commits: Sequence[Commit]) -> str | None:
        return next(filter(None, (self._in_commits(rule, commits) for rule in self.rules_for(base))), None)

    def _violations(self, branch: str, commits: Sequence[Commit], exists: bool) -> Iterator[str]:
        reasons = REFUSES_UPDATE if exists else REFUSES_CREATION
        for rule in self.rules_for(branch, binding=True):
            if rule["type"] == "branch_name_pattern" and not exists and not _matches(rule, branch):
                yield "Branch name must match a given pattern."
            if rule["type"] == "required_linear_history" and any(len(each.parents) > 1 for each in commits):
                yield "This branch must not contain merge commits."
            if reason := reasons.get(rule["type"]) or self._in_commits(rule, commits):
                yield reason

    def _in_commits(self, rule: Rule, commits: Sequence[Commit]) -> str | None:
        if rule["type"] == "required_signatures":
            return UNSIGNED if self._unsigned(commits) else None
        texts = {
            "commit_message_pattern": (each.message for each in commits),
            "commit_author_email_pattern": (each.email for each in commits),
            "committer_email_pattern": (each.committer_email for each in commits),
        }
        is_met = all(_matches(rule, text) for text in texts.get(rule["type"], ()))
        return None if is_met else f"Commits must satisfy {rule['type']}."

    def _unsigned(self, commits: Sequence[Commit]) -> bool:
        return any(commit.sha not in self.signed_commits for commit in commits)


def _matches(rule: Rule, text: str) -> bool:
    asked = rule["parameters"]
    literal = re.escape(asked["pattern"])
    forms = {"starts_with": rf"\A{literal}", "ends_with": rf"{literal}\Z", "contains": literal}
    return bool(re.search(forms.get(asked["operator"], asked["pattern"]), text)) != bool(asked.get("negate"))
