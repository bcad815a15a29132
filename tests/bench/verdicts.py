"""The time to a verdict, beside the script that a project's CI would run.

Both sides start from the same warm caches, and Flowkeeper has no configuration. Each is given commits that
neither has seen.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import uuid
from dataclasses import asdict
from functools import partial
from pathlib import Path

from flowkeeper.cli.records import LOCAL_DATABASE
from flowkeeper.store import claims, runs
from flowkeeper.store.database import Database
from tests.bench.figures import Figure, alternate, at_most, at_most_more, seconds
from tests.bench.releases import (
    CACHES,
    JAVA_HOME,
    LONG_SUITE,
    PIP,
    RELEASES,
    UV,
    Release,
    described_in,
    with_caches,
)
from tests.proof.bugs import Edit
from tests.proof.real_code import git, scripted_agent, start_history
from tests.support.downloads import cache_entry
from tests.support.projects import write_files
from tests.support.step import open_shop

PROGRAMS = Path(sys.executable).parent
ROOT = Path(__file__).parents[2]
# In multiples of the script's time, for `prove` and then `run bugfix`, the first time and on a later commit.
HELD = {
    "python": (1, 0.75, 1.2, 0.9),
    "javascript": (1.6, 0.75, 2.2, 1.6),
    "go": (1, 1, 1.45, 1.2),
    "rust": (3.1, 2.1, 5.3, 3.8),
    "java": (2.4, 2.3, 2.9, 2.5),
}
LONG_HELD, FIXED_HELD = at_most(1.6), at_most_more(2)
ONE_TEST = Release(
    "one test",
    lambda target, _: write_files(target, {"requirements.txt": "pytest\n", "one.py": "ONE = 0\n"}),
    install=f"{PIP} -r requirements.txt",
    suite=".venv/bin/python -m pytest",
    test=[Edit("test_one.py", "from one import ONE\n\n\ndef test_one():\n    assert ONE == 1\n")],
    fix=[Edit("one.py", old="ONE = 0", new="ONE = 1")],
    comment="#",
    also_fetched=f"{UV} pytest",
)


class Project:
    def __init__(self, folder, release):
        self.release, self.folder, self.checkout = release, folder, folder / "checkout"
        shutil.copytree(release.source(), self.checkout)
        start_history(self.checkout)
        edits = {
            "reproduce": {"edits": list(map(asdict, release.test))},
            "fix": {"edits": list(map(asdict, release.fix))},
        }
        self.agent = scripted_agent(folder / "agent", edits)
        with cache_entry(f"caches-{release.name.replace(' ', '-')}") as self.home:
            if not (self.home / "warm").exists():
                self.home.mkdir(exist_ok=True)
                _edit(clone := self.clone(), *release.test, *release.fix)
                self.shell(clone, f"{release.install} && {release.suite}")
                self.shell(clone, f"PATH=$PATH:{PROGRAMS}; {release.also_fetched}")
                (self.home / "warm").touch()
        self.caches = json.dumps({place: str(self.home / place) for place in CACHES})

    def shell(self, folder, command, *, passes=True):
        run = partial(subprocess.run, cwd=folder, env=with_caches(self.home), capture_output=True, text=True)
        done = run(["bash", "-c", command])
        assert (done.returncode == 0) == passes, done.stdout + done.stderr

    def clone(self):
        git(self.folder, "clone", "--quiet", self.checkout, clone := self.folder / uuid.uuid4().hex)
        return clone

    def move_on(self):
        """A new commit on main, which changes the file that the fix does."""
        git(self.checkout, "switch", "--quiet", "main")
        self.commit(Edit(self.release.fix[0].path, f"\n{self.release.comment} {uuid.uuid4().hex}\n"))

    def commit(self, *edits):
        _edit(self.checkout, *edits)
        git(self.checkout, "add", "--all")
        git(self.checkout, "commit", "--quiet", "--message=Change")

    def script(self):
        """The seconds of its install, of the suite without the fix, and of the suite with it."""
        self.move_on()
        clone, release = self.clone(), self.release
        _edit(clone, *release.test)
        install = seconds(lambda: self.shell(clone, release.install))
        without = seconds(lambda: self.shell(clone, release.suite, passes=False))
        _edit(clone, *release.fix)
        return install, without, seconds(lambda: self.shell(clone, release.suite))

    def prove(self, data):
        self.move_on()
        git(self.checkout, "switch", "--quiet", "--detach")
        self.commit(*self.release.test, *self.release.fix)
        return self.flowkeeper(data, "prove")

    def bugfix(self, data):
        self.move_on()
        return self.flowkeeper(
            data, "run", "bugfix", "Mend it", "--gates=auto", "--agent-command", self.agent
        )

    def flowkeeper(self, data, *arguments):
        env = os.environ | {
            "FLOWKEEPER_DATA_DIR": str(self.folder / data),
            "FLOWKEEPER_SANDBOX_PATHS": str(self.folder / "agent"),
            "FLOWKEEPER_SANDBOX_CACHES": self.caches,
            "JAVA_HOME": JAVA_HOME,
        }
        command, began = [PROGRAMS / "flowkeeper", *arguments, "--json"], time.perf_counter()
        done = subprocess.run(
            command, cwd=self.checkout, env=env, capture_output=True, text=True, check=False
        )
        took = time.perf_counter() - began
        assert done.returncode == 0, done.stdout + done.stderr
        printed = json.loads(done.stdout)
        assert {each["proof"] for each in printed.get("commits", [printed])} == {"proven"}, done.stdout
        return took


def _edit(folder, *edits):
    for edit in edits:
        path = folder / edit.path
        text = path.read_text() if path.exists() else ""
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace(edit.old, edit.new) if edit.old else text + edit.new)


def _beside_the_script(release, held, folder, _):
    project, bounds = Project(folder, release), map(at_most, held)
    steps = project.script()
    script = f"The script (install {steps[0]:.1f}, suites {steps[1]:.1f} and {steps[2]:.1f})"
    for name, command in {"prove": project.prove, "run bugfix": project.bugfix}.items():
        for when, times in {"the first time": 1.5, "on a later commit": 2}.items():
            what = f"{release.name}: {name}, {when}"
            yield Figure(
                what, "s", [command(name)], script, [sum(steps)], at_most(1 / times), next(bounds, None)
            )


def _beside_one_suite(folder, _):
    project = Project(folder, LONG_SUITE)
    clone = project.clone()
    project.prove("data")
    project.shell(clone, LONG_SUITE.install)
    bare = seconds(lambda: project.shell(clone, LONG_SUITE.suite))
    what = f"{LONG_SUITE.name}: prove, on a later commit"
    yield Figure(
        what, "s", [project.prove("data")], "One bare run of the suite", [bare], at_most(1.25), LONG_HELD
    )


def _fixed_costs(folder, repeats):
    project = Project(folder, ONE_TEST)
    clone = project.clone()
    project.prove("data")
    _edit(clone, *ONE_TEST.test, *ONE_TEST.fix)
    project.shell(clone, f"{ONE_TEST.install} && {ONE_TEST.suite}")
    for name, command in {"prove": project.prove, "run bugfix": project.bugfix}.items():
        one_run = partial(seconds, partial(project.shell, clone, ONE_TEST.suite))
        ours, bare = alternate(repeats, partial(command, "data"), one_run)
        count = _test_runs(folder / "data")
        theirs = [count * each for each in bare]
        bounds = (at_most_more(1), FIXED_HELD) if name == "prove" else ()
        yield Figure(f"One test: {name}, warm", "s", ours, f"Its {count} test runs, bare", theirs, *bounds)


def _test_runs(data):
    """Of the latest run. A job that repeats its tests counts once."""
    with Database(f"sqlite:///{data / LOCAL_DATABASE}").reading() as connection:
        [run] = runs.latest(connection, 1)
        return sum(each.assignment.kind == "suite" for each in claims.of_run(connection, run.id))


def _action(folder, _):
    """The test calls a port, which tells when it began. Flowkeeper is installed with no cache."""
    project = Project(folder, ONE_TEST)
    bare = seconds(partial(project.shell, project.clone(), ONE_TEST.install))
    with open_shop(folder) as shop, socket.create_server(("127.0.0.1", 0)) as listener:
        base = {path.name: path.read_text() for path in ONE_TEST.source().iterdir()}
        call = f"__import__('socket').create_connection({listener.getsockname()})\n"
        shop.create(project=base | {"conftest.py": call})
        shop.repo.commit("main", {edit.path: edit.new for edit in ONE_TEST.test + ONE_TEST.fix})
        port = str(listener.getsockname()[1])
        job, env = shop.job("push", {}, flow="prove", ports=port)
        env = os.environ | env | {"FLOWKEEPER_SANDBOX_CACHES": project.caches}
        step, began = (
            f'{ROOT}/action/prepare && exec "$RUNNER_TEMP/flowkeeper/flowkeeper" action',
            time.time(),
        )
        with subprocess.Popen(["bash", "-c", step], cwd=job, env=env, stdout=subprocess.DEVNULL) as process:
            listener.settimeout(300)
            listener.accept()[0].close()
            took = time.time() - began
        assert process.returncode == 0
    what = "The Action's step, from its start to the first test"
    yield Figure(what, "s", [took], "A job that only sets the project up", [bare], at_most_more(10))


def _history(folder, _, commits=200):
    """Each commit replaces the one test, so that the suite doesn't grow."""
    project = Project(folder, ONE_TEST)
    for number in range(1, commits + 2):
        test = f"import one\n\n\ndef test_one():\n    assert one.ONE == {number}\n"
        write_files(project.checkout, {"one.py": f"ONE = {number}\n", "test_one.py": test})
        project.commit()
    few, all_ = (
        project.flowkeeper(str(last), "prove", f"--last={last}") for last in (commits // 10, commits)
    )
    yield Figure(f"prove --last {commits}", "s", [all_], f"--last {commits // 10}", [few], at_most(11))


CASES = {name: partial(_beside_the_script, release, HELD[name]) for name, release in RELEASES.items()} | {
    "long": _beside_one_suite,
    "fixed": _fixed_costs,
    "action": _action,
}
# It takes as long as all the others.
ON_REQUEST = {"history": _history}


def _case(name):
    if name.endswith(".toml"):
        return partial(_beside_the_script, described_in(Path(name).resolve()), ())
    if name not in (known := CASES | ON_REQUEST):
        raise SystemExit(f"There is no case called {name}. Give a .toml file, or one of {', '.join(known)}.")
    return known[name]


def measure(folder, repeats, *chosen):
    for number, case in enumerate([*map(_case, chosen or CASES)]):
        yield from case(folder / str(number), repeats)
