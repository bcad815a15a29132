"""Turns what an agent left behind into a change that the engine can take."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from flowkeeper.definitions.catalog import is_definition
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.definitions.syntax import yaml_events
from flowkeeper.engine.answers.parts import split_replies
from flowkeeper.engine.jobs import AgentWork
from flowkeeper.engine.protocol import Omission
from flowkeeper.engine.trees import Accepted
from flowkeeper.git import merging, policy
from flowkeeper.git.committing import commit_on
from flowkeeper.git.dropping import OMISSIONS
from flowkeeper.git.objects import Content
from flowkeeper.jobs.objects import JobObjects
from flowkeeper.runs.spec import catalog_at
from flowkeeper.text.secrets import redact

_GITHUB_YAML = re.compile(r"\.github/.*\.ya?ml")


@dataclass(frozen=True)
class Acceptor:
    """Each method gives fields of the agent's outcome."""

    objects: JobObjects
    work: AgentWork
    secrets: Sequence[str]

    def change(self, bundle: bytes) -> dict[str, object]:
        claim, repository, parent = self.objects.claim, self.objects.remote.repository, self.work.on
        run = claim.run
        scopes = [scope for scope in (run.stage.scope, run.scope_of(claim.job)) if scope]
        try:
            change = policy.accept(
                repository,
                bundle,
                parent,
                writes=run.writes_of(claim.job),
                toolchain=run.spec.toolchain,
                message=f"Stage {run.stage.id}, attempt {run.state.attempts}",
                base=run.trees.base,
                known_secrets=self.secrets,
                scopes=scopes,
                plan_file=run.spec.plan_file,
                doubts=run.doubts,
                is_tester=run.plan.adds_doubts(run.stage),
                propose_onto=(self.work.parent or parent) if run.lints_proposal(claim.job) else None,
            )
            self._check_definitions(change)
        except (policy.ChangeRefused, DefinitionError) as refused:
            return {"refusal": str(refused)}
        merged, conflicts = None, list[str]()
        if change.changed and run.plan.reproduces(run.stage) and parent != run.trees.work:
            trees = run.trees.model_copy(update={"tests": parent})
            merged, conflicts = merging.merge_tests(repository, trees, change.snapshot, run.spec.toolchain)
        self.objects.keep(change.snapshot, merged, change.proposed)
        self.objects.store("artifact", change.withheld_patch, ".patch")
        return {"change": change, "merged": merged, "conflicts": conflicts}

    def omissions(self, left_out: Mapping[str, Omission]) -> dict[str, object]:
        named = {redact(path, self.secrets): why for path, why in left_out.items()}
        return {
            "left_out": {path: OMISSIONS[why] for path, why in named.items() if why != "ignored"},
            "ignored": [path for path, why in named.items() if why == "ignored"],
        }

    def document(self, path: str, artifact: str) -> dict[str, object]:
        text = redact(split_replies(artifact)[0], self.secrets).strip() + "\n"
        file = {path: Content("100644", text.encode(errors="replace"))}
        saved = commit_on(self.objects.remote.repository, self.work.on.commit, file, "Keep the plan")
        self.objects.keep(saved)
        return {"change": Accepted(snapshot=saved, changed=[path] if saved != self.work.on else [])}

    def _check_definitions(self, change: Accepted) -> None:
        """What wouldn't load is not worth offering. No linter need be installed to see that."""
        repository = self.objects.remote.repository
        withheld = repository.changes(change.snapshot.tree, change.proposed.tree) if change.proposed else []
        paths = [each.path for each in withheld if each.new and is_definition(each.path)]
        if paths and change.proposed:
            catalog = catalog_at(repository, change.proposed.commit)
            for path in paths:
                catalog.check_own(path)
        written = {each.path: each.new for each in withheld if each.new and _GITHUB_YAML.fullmatch(each.path)}
        contents = repository.blobs(written.values())
        for path, entry in written.items():
            for _ in yaml_events(path, contents[entry].decode("utf-8-sig", "replace")):
                pass
