"""Keeps a run's check runs in step with its stages."""

from dataclasses import dataclass

from flowkeeper.definitions.flow import Stage
from flowkeeper.github.repo import Repo
from flowkeeper.publish.checks import Check, check_for, check_name, commit_for_checks, superseded
from flowkeeper.publish.idempotent import create_once, digest, edit_surely
from flowkeeper.publish.view import View
from flowkeeper.store.writes import Writes, Written

# For annotations that may or may not be there. It matches no digest.
UNKNOWN = "unknown"


@dataclass(frozen=True)
class CheckWriter:
    repo: Repo
    writes: Writes
    view: View

    def write(self, head: str, stage: Stage) -> None:
        key, check = f"check {head} {stage.id}", check_for(self.view, stage)
        record = self.writes.get(key)
        if record.digest == digest(check.model_dump_json()):
            return
        # A completed check run can't be reopened, and annotations can only be added.
        reopens = record.completed and check.status != "completed"
        if record.id and (reopens or record.annotations not in ("", _annotations_digest(check))):
            if record.intent:
                # The edit that would have completed it may never have landed.
                self._edit(key, record.id, superseded(self.view))
            # The old one shows until its successor is made, which a kill may prevent.
            record = Written(generation=record.generation + 1, unsettled=self.writes.get(key).unsettled)
            self.writes.put(key, record)
        if record.id:
            self._edit(key, record.id, check)
        else:
            self._create(key, head, stage, check)
            self.write(head, stage)

    def _create(self, key: str, head: str, stage: Stage, check: Check) -> int:
        name = check_name(stage)
        external_id = f"{self.view.run.id}:{stage.id}:{self.writes.get(key).generation}"
        fields = {"name": name, "head_sha": head, "external_id": external_id}
        made, fresh = create_once(
            self.repo,
            self.writes,
            key,
            lambda: self.repo.create_check_run(fields | check.model_dump(exclude_none=True)),
            lambda: next(
                (each for each in self.repo.check_runs(head, name) if each.external_id == external_id), None
            ),
        )
        # One that was found shows whatever an earlier attempt wanted it to.
        found = Written(
            id=made.id,
            generation=self.writes.get(key).generation,
            completed=made.conclusion is not None,
            unsettled=True,
            annotations=UNKNOWN if made.conclusion and check.output.annotations else "",
        )
        self.writes.put(key, self._record(key, made.id, check) if fresh else found)
        return made.id

    def _edit(self, key: str, check_run: int, check: Check) -> None:
        record, done = self.writes.get(key), self._record(key, check_run, check)
        already_sent = {"output": {"annotations"}} if record.annotations else None
        fields = check.model_dump(exclude_none=True, exclude=already_sent)
        edit_surely(
            self.repo,
            self.writes,
            key,
            lambda: self.repo.edit_check_run(check_run, fields),
            done,
            completed=record.completed or done.completed,
            annotations=record.annotations or (done.annotations and UNKNOWN),
        )

    def _record(self, key: str, check_run: int, check: Check) -> Written:
        record = self.writes.get(key)
        return Written(
            id=check_run,
            digest=digest(check.model_dump_json()),
            generation=record.generation,
            completed=check.status == "completed",
            unsettled=check.conclusion in (None, "action_required", "failure"),
            annotations=record.annotations or _annotations_digest(check),
        )

    def close_old(self) -> None:
        """Nothing stays pending, or red, on a commit that the run has left behind."""
        run = self.view.run
        for key, record in list(self.writes.records.items()):
            kind, _, rest = key.partition(" ")
            head, _, stage_id = rest.partition(" ")
            if kind != "check" or head == commit_for_checks(run):
                continue
            if record.id and (record.unsettled or record.intent):
                self._edit(key, record.id, superseded(self.view))
            elif record.unsettled or record.intent:
                check = superseded(self.view)
                self._edit(key, self._create(key, head, run.plan.stage(stage_id), check), check)


def _annotations_digest(check: Check) -> str:
    return digest(repr(check.output.annotations)) if check.output.annotations else ""
