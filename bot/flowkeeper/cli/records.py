"""Reads the runs that this machine has stored: the service's, and those of `flowkeeper run`."""

import json
from datetime import datetime

from sqlalchemy import select

from flowkeeper.cli.exits import refuse
from flowkeeper.cli.terminal import result
from flowkeeper.definitions.format import Language
from flowkeeper.definitions.names import quoted
from flowkeeper.engine.run import Run
from flowkeeper.executors.models import secret_values
from flowkeeper.export.artifacts import artifact_source, latest_artifacts
from flowkeeper.export.months import month_source
from flowkeeper.export.runs import run_source
from flowkeeper.export.source import Source
from flowkeeper.publish.view import Links, View
from flowkeeper.settings import SettingsError, load_settings
from flowkeeper.store import runs, spending
from flowkeeper.store.database import Database, UnusableDatabase
from flowkeeper.store.tables import ledger, repositories
from flowkeeper.text.secrets import redact
from flowkeeper.text.visible import inert

# Apart from the service's database, whose queues would take a local run's jobs.
LOCAL_DATABASE = "local.db"


class Records:
    def __init__(self) -> None:
        try:
            self._settings = settings = load_settings()
            local = settings.data_dir / LOCAL_DATABASE
            files = {settings.database: settings.database_file, f"sqlite:///{local}": local}
            # Opening a file that isn't there would create it.
            self._databases = [Database(url) for url, file in files.items() if not file or file.exists()]
        except (SettingsError, UnusableDatabase, OSError) as error:
            refuse(error)
        self._secrets = secret_values(settings)

    def listing(self, most: int, as_json: bool) -> str:
        found: list[Run] = []
        for database in self._databases:
            with database.reading() as connection:
                found += runs.latest(connection, most)
        found = sorted(found, key=lambda run: (not run.ending, run.spec.started_at), reverse=True)[:most]
        if as_json:
            return json.dumps([self._facts(run) for run in found], indent=2)
        if not found:
            return f"There are no runs in {self._settings.data_dir}."
        rows = [("RUN", "STARTED (UTC)", "FLOW", "STATUS", "ABOUT"), *map(self._row, found)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    def story(self, run_id: str, as_json: bool) -> str:
        """As Markdown source: a renderer would drop any HTML that a finding quotes."""
        database, run = self._find(run_id)
        with database.reading() as connection:
            url = f"{self._settings.base_url}/artifacts/{run_id}/{runs.link_key(connection, run_id)}"
        story = inert(View(run, Links(url), self._secrets).whole_story(), self._secrets)
        if not as_json:
            return "  ".join(self._row(run)) + f"\n\n{story}"
        artifacts = {name: redact(state.artifact, self._secrets) for name, state in run.stages.items()}
        return json.dumps(self._facts(run) | {"story": story, "artifacts": artifacts}, indent=2)

    def run(self, run_id: str, artifact: str | None, language: Language | None) -> Source:
        database, run = self._find(run_id.strip().lower())
        with database.reading() as connection:
            if artifact is None:
                return run_source(connection, run, self._secrets, language)
            if source := artifact_source(connection, run, artifact):
                return source
        stages = ", ".join(dict.fromkeys(each.stage.id for each in latest_artifacts(run)))
        return refuse(f"Run {run.id} has no artifact {quoted(artifact)}. It has: {stages or 'none yet'}.")

    def month(self, text: str, repository: str, language: Language | None) -> Source:
        """From the service's database or, where there is none, from the local runs'."""
        try:
            month = f"{datetime.strptime(text.strip().replace('/', '-'), '%Y-%m'):%Y-%m}"
        except ValueError:
            refuse(f"Give the month as YYYY-MM, such as 2030-01, not {quoted(text)}.")
        if not self._databases:
            refuse(f"There are no runs in {self._settings.data_dir}.")
        with self._databases[0].reading() as connection:
            # What was spent counts even where the App has been uninstalled since.
            spenders = connection.scalars(
                select(ledger.c.repository_id).where(ledger.c.month == month).distinct()
            )
            names = {each: f"#{each}" if each else "local" for each in spenders}
            names |= {row.id: row.name for row in connection.execute(select(repositories))}
            if wanted := repository.strip().lower():
                names = {key: name for key, name in names.items() if name.lower() == wanted}
                if not names:
                    refuse(f"The App is not installed on {quoted(repository)}. Give it as OWNER/NAME.")
            report = spending.report(connection, month, names)
        return month_source(report, next(iter(names.values())) if wanted else "", language or "en")

    def _facts(self, run: Run) -> dict[str, object]:
        subject = run.spec.subject
        return result(run, self._secrets) | {
            "flow": run.spec.flow.name,
            "started": run.spec.started_at.isoformat(),
            "repository": subject.repository,
            "number": subject.number or None,
            "title": redact(subject.title, self._secrets),
            "confidential": run.is_embargoed,
        }

    def _row(self, run: Run) -> tuple[str, ...]:
        spec, subject = run.spec, run.spec.subject
        where = f"{subject.repository}#{subject.number}" if subject.number else subject.repository
        about = " ".join(inert(f"{where}: {subject.title}", self._secrets).split())
        status = f"{run.status} at {run.current}" if run.current and not run.ending else run.status
        return run.id, f"{spec.started_at:%Y-%m-%d %H:%M}", spec.flow.name, status, about

    def _find(self, run_id: str) -> tuple[Database, Run]:
        for database in self._databases:
            with database.reading() as connection:
                if stored := runs.get(connection, run_id):
                    return database, stored.run
        return refuse(
            f"There is no run {quoted(run_id)} in {self._settings.data_dir}. `flowkeeper status` lists them."
        )
