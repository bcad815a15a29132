import pytest

from flowkeeper.engine.protocol import JobError
from flowkeeper.runner import bundle
from flowkeeper.runner.job import NOT_SAVED

GITLINK = "1" * 40


def test_every_kind_of_change_arrives_intact(any_project):
    project = any_project
    project.commit(
        "echo a > edited; echo a > gone; echo a > script; echo 1 > one; echo 2 > two; echo a > was-file;"
        "mkdir was-folder; echo a > was-folder/file; printf 'a\\r\\n' > dos.txt"
    )
    project.commit("printf '* text=auto\\n*.bin filter=lfs\\n' > .gitattributes; echo pointer > big.bin")
    edits = r"""
        echo b > edited; rm gone; chmod +x script; mv one swap; mv two one; mv swap two
        rm was-file; mkdir was-file; echo a > was-file/new; rm -r was-folder; ln -s /etc was-folder
        printf 'b\r\n' > new.txt; printf '\0\377' > binary; echo a > 'größe "1".txt'; echo a > ./-n
    """

    changes = project.changes(project.agent(edits))

    assert changes == {
        **dict.fromkeys(["edited", "script", "one", "two"], "M"),
        **dict.fromkeys(["gone", "was-file", "was-folder/file"], "D"),
        **dict.fromkeys(["was-file/new", "was-folder", "new.txt", "binary", 'größe "1".txt', "-n"], "A"),
    }
    expected = project.sh(f"{edits}\ngit add -A; git write-tree")
    assert project.sh("git rev-parse refs/result^{tree}") == expected


def test_a_submodule_link_stays(project):
    project.commit(f"mkdir vendor; echo a > file; git update-index --add --cacheinfo 160000,{GITLINK},vendor")

    assert project.changes(project.agent("rmdir vendor; git init -q nested; echo b > file")) == {"file": "M"}
    assert GITLINK in project.sh("git ls-tree refs/result vendor")


@pytest.mark.parametrize(
    "afterwards",
    [
        "git add -A; git commit -qm One; git checkout -qb other; git commit -qm Two --allow-empty",
        "rm -rf .git",
        "rm -rf .git; echo 'gitdir: /nowhere' > .git",
        "git update-index --assume-unchanged file; echo new >> .git/info/exclude; touch .git/index.lock",
        "echo new > ~/ignore; git config --global core.excludesFile ~/ignore;"
        "mkdir -p ~/.config/git; cp ~/ignore ~/.config/git",
        "git add -A; echo broken > .git/index",
        "git sparse-checkout set --sparse-index elsewhere; [ ! -e folder ]",
    ],
)
def test_the_bundle_is_the_workspace_whatever_became_of_git(project, afterwards):
    project.commit("mkdir folder; echo a | tee file > folder/file")

    result = project.agent(f"set -e; echo b > file; echo b > new; {afterwards}")

    assert project.changes(result) == {"file": "M", "new": "A"}


def test_litter_and_what_setup_and_services_left_stay_out(any_project):
    project = any_project
    project.commit(
        "mkdir -p crate src; touch crate/Cargo.toml src/code lock config; echo '*.log' > .gitignore"
    )
    litter = (
        "src/__pycache__/a.pyc .pytest_cache/v node_modules/a/b .venv/a crate/target/debug/a a.egg-info/PKG "
        ".coverage debug.log .workbench/notes generated/more database/later"
    )

    result = project.agent(
        f"for f in {litter} src/target/code; do mkdir -p $(dirname $f); echo a > $f; done",
        setup=["mkdir generated; touch generated/file src/built; echo changed > lock"],
        services=["mkdir database; echo changed > config"],
        artifacts={"plan.md": "A plan"},
    )

    assert project.changes(result) == {"src/target/code": "A"}


def test_dropping_the_ignore_file_does_not_sweep_in_what_setup_made(project):
    project.commit("echo built > .gitignore")

    result = project.agent("rm .gitignore; touch empty/new", setup=["touch built; mkdir empty"])

    assert project.changes(result) == {".gitignore": "D", "empty/new": "A"}


