"""Loads our reporter into whichever Python a test command starts."""

import json
import re
import shlex
from importlib.resources import files as package_files

from flowkeeper.toolchains.test_runners.runner import Attempt

PACKAGE = "flowkeeper_reporter"
# As an entry point the plugin is simply absent where the path is lost. With `-p`, pytest would not start.
PYTEST_PLUGIN = {
    f"{PACKAGE}-1.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {PACKAGE}\nVersion: 1\n",
    f"{PACKAGE}-1.dist-info/entry_points.txt": f"[pytest11]\n{PACKAGE} = {PACKAGE}.entry\n",
    f"{PACKAGE}/entry.py": "import sys\nif sys.version_info >= (3, 8):\n    from .pytest_plugin import *\n",
}
_IMPORT_HOOKS = (
    "import os; {'FLOWKEEPER_EVENTS', 'FLOWKEEPER_FILES'} <= set(os.environ)"
    f" and __import__('{PACKAGE}.unittest_hooks')"
)
# A script or a Makefile may set PYTHONPATH anew, but the project's .venv still reads this file.
_WRITE_PTH = """
[ -L .venv ] || for packages in .venv/lib/*/site-packages; do
  [ -d "$packages" ] && cat > "$packages/flowkeeper.pth"
done
"""


def install(attempt: Attempt, *, hooks_unittest: bool) -> None:
    folder = f"{attempt.scratch}/python"
    sources = package_files("flowkeeper.toolchains.reports.python_reporter").iterdir()
    files = {f"{PACKAGE}/{file.name}": file.read_text() for file in sources if file.name.endswith(".py")}
    files |= PYTEST_PLUGIN | ({"sitecustomize.py": _IMPORT_HOOKS} if hooks_unittest else {})
    for path, text in files.items():
        attempt.shell.write(f"{folder}/{path}", text.encode())
    attempt.shell.run(_WRITE_PTH, stdin=f"{folder}\n{_IMPORT_HOOKS * hooks_unittest}\n".encode())
    attempt.env["PYTHONPATH"] = ":".join(filter(None, [attempt.env.get("PYTHONPATH"), folder]))
    attempt.env["FLOWKEEPER_WORKSPACE"] = attempt.shell.workspace
    attempt.env["FLOWKEEPER_TESTS"] = json.dumps(list(attempt.tests))
    attempt.is_listing = attempt.may_list
    attempt.env["FLOWKEEPER_LISTS"] = "1" * attempt.is_listing
    attempt.command = re.sub(
        r"(?<![\w$])PYTHONPATH=", lambda found: f"{found[0]}{shlex.quote(folder)}:", attempt.command
    )
