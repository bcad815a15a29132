"""Submodules and LFS files, from the playground into a real sandbox. git-lfs is the other client."""

import base64
import subprocess
from dataclasses import replace

import pytest

from flowkeeper.engine.jobs import Job, PushWork
from flowkeeper.git import policy
from flowkeeper.git.lfs import Pointer
from flowkeeper.git.repository import GitRemote, Repository
from flowkeeper.git.source import Source, web_url, without_login
from flowkeeper.git.submodules import fetch_all
from flowkeeper.settings import Settings
from tests.support import engine
from tests.support.checkout import PLAIN_GIT, Checkout
from tests.support.loopback import recording_server
from tests.support.runner_project import Project
from tests.support.submodules import link_submodules

TRACKED = {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"}


class Clone(Checkout):
    @classmethod
    def of(cls, place, repo, folder):
        login = base64.b64encode(f"x-access-token:{place.stage.installation.mint().text}".encode()).decode()
        settings = {
            f"http.{repo.clone_url}.extraHeader": f"Authorization: Basic {login}",
            "filter.lfs.process": "git-lfs filter-process",
            "lfs.locksverify": "false",
        }
        options = [f"--config={key}={value}" for key, value in settings.items()]
        subprocess.run(["git", "clone", "-q", *options, repo.clone_url, folder], env=PLAIN_GIT, check=True)
        return cls(folder)

    def publish(self, files):
        self.commit(files)
        self.git("lfs", "push", "origin", "HEAD")
        self.git("push", "--no-verify")


def library(place, name, **options):
    return place.hub.create_repo(f"acme/{name}", {"name.txt": f"{name}\n"}, **options)


@pytest.fixture
def project(place, tmp_path):
    (tmp_path / "jobs").mkdir()
    project = Project(tmp_path / "jobs", "bubblewrap")
    project.bare = place.repository.path
    return project


def start(place, project, **settings):
    run = place.start()
    project.origin = project.head = run.spec.origin
    project.source = place.remote_with(**settings).source(run)
    return run


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_submodules_are_there_by_any_kind_of_address_and_are_no_change(place, project, sandbox):
    outer, inner = library(place, "outer"), library(place, "inner")
    link_submodules(outer, inner=("git@127.0.0.1:acme/inner.git", inner))
    link_submodules(place.repo, outer=("../outer.git", outer), plain=(inner.clone_url, inner))
    start(place, project)
    project.sandbox, setup = sandbox, ["git submodule update --init --recursive"]
    look = "cat {outer,outer/inner,plain}/name.txt; git -C outer rev-list --count HEAD; git status -s"

    result = project.agent(f"({look}) > ~/seen; cp ~/seen seen; cat seen", setup=setup)

    assert (result.artifact.split(), result.missing) == (["outer", "inner", "inner", "3"], [])
    assert project.changes(result) == {"seen": "A"}


def test_a_private_submodule_is_fetched_only_while_it_is_listed(place, project):
    secret = library(place, "secret", private=True)
    place.hub.install(place.stage.app, secret)
    link_submodules(place.repo, lib=("../secret", secret))
    look = "cat lib/name.txt; cat .git/config lib/.git/config /run/flowkeeper/history/*config; env"

    results = []
    for listed in ("", "Acme/Secret", "acme/other:acme/secret"):
        start(place, project, private_submodules=listed)
        results.append(project.run(look))

    assert [result.commands[0].log.startswith("secret\n") for result in results] == [False, True, False]
    assert "add acme/secret to FLOWKEEPER_PRIVATE_SUBMODULES" in results[0].missing[0]
    assert results[1].missing == [] and "ghs_" not in results[1].commands[0].log


def test_a_change_may_move_a_submodule_but_not_choose_where_one_comes_from(place, project):
    lib, gone, other = (library(place, name) for name in ("lib", "gone", "other"))
    link_submodules(place.repo, lib=("../lib", lib), gone=("../gone", gone))
    start(place, project)
    lib.commit("main", {"name.txt": "newer\n"})
    link_submodules(place.repo, lib=("../other", lib), added=("../other", other))
    script = "commit refs/heads/main\ncommitter m <m> 1 +0000\ndata 0\nfrom main^0\nD gone\n"
    place.repo.git.run("fast-import", "--quiet", stdin=script.encode())
    project.head = place.repository.fetch(place.remote.git_remote(), "HEAD")

    result = project.run("cat lib/name.txt; ls -A added; [ ! -e gone ] && git status -s")

    assert (result.commands[0].log, result.commands[0].exit_code) == ("newer\n", 0)
    assert result.missing == [
        "The submodule added could not be fetched. The trusted commit's .gitmodules has no address for it."
    ]


def test_a_private_address_needs_listing_and_gets_no_token(place, project):
    lib = library(place, "lib")
    with recording_server() as server:
        url = f"http://localhost:{server.server_port}/acme/lib"
        place.repo.commit(
            "main", {**TRACKED, "a.bin": Pointer("a" * 64, 9).text, ".lfsconfig": f"[lfs]\nurl = {url}\n"}
        )
        link_submodules(place.repo, lib=(url, lib), local=(lib.git.path, lib))
        start(place, project)
        project.source = Source(
            "https://git.example/acme/shop.git", sign_in=pytest.fail, private_submodules="*"
        )
        refused = project.run("true", setup=["cat lib/name.txt"])
        assert server.requests == []
        project.source = replace(project.source, private_hosts="localhost")
        project.run("true")

    assert refused.problem.message.count("FLOWKEEPER_PRIVATE_HOSTS") == 2
    assert "is not on the web" in refused.missing[2]
    assert server.requests[0] == "/acme/lib/objects/batch" and "/acme/lib/info/refs" in server.requests[1]


def test_a_submodule_that_could_not_be_fetched_is_tried_again(place, project):
    lib = library(place, "lib", private=True)
    link_submodules(place.repo, lib=("../lib", lib))
    start(place, project)

    assert "The submodule lib could not be fetched" in project.agent("cat").artifact
    lib.private = False
    assert project.output("cat lib/name.txt") == "lib\n"


def test_lfs_files_have_their_content_and_an_edit_reaches_the_server(place, project, tmp_path):
    place.repo.private = True
    large = bytes(range(256)) * 1000
    Clone.of(place, place.repo, tmp_path / "first").publish(
        {**TRACKED, "kept.bin": large, "é dit.bin": "one\n", "moved.bin": "moves\n"}
    )
    place.repo.commit("main", {"lost.bin": Pointer("a" * 64, 9).text})
    run = start(place, project)
    edits = """touch kept.bin; git status -s; wc -c < kept.bin
    echo two >> 'é dit.bin'; echo new > new.bin; mv moved.bin to.bin"""

    result = project.agent(edits, setup=["git lfs install --local && git lfs pull --include=kept.bin"])
    change = policy.accept(
        place.repository,
        result.bundle,
        run.spec.base,
        writes="all",
        toolchain=run.spec.toolchain,
        message="Fix",
    )

    assert result.artifact.split() == [str(len(large))]
    assert "lost.bin. They are only pointers. The LFS server says: Object does not exist" in result.missing[0]
    assert sorted(change.changed) == ["moved.bin", "new.bin", "to.bin", "é dit.bin"]
    # Another machine goes on, with only the stored bundle.
    bundle = place.repository.export([change.snapshot.commit], project.origin)
    place.repository = Repository(tmp_path / "another.git")
    place.remote = place.remote_with()
    place.repository.fetch(place.remote.git_remote(), "HEAD")
    place.repository.restore(bundle)
    project.bare, project.head = place.repository.path, change.snapshot.commit
    assert project.output("cat 'é dit.bin' new.bin; git status -s") == "one\ntwo\nnew\n"

    work = PushWork(work=change.snapshot, documents={}, expected=None)
    pushed = place.push(
        run, Job(key="fix.1.1", stage="fix", created_at=engine.START, runs_on="host", notes=0, work=work)
    )
    place.repo.commit("main", {"lost.bin": None})
    clone = Clone.of(place, place.repo, tmp_path / "second")
    clone.git("checkout", pushed.head, "--", "é dit.bin", "new.bin", "to.bin")
    assert [(clone.path / name).read_text() for name in ("é dit.bin", "new.bin", "to.bin")] == [
        "one\ntwo\n",
        "new\n",
        "moves\n",
    ]
    assert clone.git("show", f"{pushed.head}:new.bin").startswith("version https://git-lfs")


@pytest.mark.parametrize(
    ("given", "web"),
    [
        ("git@Git.example:acme/lib.git", "http://git.example:8080/acme/lib.git"),
        ("ssh://git@git.example:2222/acme/lib", "http://git.example:8080/acme/lib"),
        ("ssh://git@other.example:2222/lib/", "https://other.example/lib"),
        ("git://other.example/lib", "https://other.example/lib"),
        ("https://name:secret@other.example/a/../lib?key=1", "https://other.example/lib"),
        *((given, None) for given in ("file:///srv/lib", "/srv/lib", "ext::sh -c x", "--upload-pack=x", "")),
    ],
)
def test_an_address_is_fetched_over_http_or_not_at_all(given, web):
    assert web_url(given, "http://git.example:8080/acme/shop.git") == web


def test_origins_address_keeps_no_credential():
    kept = ["git@git.example:a/b.git", "ssh://git@git.example/a", "/srv/a@b"]
    cleaned = ["https://token@git.example/a", "https://name:p@ss@git.example/a?token=1"]

    assert list(map(without_login, kept + cleaned)) == kept + ["https://git.example/a"] * 2
    assert without_login("git-crypt2::https://me:secret@git.example/a") == "git-crypt2::https://git.example/a"


def test_the_command_line_signs_in_with_the_persons_helper_only_where_that_is_listed(place, tmp_path):
    secret = library(place, "secret", private=True)
    place.hub.install(place.stage.app, secret)
    head = link_submodules(place.repo, lib=("../secret", secret))
    clone = Clone.of(place, place.repo, tmp_path / "clone")
    answer = f"echo username=x-access-token; echo password={place.stage.installation.mint().text}"
    clone.git("config", "credential.helper", f"!{answer}; :")
    source = Source.of_checkout(Settings(), clone.path)
    place.repository.fetch(GitRemote(str(clone.path)), "HEAD")

    unlisted, listed = (
        fetch_all(replace(source, private_submodules=names), place.repository, head, head)
        for names in ("", "acme/secret")
    )

    assert "is private or gone" in unlisted.missing[0]
    assert (listed.missing, listed.modules[1].path) == ([], "lib")