def test_no_change_is_no_bundle(any_project):
    any_project.commit("echo a > file")
    any_project.commit("echo b > other")

    result = any_project.agent("echo a > file; echo Done")

    assert (result.problem, result.bundle, result.artifact) == (None, None, "Done\n")


def test_a_file_from_an_earlier_stage_can_be_deleted_or_renamed(project):
    project.commit("mkdir old; touch old/file")
    project.commit("mkdir new; touch scratch old/scratch new/file; echo a > old/name")

    result = project.agent("rm -r scratch old/scratch new; mv old/name old/Name")

    gone = dict.fromkeys(["scratch", "old/scratch", "new/file", "old/name"], "D")
    assert project.changes(result) == gone | {"old/Name": "A"}


def test_git_can_move_folders(project):
    project.commit("mkdir -p a 'b c' d/e to; touch a/1 'b c/2' d/e/3 to/4")

    result = project.agent("set -e; git mv -k a/ 'b c' to; git -c a.b=c -C d mv e f")

    added = dict.fromkeys(["to/a/1", "to/b c/2", "d/f/3"], "A")
    assert project.changes(result) == added | dict.fromkeys(["a/1", "b c/2", "d/e/3"], "D")


def test_new_attributes_convert_only_what_is_touched_or_renormalized(any_project):
    project = any_project
    project.commit(r"printf 'a\r\n' | tee calm edited > renormalized; echo a > run.bat")
    script = r"""
        printf '* text\n*.bat eol=crlf\n' > .gitattributes
        printf 'b\r\n' >> edited; git add --renormalize renormalized
    """

    changes = project.changes(project.agent(script))
    project.head = project.sh("git rev-parse refs/result").strip()
    later = project.agent("for n in $(seq 110); do touch $n; done; rm [0-9]*; wc -c < run.bat; touch new")

    assert changes == {".gitattributes": "A", "edited": "M", "renormalized": "M"}
    assert project.sh("git show refs/result:edited refs/result:renormalized") == "a\nb\na\n"
    assert (later.artifact.strip(), project.changes(later)) == ("3", {"new": "A"})


def test_formatters_run_and_a_failing_one_is_passed_over(project):
    project.commit("echo a > file")

    project.changes(project.agent("echo b > file", format=["exit 1", "echo formatted >> file"]))

    assert project.sh("git show refs/result:file") == "b\nformatted\n"


def test_work_is_kept_when_time_runs_out(project):
    project.commit("echo a > file")
    project.output("true")

    result = project.agent("echo b > file; sleep 600", seconds=3)

    assert result.problem.cause == "time"
    assert project.changes(result) == {"file": "M"}


def test_an_oversized_change_is_a_problem_that_keeps_the_artifact(project, monkeypatch):
    monkeypatch.setattr(bundle, "MAX_BUNDLE_BYTES", 100_000)
    project.commit("echo a > file")

    result = project.agent("head -c 200000 /dev/urandom > big; echo Done")

    assert (result.problem, result.bundle, result.artifact) == (
        JobError(cause="agent", message=f"{bundle.TOO_LARGE} {NOT_SAVED}"),
        None,
        "Done\n",
    )


@pytest.mark.parametrize("crowd", [0, 150])
def test_changes_are_found_in_replaced_moved_and_crowded_folders(project, crowd):
    project.commit("mkdir -p a/b/c a/d '[e]'; touch a/b/c/old a/b/kept a/d/moved '[e]/old'")

    result = project.agent(
        "rm -r a/b; mkdir -p a/b/c; touch a/b/kept a/b/c/new; mv a/d a/f; echo b > '[e]/old';"
        f"for n in $(seq {crowd}); do touch a/$n; done"
    )

    assert project.changes(result) == {
        **dict.fromkeys(["a/b/c/old", "a/d/moved"], "D"),
        **dict.fromkeys(["a/b/c/new", "a/f/moved", *(f"a/{n + 1}" for n in range(crowd))], "A"),
        "[e]/old": "M",
    }


def test_a_name_that_is_not_utf8_arrives(project):
    project.commit("echo a > file")

    result = project.agent(r"echo b > $'caf\351'")

    assert project.changes(result) == {"caf\udce9": "A"}
