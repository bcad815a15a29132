"""A checkout in which `flowkeeper run` is called, with a script as its agent."""

import json
import os
import subprocess
import sys

from tests.support import shop
from tests.support.forking import run_forked

AGENT = """\
heard=$(grep -o 'Think harder')
case $FLOW_STAGE in
  analyze) echo "Plan $FLOW_ATTEMPT by the $FLOW_ROLE. $heard" > "$FLOW_ARTIFACT" ;;
  reproduce) cp "$(dirname "$0")/new_test" tests/test_total.py ;;
  fix) sed -i 's/prices\\[1:\\]/prices/' shop.py ;;
  verify) echo "VERDICT: PASS" ;;
  ship) echo "# Count the first price" ;;
esac
echo "Done."
"""


class Checkout:
    def __init__(self, folder, files):
        self.root, self.tools = folder / "my shop", folder / "tools"
        self.environment = os.environ | {
            "FLOWKEEPER_DATA_DIR": str(folder / "data"),
            "FLOWKEEPER_SANDBOX_PATHS": str(self.tools),
            "COLUMNS": "200",
        }
        self.write(self.tools, {"agent.sh": AGENT, "new_test": shop.NEW_TEST})
        self.write(self.root, files)
        self.git("init", "-qb", "main")
        self.git("add", ".")
        self.git(
            "-c", "user.name=maintainer", "-c", "user.email=maintainer@example.com", "commit", "-qm", "Start"
        )
        self.agent = "--agent-command", f"bash {self.tools}/agent.sh"

    @staticmethod
    def write(folder, files):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)

    def git(self, *args):
        return subprocess.run(
            ["git", *args], cwd=self.root, check=True, capture_output=True, text=True
        ).stdout

    def launch(self, *args, stdin=subprocess.DEVNULL):
        command = [sys.executable, "-m", "flowkeeper", "run", *args]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": stdin}
        return subprocess.Popen(command, cwd=self.root, env=self.environment, text=True, **pipes)

    def call(self, *args, typed="", cwd=None):
        """Any command of Flowkeeper's, to its end."""
        return run_forked(args, self.environment, cwd or self.root, typed)

    def run(self, *args, **options):
        done = self.call("run", *args, "--json", **options)
        self.errors = done.stderr
        assert "Traceback" not in self.errors, self.errors
        return done.returncode, json.loads(done.stdout) if done.stdout else None

    def commit(self, files):
        self.write(self.root, files)
        self.git("add", "--", *files)
        self.git(
            "-c", "user.name=maintainer", "-c", "user.email=maintainer@example.com", "commit", "-qm", "More"
        )

    def status(self, *args):
        return self.call("status", *args)
