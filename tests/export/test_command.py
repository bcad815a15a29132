import json
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from typer.testing import CliRunner

from flowkeeper.cli.main import app
from flowkeeper.engine import events
from flowkeeper.engine.decide import Decision
from flowkeeper.runs.apply import Runs
from flowkeeper.store import ledger, repositories, runs
from flowkeeper.store.database import Database
from tests.support.engine import World
from tests.support.exports import csv_rows, text_of, workbook

PLAN = "# Plan\n\n| Step | Hours |\n|---|---|\n| Fix | 2 |\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FLOWKEEPER_DATA_DIR", str(tmp_path / "data"))
    Path("plan.v2.md").write_text(PLAN)


def export(*words, **options):
    return CliRunner().invoke(app, ["export", *words], catch_exceptions=False, **options)


def test_the_file_goes_beside_its_source_and_replaces_only_what_is_named():
    assert export("plan.v2.md", "--to", " Excel").stdout == "Wrote plan.v2.xlsx\n"
    assert workbook(Path("plan.v2.xlsx").read_bytes())["Plan"]["B2"].value == 2

    Path("plan.v2.xlsx").write_text("mine")
    again = export("plan.v2.md", "--to", "xlsx")
    assert (again.exit_code, Path("plan.v2.xlsx").read_text()) == (2, "mine")
    assert "--out plan.v2.xlsx" in again.stderr
    assert export("plan.v2.md", "--out", "plan.v2.xlsx").stdout == "Replaced plan.v2.xlsx\n"

    Path("sent").mkdir()
    assert export("plan.v2.md", "--to", ".TXT", "--out", "sent").stdout == "Wrote sent/plan.v2.txt\n"


def test_it_reads_what_windows_saves_and_works_in_a_pipe():
    saved = PLAN.replace("\n", "\r\n").encode("utf-8-sig")

    assert csv_rows(export("-", "--to", "csv", input=saved).stdout_bytes) == [["Step", "Hours"], ["Fix", "2"]]
    assert export("plan.v2.md", "--to", "markdown", "--out", "-").stdout == PLAN


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("--to pdf", "Name one thing"),
        ("plan.v2.md --run abc --to pdf", "Name one thing"),
        ("plan.v2.md", "Give --to FORMAT"),
        ("plan.v2.md --to slides", "no format `slides`. Choose from: pdf, docx"),
        ("plan.v2.md --to md", "would overwrite plan.v2.md"),
        ("plan.v2.md --to txt --out link.txt", "would overwrite plan.v2.md"),
        ("plan.v2.md --to txt --out missing/plan.txt", "missing/plan.txt: No such file"),
        ("plan.v2.md --to txt --out missing/", "no folder missing/"),
        ("plan.v2.md --to txt --language fr", "en or ar"),
        ("plan.v2.md --to txt --artifact fix", "needs --run"),
        ("missing.md --to pdf", "missing.md: No such file"),
        (". --to pdf", "Is a directory"),
        ("empty.md --to pdf", "empty.md is empty"),
        ("wide.md --to pdf", "wide.md, line 1: this is not UTF-8"),
        ("/dev/zero --to pdf", "over 5 MB"),
        ("--run abc --to pdf", "no run `abc`"),
        ("--month March --to pdf", "as YYYY-MM"),
        ("--month 2030-01 --to pdf", "no runs in"),
    ],
)
def test_bad_input_is_refused_with_its_cause(command, cause):
    Path("empty.md").write_text("\n")
    Path("wide.md").write_text(PLAN, "utf-16")
    Path("link.txt").symlink_to("plan.v2.md")

    done = export(*command.split())

    assert (done.exit_code, done.stdout, Path("plan.v2.md").read_text()) == (2, "", PLAN)
    assert cause in done.stderr


