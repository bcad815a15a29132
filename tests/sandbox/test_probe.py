import os

import pytest

from flowkeeper.sandbox.probe import probe
from flowkeeper.sandbox.remedies import System, remedy
from flowkeeper.settings import Settings


def failing(folder, name, monkeypatch):
    (folder / name).write_text("#!/bin/sh\necho 'not permitted here' >&2; exit 1\n")
    (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


def test_a_working_sandbox_reports_its_limits_and_programs(tmp_path):
    status = probe(Settings(data_dir=tmp_path))

    assert status.works and status.isolated
    assert {"time", "memory", "processes", "output"} <= status.limits.keys()
    assert status.programs["git"].endswith("/git")
    assert list(tmp_path.iterdir()) == []


def test_no_sandbox_is_reported_as_such(tmp_path):
    status = probe(Settings(data_dir=tmp_path, sandbox="none"))

    assert (status.works, status.isolated, status.workspaces) == (True, False, "copy")
    assert "memory" not in status.limits


def test_a_missing_bubblewrap_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    status = probe(Settings(data_dir=tmp_path / "data"))

    assert not status.works
    assert "apt-get install bubblewrap" in status.remedy


def test_a_refusal_is_quoted(tmp_path, monkeypatch):
    failing(tmp_path, "bwrap", monkeypatch)

    status = probe(Settings(data_dir=tmp_path / "data"))

    assert not status.works
    assert "not permitted here" in status.cause


@pytest.mark.parametrize(
    ("system", "advice"),
    [
        (System("darwin", None), "FLOWKEEPER_SANDBOX=none"),
        (System("linux", "/usr/bin/bwrap", apparmor_restricts=True), "/usr/bin/bwrap flags=(unconfined)"),
        (System("linux", "/usr/bin/bwrap", in_container=True, apparmor_restricts=True), "systempaths"),
        (System("linux", "/usr/bin/bwrap", namespaces_off=True), "max_user_namespaces"),
    ],
)
def test_each_system_gets_its_own_remedy(system, advice):
    assert advice in remedy(system)
