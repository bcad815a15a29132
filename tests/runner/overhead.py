"""Prints what a job costs besides its work: python -m tests.runner.overhead 1000 50000"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from flowkeeper.engine.protocol import CommandSpec
from flowkeeper.sandbox.folders import temporary
from tests.support.runner_project import Project


def measure(project, files):
    for number in range(files):
        path = project.files / f"p{number // 1000}/m{number // 25}/f{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"x = {number}\n" * 40)
    project.commit("git config gc.auto 0")
    project.commit("echo >> p0/m0/f0.py; git repack -adq")
    runner = project.runner()
    on_origin = CommandSpec(commands=["true"], **project.spec(commit=project.origin))
    for name, spec, times in [
        ("first job", on_origin, 1),
        ("command on the base", on_origin, 9),
        ("command on a later commit", CommandSpec(commands=["true"], **project.spec()), 9),
        ("agent, with its bundle", project.agent_spec("echo >> p0/m0/f1.py"), 9),
    ]:
        seconds = []
        for _ in range(times):
            started = time.perf_counter()
            assert runner.run(spec, project.bare, project.heartbeat).problem is None
            seconds.append(time.perf_counter() - started)
        print(f"{files:,} files, {name}: {statistics.median(seconds):.2f} s")


if __name__ == "__main__":
    for count in sys.argv[1:]:
        with temporary(Path(tempfile.gettempdir())) as folder:
            measure(Project(folder, "bubblewrap"), int(count))
