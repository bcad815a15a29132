"""Preparing a workspace and collecting its result, beside a fresh shallow clone."""

import shutil
import subprocess

from tests.bench.figures import Figure, alternate, at_least, seconds
from tests.support.runner_project import GIT_ENV, Project

TARGET, HELD = at_least(20), at_least(12)
FILES_IN_FOLDER = 50
EDIT = "echo changed >> part0/file0.py; echo Done."


def _project(folder, files):
    folder.mkdir()
    project = Project(folder, "bubblewrap")
    for number in range(files):
        file = project.files / f"part{number // FILES_IN_FOLDER}/file{number}.py"
        file.parent.mkdir(exist_ok=True)
        file.write_text("".join(f"value_{number}_{line} = {number * line}\n" for line in range(80)))
    project.commit("git config gc.auto 0")
    project.sh("git repack -adq")
    return project


def _compare(folder, files, repeats):
    project = _project(folder, files)
    runner, spec, clone = project.runner(), project.agent_spec(EDIT), folder / "clone"

    def stage():
        assert runner.run(spec, project.bare, project.heartbeat).bundle

    def fresh_clone():
        script = (
            f"git clone -q --depth 1 '{project.bare.as_uri()}' {clone.name}; cd {clone.name}; {EDIT}\n"
            "git add -A; git commit -qm Work; git bundle create -q ../work.bundle HEAD^..HEAD"
        )
        took = seconds(
            lambda: subprocess.run(
                ["bash", "-ec", script], cwd=folder, env=GIT_ENV, check=True, capture_output=True
            )
        )
        shutil.rmtree(clone)
        return 60 / took

    stage()
    ours, theirs = alternate(repeats, lambda: 60 / seconds(stage), fresh_clone)
    what = f"Workspaces of {files:,} files prepared and collected"
    bounds = (TARGET, HELD) if files > 1000 else ()
    return Figure(what, "a minute", ours, "A shallow clone, with no network", theirs, *bounds)


def measure(folder, repeats):
    for files in (1_000, 50_000):
        yield _compare(folder / str(files), files, repeats)
