from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.jobs import SuiteWork
from flowkeeper.engine.proof.evidence import Evidence
from flowkeeper.engine.proof.stored_report import StoredReport
from flowkeeper.engine.protocol import Case, SuiteReport


def test_a_long_report_takes_little_room_and_comes_back_whole():
    cases = {f"tests/test_all.py::test_{n}": Case("passed", "tests/test_all.py", n) for n in range(5000)}
    report = SuiteReport(
        exit_code=1, whole=False, cases=cases | {"é": Case("failed", message="no")}, log="log"
    )
    work = SuiteWork(on=Snapshot(commit="commit", tree="tree"), files=["tests/test_all.py"])

    stored = Evidence(reports=[StoredReport.of(work, report)]).model_dump_json()

    assert len(stored) < len(report.model_dump_json()) / 10
    assert Evidence.model_validate_json(stored).suite(work) == report
