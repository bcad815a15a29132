from tests.git.conftest import checkout, commit, remote, repository  # noqa: F401
from tests.support.place import place  # noqa: F401