def test_a_local_run_is_exported_with_its_artifacts_whole():
    analysis = f"# Cause\n\n{'A long finding. ' * 4000}\n\nThe last word, @someone.\n\n```\nleft open"
    world = World()
    world.answers["analyze"] = [{"artifact": analysis}]
    Path("data").mkdir()
    Runs(Database("sqlite:///data/local.db")).add(Decision(world.settle(), []), "trigger")

    assert export("--run", "RUN", "--to", "md").stdout == "Wrote bugfix-run.md\n"
    whole = Path("bugfix-run.md").read_text()
    assert Path("bugfix-run.md").stat().st_mode & 0o077 == 0
    assert whole.startswith("# A bug\n") and "**Waiting for approval**" in whole
    assert "#### Cause" in whole and "The last word, @someone.\n\n```\nleft open\n```\n\n## Commands" in whole

    facts = json.loads(export("--run", "run", "--to", "json", "--out", "-").stdout)["run"]
    assert (facts["status"], facts["stages"][0]["artifact"]) == ("waiting", analysis)
    assert "## المراحل" in export("--run", "run", "--to", "md", "--language", "AR", "--out", "-").stdout
    assert export("--run", "run", "--artifact", "Analyze", "--to", "md", "--out", "-").stdout == analysis
    assert "It has: analyze." in export("--run", "run", "--artifact", "fix", "--to", "md").stderr


def test_a_run_that_was_merged_after_it_ended_says_so():
    Path("data").mkdir()
    world, database = World(), Database("sqlite:///data/local.db")
    world.settle()
    world.command(events.Approve)
    run = world.command(events.Approve)
    Runs(database).add(Decision(run, []), "trigger")

    def exported(to):
        return export("--run", "run", "--to", to, "--out", "-").stdout

    assert "**Done**." in exported("md") and "erged" not in exported("csv")
    with database.writing() as connection:
        runs.mark_merged(connection, run)

    assert "**Done** and merged." in exported("md") and "Merged,Yes" in exported("csv")
    facts = json.loads(exported("json"))["run"]
    assert (facts["ending"], facts["merged"]) == ("done", True)


def test_a_month_adds_up_and_shows_an_unknown_price_as_unknown(database_url, monkeypatch):
    monkeypatch.setenv("FLOWKEEPER_DATABASE_URL", database_url)
    at = datetime(2030, 1, 5, tzinfo=UTC).timestamp()
    with Database(database_url).writing() as connection:
        repositories.note(connection, 1, 1, "example/shop")
        priced = {"cost": 1.25, "input_tokens": 2000, "agent_seconds": 90}
        ledger.book(connection, ledger.LedgerEntry(at, 1, "bugfix", "=big", "builtin", priced))
        ledger.book(
            connection, ledger.LedgerEntry(at, 2, "task", "own", "builtin", {"unpriced": 1, "calls": 3})
        )

    assert export("--month", "2030/1", "--to", "xlsx").stdout == "Wrote spending-2030-01.xlsx\n"
    book = workbook(Path("spending-2030-01.xlsx").read_bytes())
    assert [row[:2] for row in book["By model"].values][1:] == [("=big", 1.25), ("own", "unknown")]
    assert [row[3] for row in book["By model"].values] == ["Input tokens", 2000, "unknown"]
    assert next(book["By model"].values)[-1] == next(book["By executor"].values)[-1] == "Agents' time"
    report = json.loads(export("--month", "2030-01", "--to", "json", "--out", "-").stdout)["report"]
    assert "check_seconds" in report["flows"][0] and "check_seconds" not in report["models"][0]
    assert csv_rows(export("--month", "2030-01", "--to", "csv", "--out", "-").stdout_bytes)[1][2] == "1.25"
    assert "≥" in book["Totals"]["B2"].number_format and book["By day"]["G2"].value.total_seconds() == 90

    only = ["--month", "2030-01", "--repository", "Example/Shop", "--out", "-", "--to"]
    rows = csv_rows(export(*only, "csv").stdout_bytes)
    assert rows[1][:5] == ["Totals", "2030-01", "1.25", "0", "2000"] and len(set(map(len, rows))) == 1
    text = text_of(export(*only, "pdf").stdout_bytes, "pdf")
    assert "Spending in 2030-01: example/shop" in text and "unknown" not in text


def test_help_loads_nothing_of_the_export():
    script = "import sys, flowkeeper.cli.main; print([m for m in sys.modules if 'flowkeeper.export' in m])"

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
