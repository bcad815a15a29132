"""Keeps a run's check runs in step with its stages."""

from dataclasses import dataclass

from flowkeeper.definitions.flow import Stage
from flowkeeper.github.models import CheckRun
from flowkeeper.github.repo import Repo
from flowkeeper.publish.checks import Check, check_for, check_name, commit_for_checks, superseded
from flowkeeper.publish.once import create_once, digest
from flowkeeper.publish.view import View
from flowkeeper.store.writes import Writes, Written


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
            record = Written(generation=record.generation + 1)
            self.writes.put(key, record)
        if record.id:
            self._edit(key, record.id, check)
            return
        created, fresh = self._create(key, head, stage, check)
        if fresh:
            self._record(key, created.id, check)
        else:
            self._edit(key, created.id, check)

    def _create(self, key: str, head: str, stage: Stage, check: Check) -> tuple[CheckRun, bool]:
        name, external_id = (
            check_name(stage),
            f"{self.view.run.id}:{stage.id}:{self.writes.get(key).generation}",
        )
        fields = {"name": name, "head_sha": head, "external_id": external_id}
        return create_once(
            self.repo,
            self.writes,
            key,
            lambda: self.repo.create_check_run(fields | check.model_dump(exclude_none=True)),
            lambda: next(
                (each for each in self.repo.check_runs(head, name) if each.external_id == external_id), None
            ),
        )

    def _edit(self, key: str, check_run: int, check: Check) -> None:
        already_sent = {"output": {"annotations"}} if self.writes.get(key).annotations else None
        self.repo.edit_check_run(check_run, check.model_dump(exclude_none=True, exclude=already_sent))
        self._record(key, check_run, check)

    def _record(self, key: str, check_run: int, check: Check) -> None:
        record = Written(
            id=check_run,
            digest=digest(check.model_dump_json()),
            generation=self.writes.get(key).generation,
            completed=check.status == "completed",
            unsettled=check.conclusion in (None, "action_required", "failure"),
            annotations=_annotations_digest(check),
        )
        self.writes.put(key, record)

    def close_old(self) -> None:
        """Nothing stays pending, or red, on a commit that the run has left behind."""
        run = self.view.run
        for key, record in list(self.writes.records.items()):
            kind, _, rest = key.partition(" ")
            head, _, stage_id = rest.partition(" ")
            if kind != "check" or head == commit_for_checks(run):
                continue
            if record.id and record.unsettled:
                self._edit(key, record.id, superseded(self.view))
            elif record.intent:
                check = superseded(self.view)
                self._edit(key, self._create(key, head, run.plan.stage(stage_id), check)[0].id, check)


def _annotations_digest(check: Check) -> str:
    return digest(repr(check.output.annotations)) if check.output.annotations else ""
