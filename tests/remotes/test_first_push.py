from datetime import timedelta

from flowkeeper.engine.jobs import PushWork
from flowkeeper.git.repository import Repository
from flowkeeper.remotes.remote import CheckoutRemote
from flowkeeper.settings import Settings
from tests.support.engine import World
from tests.support.runner_project import Project


def test_a_first_push_that_landed_unheard_is_found_again_by_a_later_job(tmp_path):
    project = Project(tmp_path, "none")
    commit = project.commit("echo shop > shop.py")
    remote = CheckoutRemote(Repository(tmp_path / "host.git"), str(project.bare), [], Settings())
    remote.repository.fetch(remote.git_remote(), "HEAD")
    run, work = World().run, remote.repository.snapshot(commit)
    run.branch.parent = commit
    push, [job] = PushWork(work=work, documents={".flow/plan.md": "Plan."}, expected=None), run.jobs.values()

    first = remote.push(run, job, push)
    later = job.model_copy(update={"created_at": job.created_at + timedelta(minutes=5)})

    assert remote.push(run, later, push) == first
