"""The stored runs and months, as `flowkeeper export` takes them."""

from datetime import datetime

from sqlalchemy import select

from flowkeeper.cli.exits import refuse
from flowkeeper.cli.records import Records
from flowkeeper.definitions.format import Language
from flowkeeper.definitions.names import quoted
from flowkeeper.export.artifacts import artifact_source, latest_artifacts
from flowkeeper.export.months import month_source
from flowkeeper.export.runs import run_source
from flowkeeper.export.source import Source
from flowkeeper.store import runs, spending
from flowkeeper.store.tables import ledger, repositories


class ExportedRecords(Records):
    def run(self, run_id: str, artifact: str | None, language: Language | None) -> Source:
        run = self._view(run_id.strip().lower()).run
        for database in self._databases:
            with database.reading() as connection:
                if not runs.get(connection, run.id):
                    continue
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
