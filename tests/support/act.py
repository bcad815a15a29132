"""Plays GitHub's runner for a playground repository: act runs the real workflow file on this machine.

result = run_workflow(repo, "review.yml", "pull_request", pull_request_event(pull), {"KEY": "dummy"})

with serve_dispatches(repo) as runner:
    ...
assert runner.results[0].conclusion == "success"

`uses: OWNER/REPO/action@REF` is this checkout's Action, and `actions/checkout` has a stand-in. act looks
for any other action on the playground, so a workflow that needs one fails.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from flowkeeper.playground.github import Refusal
from flowkeeper.playground.github.payloads.pulls import pull_json
from flowkeeper.playground.github.site import MAINTAINER
from tests.support.act_log import read_result
from tests.support.conda import conda_program
from tests.support.downloads import CACHE

ACT_VERSION = "0.2.87"
CHECKOUT = CACHE.parent
STAND_INS = {"actions/checkout": Path(__file__).with_name("stand_ins") / "checkout"}
USES = re.compile(r"""uses:\s*["']?([\w.-]+/[\w.-]+)([\w./-]*)@([^\s"',}]+)""")
INSTALL_SETTINGS = re.compile(r"(PIP|UV|SSL_CERT)_.*|NODE_EXTRA_CA_CERTS|(?i:(https?|no)_proxy)")
WITHOUT_DOCKER = [
    *(f"--platform=ubuntu-{image}=-self-hosted" for image in ("latest", "24.04", "22.04")),
    *("--container-daemon-socket=-", "--no-cache-server", "--action-offline-mode", "--no-skip-checkout"),
]
SECONDS_TO_STOP = 10


def pull_request_event(pull, action="opened"):
    return {"action": action, "number": pull.number, "pull_request": pull_json(pull)}


def run_workflow(repo, file, event, payload=None, secrets=None, *, by=MAINTAINER, **options):
    """Run `.github/workflows/FILE` to its end. `options` are those of `Runner`."""
    with tempfile.TemporaryDirectory(prefix="act-") as folder:
        runner = Runner(Path(folder), secrets, **options)
        return runner.run(repo.trigger(file, event, payload or {}, by=by))


@contextmanager
def serve_dispatches(repo, secrets=None, **options):
    """Run whatever is dispatched meanwhile. Runs that are unfinished at the end are cancelled."""
    with tempfile.TemporaryDirectory(prefix="act-") as folder, ThreadPoolExecutor() as pool:
        runner, taken = Runner(Path(folder), secrets, **options), {}

        def take(run):
            taken[run] = pool.submit(runner.run, run)

        repo.on_dispatch = take
        try:
            yield runner
        finally:
            repo.on_dispatch = None
            repo.site.callbacks.wait()
            for run in taken:
                with suppress(Refusal):
                    run.cancel()
            for outcome in taken.values():
                outcome.result()


class Runner:
    """Each run has a home of its own. As on a self-hosted runner, they share the tool cache.

    `variables` fills `vars`, `env` is added to every step's environment, and `stand_ins` maps more
    `OWNER/REPO` names to the folders of actions.
    """

    def __init__(self, folder, secrets=None, *, variables=None, env=None, stand_ins=None):
        self.act = conda_program("act", ACT_VERSION)
        self.folder = folder
        self.secrets, self.variables, self.env = secrets or {}, variables or {}, env or {}
        self.stand_ins = STAND_INS | (stand_ins or {})
        self.results = []
        (folder / "tools").mkdir()
        ignored = [line.strip("/") for line in (CHECKOUT / ".gitignore").read_text().split()]
        shutil.copytree(CHECKOUT, folder / "flowkeeper", ignore=shutil.ignore_patterns(".git", *ignored))

    def run(self, run):
        """The result, or None for a run that was cancelled in the queue."""
        with run.site.lock:
            if run.conclusion:
                return None
            run.start()
        try:
            result = self._act(run)
        except BaseException:
            run.finish("startup_failure")
            raise
        self.results.append(result)
        run.finish(result.conclusion, log=result.log)
        return result

    def _act(self, run):
        if any(job.permissions != run.job().permissions for job in run.jobs.values()):
            raise ValueError("act gives all jobs one token, so they must have the same permissions.")
        folder = self.folder / str(run.id)
        for name in ("home", "workflow", "act"):
            (folder / name).mkdir(parents=True)
        (folder / "act/tool_cache").symlink_to(self.folder / "tools")
        with (folder / "log").open("wb") as log:
            process = subprocess.Popen(
                [self.act, run.cause.event, *WITHOUT_DOCKER, *self._arguments(run, folder)],
                cwd=folder / "workflow",
                env=_bare_environment(folder / "home"),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        try:
            while process.poll() is None and not run.cancellation.wait(0.05):
                pass
        finally:
            _stop(process)
        conclusion = "cancelled" if run.cancel_requested else "failure" if process.returncode else "success"
        return read_result(run, conclusion, (folder / "log").read_bytes().decode(errors="replace"))

    def _arguments(self, run, folder):
        text = run.repo.read(run.cause.sha, run.workflow.path)
        workflow = folder / "workflow" / Path(run.workflow.path).name
        workflow.write_text(text)
        (folder / "event.json").write_text(json.dumps(run.cause.payload))
        env = run.environment()
        # GitHub keeps secrets from a fork's pull request, and never puts the token in the environment.
        secrets = {**({} if run.cause.from_fork else self.secrets), "GITHUB_TOKEN": env.pop("GITHUB_TOKEN")}
        env |= {"SHA_REF": run.cause.sha, "RUNNER_ENVIRONMENT": "self-hosted", **self.env}
        tables = {
            "env": env,
            "secret": secrets,
            "var": self.variables,
            "local-repository": self._actions(text),
        }
        return [
            "--json",
            f"--workflows={workflow}",
            f"--eventpath={folder / 'event.json'}",
            f"--action-cache-path={folder / 'act'}",
            f"--actor={run.cause.actor}",
            *(f"--{flag}={name}={value}" for flag, table in tables.items() for name, value in table.items()),
        ]

    def _actions(self, workflow):
        """The folder for each `OWNER/REPO@REF` that the workflow or the Action uses."""
        ours = self.folder / "flowkeeper"
        texts = [workflow, *(path.read_text() for path in ours.glob("action/action.yml"))]
        folders = {}
        for repository, path, ref in USES.findall("\n".join(texts)):
            if folder := self.stand_ins.get(repository, ours if path == "/action" else None):
                folders[f"{repository}@{ref}"] = folder
        return folders


def _bare_environment(home):
    """Of this machine's settings, only those for installing packages, and none of the tests' own Python."""
    programs = [path for path in os.get_exec_path() if not Path(path).is_relative_to(sys.prefix)]
    return {
        "PIP_CACHE_DIR": str(CACHE / "runner-pip"),
        "UV_CACHE_DIR": str(CACHE / "runner-uv"),
        "PIP_CONFIG_FILE": str(Path.home() / ".config/pip/pip.conf"),
        **{name: value for name, value in os.environ.items() if INSTALL_SETTINGS.fullmatch(name)},
        "PATH": os.pathsep.join([f"{sys.base_prefix}/bin", *programs]),
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "ACT_DISABLE_VERSION_CHECK": "1",
    }


def _stop(process):
    """On an interrupt act ends the step itself, and runs those marked `always()`."""
    process.send_signal(signal.SIGINT)
    try:
        process.wait(SECONDS_TO_STOP)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
