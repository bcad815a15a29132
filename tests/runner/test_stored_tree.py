"""Over any sequence of stages, the stored tree is what `git add -A` gives in an ordinary clone.

STORED_TREE_SEEDS=200 tries more sequences.
"""

import os
import random
import subprocess

import pytest

from flowkeeper.engine.protocol import JobResult
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.git.policy import accept
from flowkeeper.git.repository import Repository
from flowkeeper.mcp_server.folder import Folder
from flowkeeper.sandbox import probe
from tests.support.runner_project import GIT_ENV

SEEDS = range(int(os.environ.get("STORED_TREE_SEEDS", "2")))
STAGES, STEPS = 3, 14
BASE = r"""
printf '*.log\nout/\n' > .gitignore
printf '*.txt text\n*.bat text eol=crlf\n*.c ident\n*.md text=auto\n' > .gitattributes
echo '*.ps1 text working-tree-encoding=UTF-16LE-BOM eol=crlf' >> .gitattributes
mkdir -p d/e f out; echo '$Id$' > d/e/a.c; printf '\377\376a\0\r\0\n\0' > run.ps1
for name in a a.txt a.bat a.log a.md d/a d/a.txt f/a out/a; do echo $name > $name; done
ln -s a link
"""
FOLDERS = ["", "", "d/", "d/e/", "D/", "f/", "a/", "out/", "new/"]
NAMES = [
    "a",
    "A",
    "d",
    "e",
    "f",
    "a.txt",
    "A.txt",
    "a.bat",
    "a.c",
    "a.md",
    "a.log",
    "b.log",
    "*",
    ":é b",
    "-n",
]
CONTENTS = [r"{n}\n", r"{n}\r\n{n}\r\n", r"$Id: {n} $\n", r"\0{n}\r\n", ""]
WRITE = "make_room {new}; printf '{content}' > {new}"
FILE_OPERATIONS = [
    *[WRITE] * 4,
    *["rm -rf {old}", "make_room {new}; mv {old} {new}"] * 3,
    "printf '{content}' >> {old}",
    "chmod +x {old}",
    "[ ! -f {old} ] || chmod -x {old}",
    "make_room {new}; ln -s a {new}",
    "make_room {new}; cp -Rp {old} {new}",
    "mv {old} swap; mv {other} {old}; mv swap {other}",
    "rm -rf ./{folder}; mkdir -p ./{folder}; echo {n} > ./{folder}/a",
    "mv ./{folder} ./{folder}{n}",
    "mkdir many; for n in $(seq 110); do echo $n > many/$n; done; cp many/* ./{folder}",
    "echo '{rule}' >> ./{folder}/.gitignore",
    "echo '{rule}' >> .gitignore",
    "rm .gitignore",
    r"echo '*.{n} eol=crlf' >> .gitattributes; printf 'a\r\n' > a.{n}; printf 'b\n' > b.{n}",
    r"printf '\377\376b\0\r\0\n\0' > {n}.ps1",
]
GIT_OPERATIONS = [
    *[f"{WRITE}; git add -f {{new}}"] * 2,
    f"{WRITE}; git add -fN {{new}}",
    "git add -A",
    "git add -A; git commit -m Work",
    "git rm -r --cached {old}",
    "git rm -rf {old}",
    "git rm -rf --cached .; git add .",
    "make_room {new}; git mv {old} {new}",
    "git stash",
    "git stash -u; git stash pop",
    "git stash pop",
    "git reset",
    "git reset --hard",
    "git reset --soft HEAD^",
    "git reset HEAD^",
    "git checkout -b other{n}; git add -A; git commit -m Aside; git checkout -",
    "git checkout HEAD^ -- {old}",
    "git clean -fd",
    "git update-index --split-index",
]
RULES = ["a", "*.txt", "!*.log", "!a.log", "d/", "/new", "!out/"]
# `existing N` is one of the files and folders that are there by then, but for git's own.
FUNCTIONS = """
export LC_ALL=C GIT_LITERAL_PATHSPECS=1
listed() { find . -mindepth 1 \\( -name .git -o -name .workbench \\) -prune -o "$@" -print | sort; }
existing() {
  listed ! -name '.git*' ! -name '*.ps1' | awk "{ all[NR] = \\$0 } END { print all[$1 % NR + 1] }"
}
make_room() {
  folder=$(dirname "$1"); until [ -d "$folder" ]; do rm -f "$folder"; folder=$(dirname "$folder"); done
  mkdir -p "$(dirname "$1")"; rm -rf "$1"
}
"""
SHOW_FILES = "listed -type f | tr '\\n' '\\0' | xargs -0r cksum; listed -type l; listed -type f -perm -100"


def stage_script(chance):
    """Prints the files that it starts and ends with. A step may fail, as an agent's may."""
    operations = FILE_OPERATIONS + chance.choice([[], GIT_OPERATIONS, GIT_OPERATIONS])
    lines = [FUNCTIONS, SHOW_FILES]
    for operation in chance.choices(operations, k=chance.randint(1, STEPS)):
        n = chance.randrange(10**6)
        step = operation.format(
            n=n,
            old='"$old"',
            other='"$other"',
            new=f"'./{chance.choice(FOLDERS)}{chance.choice(NAMES)}'",
            folder=chance.choice(FOLDERS[2:]).rstrip("/"),
            content=chance.choice(CONTENTS).format(n=n),
            rule=chance.choice(RULES),
        )
        chosen = [f"{name}=$(existing {chance.randrange(999)});" for name in ("old", "other") if name in step]
        lines.append(f"(set -e; {' '.join(chosen)} {step}) > /dev/null 2>&1")
    return "\n".join([*lines, SHOW_FILES])


def shell(script, folder):
    done = subprocess.run(["bash", "-c", script], cwd=folder, env=GIT_ENV, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("seed", SEEDS)
def test_the_stored_tree_is_what_git_add_would_give(project, tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    project.commit(BASE)
    repository = Repository(project.bare)
    runners = {"best": project.runner()}
    runners["best"].run(project.agent_spec("true"), project.bare, project.heartbeat)
    monkeypatch.setattr(probe, "OVERLAYS", [])
    runners["copy"] = project.runner()

    for stage in range(STAGES):
        script, parent = stage_script(chance), repository.snapshot(project.head)
        shell(f"git clone -qn '{project.bare}' clone{stage}", tmp_path)
        clone = tmp_path / f"clone{stage}"
        files = shell(f"git checkout -qB work {parent.commit}\n{script}", clone)
        tree = shell("git add -A && git write-tree", clone).strip()

        spec = project.agent_spec(script)
        results = {kind: each.run(spec, project.bare, project.heartbeat) for kind, each in runners.items()}
        folder = Folder(tmp_path / f"editor{stage}", repository, spec)
        folder.prepare()
        artifact = shell(script, folder.path)
        results["editor"] = folder.collect().added_to(JobResult(artifact=artifact))

        for kind, result in results.items():
            assert (result.problem, result.artifact) == (None, files), (kind, stage, script)
            assert set(result.left_out.values()) <= {"ignored"}, (kind, stage, script)
            stored = parent
            if result.bundle:
                options = {"writes": "all", "toolchain": Toolchain(), "message": "Work"}
                stored = accept(repository, result.bundle, parent, **options).snapshot
            listings = shell(f"git ls-tree -r {tree}", clone), project.sh(f"git ls-tree -r {stored.tree}")
            assert listings[0] == listings[1], (kind, stage, script)
        project.head = stored.commit
