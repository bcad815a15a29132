"""Small projects whose changes are judged by the real command line, in this process to spare its start."""

import json
import shlex
import sys

from typer.testing import CliRunner

from flowkeeper.cli.main import app
from tests.support.checkout import Checkout
from tests.support.compiled import CACHES

PYTEST = {
    "setup": [],
    "test": f"{sys.executable} -B -m pytest -q -p no:cacheprovider {{TESTS}} --junitxml={{REPORT}}",
    "env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
}


class Project:
    def __init__(self, folder, monkeypatch, files, config=PYTEST):
        self.checkout, self._folder = Checkout.create(folder / "project"), folder
        self.checkout.commit(files | ({".github/flowkeeper.yml": json.dumps(config)} if config else {}))
        (folder / "tools").mkdir()
        monkeypatch.chdir(self.checkout.path)
        self.data = folder / "data"
        monkeypatch.setenv("FLOWKEEPER_DATA_DIR", str(self.data))
        monkeypatch.setenv("FLOWKEEPER_SANDBOX_PATHS", f"{sys.prefix}:{sys.base_prefix}:{folder / 'tools'}")
        monkeypatch.setenv("FLOWKEEPER_SANDBOX_CACHES", json.dumps(CACHES, default=str))
        monkeypatch.setenv("COLUMNS", "400")

    def call(self, *arguments):
        done = CliRunner().invoke(app, [*arguments, "--json"], catch_exceptions=False)
        self.said = done.stderr
        return json.loads(done.stdout)

    def prove(self, change):
        self.checkout.commit(change)
        return self.call("prove")

    def bugfix(self, says=None, **stages):
        """Each stage is given the files that its agent writes, or a list of those for its attempts."""
        lines = ["cat >/dev/null"]
        for stage, attempts in stages.items():
            for number, files in enumerate(attempts if isinstance(attempts, list) else [attempts], 1):
                writes = "; ".join(_write(path, text) for path, text in files.items()) or "true"
                lines.append(f"if [ $FLOW_STAGE.$FLOW_ATTEMPT = {stage}.{number} ]; then {writes}; fi")
        lines += [
            f"[ $FLOW_STAGE.$FLOW_ATTEMPT != {at} ] || echo {shlex.quote(text)}"
            for at, text in (says or {}).items()
        ]
        script = self._folder / "tools" / "agent.sh"
        script.write_text("\n".join([*lines, "echo Done.; echo 'VERDICT: PASS'"]))
        return self.call(
            "run",
            "bugfix",
            "It is wrong",
            "--gates=auto",
            "--until-gate",
            "--agent-command",
            f"bash {script}",
        )


def _write(path, text):
    return f"rm {path}" if text is None else f"printf %s {shlex.quote(text)} >{path}"
