"""A month's report of spending as a source."""

from collections.abc import Sequence

from flowkeeper.definitions.format import Language
from flowkeeper.export import cells
from flowkeeper.export.cells import Value, heading
from flowkeeper.export.source import Part, Prose, Source
from flowkeeper.publish.i18n import Phrases, phrases
from flowkeeper.store.spending import AgentFigures, AgentRow, Figures, Report, Row


def month_source(report: Report, repository: str, language: Language) -> Source:
    """`repository` is the one that the report is narrowed to, if any."""
    words = phrases(language)
    t, totals = words.t, _figures(report.totals, words)
    breakdowns: list[tuple[str, str, Sequence[Row | AgentRow]]] = [
        (t("By day"), t("Day"), report.days),
        (t("By repository"), t("Repository"), report.repositories),
        (t("By flow"), t("Flow"), report.flows),
        (t("By model"), t("Model"), report.models),
        (t("By executor"), t("Executor"), report.executors),
    ]
    title = t("Spending in {month}", month=report.month) + (f": {repository}" if repository else "")
    notes = [t("Costs are in US dollars, and days are UTC's. Input tokens include the cached ones.")]
    if report.totals.unpriced:
        notes.append(t("Some jobs' prices are unknown, so a cost marked ≥ leaves them out."))
    if not report.days:
        notes = [t("Nothing ran in this month.")]
    parts: list[Part] = [heading(1, title), Prose(" ".join(notes)), heading(2, t("Totals"))]
    parts.append(cells.table([t("Month"), *totals], [[report.month, *totals.values()]]))
    flat: list[list[Value]] = [[t("Totals"), report.month, *totals.values(), report.totals.unpriced]]
    for name, kind, rows in (each for each in breakdowns if each[2]):
        lines: list[list[Value]] = []
        for row in rows:
            shown = _figures(row, words)
            lines.append([row.name, *shown.values()])
            flat.append([kind, row.name, *map(shown.get, totals), row.unpriced])
        parts += [heading(2, name), cells.table([kind, *shown], lines)]
    return Source(
        f"spending {report.month} {repository}",
        parts,
        language,
        {"report": report.model_dump()},
        cells.table([t("Breakdown"), t("Name"), *totals, t("Jobs with no price")], flat),
    )


def _figures(figures: AgentFigures, words: Phrases) -> dict[str, Value]:
    t = words.t
    shown: dict[str, Value] = {
        t("Cost"): cells.cost(figures.usage, words),
        t("Calls"): figures.calls,
        t("Input tokens"): cells.tokens(figures.input_tokens, figures.usage, words),
        t("Cached tokens"): cells.tokens(figures.cached_tokens, figures.usage, words),
        t("Output tokens"): cells.tokens(figures.output_tokens, figures.usage, words),
        t("Agents' time"): cells.duration(figures.agent_seconds),
    }
    if isinstance(figures, Figures):
        shown |= {
            t("Tests' time"): cells.duration(figures.check_seconds),
            t("Waiting for people"): cells.duration(figures.waited_seconds),
            t("Runs"): figures.runs,
            t("Proven"): figures.proven,
            t("Merged"): figures.merged,
        }
    return shown
