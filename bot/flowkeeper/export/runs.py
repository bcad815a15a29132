"""A whole run as a source: where it stands, its task, stages, artifacts, jobs and audit trail."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

from flowkeeper.definitions.flow import Stage
from flowkeeper.definitions.format import Language
from flowkeeper.engine.protocol import Usage
from flowkeeper.engine.run import Run
from flowkeeper.export import audit_trail, cells
from flowkeeper.export.artifacts import latest_artifacts
from flowkeeper.export.cells import Value, code, heading
from flowkeeper.export.document import Table
from flowkeeper.export.source import Part, Prose, Source
from flowkeeper.publish import status, wording
from flowkeeper.publish.filters import Worded
from flowkeeper.publish.i18n import phrases
from flowkeeper.publish.view import Links, View
from flowkeeper.store import audit, claims, runs


def run_source(
    connection: Connection, run: Run, secrets: Sequence[str], language: Language | None = None
) -> Source:
    """With no `language`, it is the repository's."""
    report = _RunReport(connection, run, secrets, language or run.spec.config.language)
    return Source(f"{run.spec.flow.name}-{run.id}", report.parts(), report.language, {"run": report.data()})


class _RunReport:
    def __init__(self, connection: Connection, run: Run, secrets: Sequence[str], language: Language) -> None:
        # A pull request is usually merged after its run has ended, which the run itself never learns.
        self._ending, self._is_merged = run.ending, runs.is_merged(connection, run.id)
        self._run = run.model_copy(update={"ending": "merged"}) if self._is_merged else run
        self.language, self._secrets = language, secrets
        self._phrases = phrases(language)
        self._title_of = Worded(self._phrases).title_of
        self._jobs = [(each, each.assignment) for each in claims.of_run(connection, run.id) if each.entry]
        self._audit = audit.of_run(connection, run.id)

    def parts(self) -> list[Part]:
        run, t = self._run, self._phrases.t
        toolchain = run.spec.toolchain
        commands = wording.render("status", "command_list", toolchain, language=self.language)
        task = (each.text.strip() for each in run.spec.task)
        artifacts: list[Part] = []
        for each in latest_artifacts(run):
            title = self._title_of(each.stage) + (f": {each.subtask}" if each.subtask else "")
            artifacts += [heading(3, title), Prose(each.text, under=3)]
        sections: dict[str, Sequence[Part]] = {
            t("Summary"): [self._facts(), Prose(self._story(), under=2)],
            t("Task"): [Prose(text, under=2) for text in task if text],
            t("Stages"): [self._stages()],
            t("Artifacts"): artifacts,
            t("Commands"): [Prose(commands)],
            t("Jobs"): [self._job_table()] if self._jobs else [],
            t("Audit trail"): [self._audit_table()] if self._audit else [],
        }
        parts: list[Part] = [heading(1, run.spec.subject.title or run.id)]
        for name, own in sections.items():
            parts += [heading(2, name), *own] if own else []
        return parts

    def data(self) -> dict[str, Any]:
        run, subject = self._run, self._run.spec.subject
        return {
            "id": run.id,
            "flow": run.spec.flow.name,
            "repository": subject.repository,
            "number": subject.number or None,
            "status": run.status,
            "ending": self._ending,
            "merged": self._is_merged,
            "starter": run.spec.starter,
            "started_at": run.spec.started_at.isoformat(),
            "branch": run.branch.name or None,
            "pull": run.branch.pull,
            "proven": run.proven if run.plan.proves else None,
            "confidential": run.is_embargoed,
            "usage": run.usage.model_dump(),
            "stages": [
                {
                    "id": stage.id,
                    "status": status.stage_status(run, stage),
                    "attempts": run.stages[stage.id].attempts,
                    "usage": self._usage(stage).model_dump(),
                    "artifact": run.stages[stage.id].artifact,
                }
                for stage in run.plan.stages
            ],
            "audit": [entry.model_dump(mode="json") for entry in self._audit],
        }

    def _story(self) -> str:
        """The story without its artifacts, which it would cut short, and without its unguessable links."""
        run = self._run
        config = run.spec.config.model_copy(update={"language": self.language})
        changed = {
            "spec": run.spec.model_copy(update={"config": config}),
            "stages": {name: each.model_copy(update={"artifact": ""}) for name, each in run.stages.items()},
        }
        return View(run.model_copy(update=changed), Links(""), self._secrets).whole_story()

    def _facts(self) -> Table:
        run, t = self._run, self._phrases.t
        subject = run.spec.subject
        facts: dict[str, Value] = {
            t("Run"): code(run.id),
            t("Repository"): subject.repository + (f"#{subject.number}" if subject.number else ""),
            t("Flow"): code(run.spec.flow.name),
            t("Started by"): run.spec.starter,
            t("Started (UTC)"): cells.moment(run.spec.started_at),
            t("Branch"): code(run.branch.name) if run.branch.name else None,
            t("Pull request"): f"#{run.branch.pull}" if run.branch.pull else None,
            t("Merged"): t("Yes") if self._is_merged else None,
            t("Proof"): (t("Proven") if run.proven else t("Not proven")) if run.plan.proves else None,
            t("Tokens"): self._tokens(run.usage),
            t("Cost"): cells.cost(run.usage, self._phrases),
            t("Confidential"): t("Its findings are not public yet.") if run.is_embargoed else None,
        }
        return cells.table([t("Item"), t("Value")], (fact for fact in facts.items() if fact[1] is not None))

    def _tokens(self, usage: Usage) -> Value:
        return cells.tokens(usage.tokens, usage, self._phrases)

    def _usage(self, stage: Stage) -> Usage:
        spent = self._run.spend.items()
        return sum((each.usage for job, each in spent if job.startswith(f"{stage.id}.")), Usage())

    def _stages(self) -> Table:
        run, t = self._run, self._phrases.t
        statuses = {
            "pending": t("Not started"),
            "running": t("Working"),
            "waiting": t("Waiting for a writer"),
            "done": t("Done"),
            "failed": t("Stopped"),
            "skipped": t("Not needed"),
            "cancelled": t("The run ended first"),
        }
        rows: list[list[Value]] = [
            [
                self._title_of(stage),
                statuses[status.stage_status(run, stage)],
                stage.agent,
                status.model_of(run, stage.id),
                run.stages[stage.id].attempts,
                cells.duration(
                    sum(assignment.seconds for _, assignment in self._jobs if assignment.stage == stage.id)
                ),
                self._tokens(self._usage(stage)),
                cells.cost(self._usage(stage), self._phrases),
            ]
            for stage in run.plan.stages
        ]
        header = [t("Stage"), t("Status"), t("Role"), t("Model"), t("Attempts"), t("Duration"), t("Tokens")]
        return cells.table([*header, t("Cost")], rows)

    def _job_table(self) -> Table:
        t = self._phrases.t
        kinds = {"agent": t("Agent"), "suite": t("Tests"), "command": t("Commands")}
        rows: list[list[Value]] = [
            [
                code(job.job),
                assignment.role or kinds.get(assignment.kind, assignment.kind),
                assignment.model,
                cells.moment(assignment.started_at),
                cells.duration(assignment.seconds),
                self._tokens(job.usage),
                cells.cost(job.usage, self._phrases),
            ]
            for job, assignment in self._jobs
        ]
        header = [t("Job"), t("Work"), t("Model"), t("Started (UTC)"), t("Duration"), t("Tokens"), t("Cost")]
        return cells.table(header, rows)

    def _audit_table(self) -> Table:
        t = self._phrases.t
        titles = {stage.id: self._title_of(stage) for stage in self._run.plan.stages}
        rows: list[list[Value]] = [
            [
                cells.moment(entry.at),
                entry.actor,
                audit_trail.action_of(entry, self._phrases),
                audit_trail.detail_of(entry, self._phrases),
                titles.get(entry.stage or ""),
                code(entry.tree[:12]),
            ]
            for entry in self._audit
        ]
        return cells.table(
            [t("Time (UTC)"), t("Person"), t("Action"), t("Detail"), t("Stage"), t("Tree")], rows
        )
