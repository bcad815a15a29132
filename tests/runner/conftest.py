import pytest

from flowkeeper.sandbox import probe
from tests.support.runner_project import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, "bubblewrap")


@pytest.fixture(params=["best", "copy", "unisolated"])
def any_project(request, tmp_path, monkeypatch):
    """The same project with each kind of workspace."""
    if request.param == "copy":
        monkeypatch.setattr(probe, "OVERLAYS", [])
    return Project(tmp_path, "none" if request.param == "unisolated" else "bubblewrap")
