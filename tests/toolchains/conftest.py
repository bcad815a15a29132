import pytest

from tests.support.projects import suite_of


@pytest.fixture
def suite(tmp_path):
    return lambda files, changed=(), **config: suite_of(tmp_path, files, changed, **config)
