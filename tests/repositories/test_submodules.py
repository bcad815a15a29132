from tests.support.checkout import Checkout
from tests.support.runner_project import Project


def test_setup_can_fetch_a_submodule_and_an_agents_change_leaves_its_link_alone(tmp_path):
    library, project = Checkout.create(tmp_path / "library"), Project(tmp_path, "bubblewrap")
    library.commit({"lib.txt": "from the library"})
    project.commit(f"env -u GIT_DIR -u GIT_WORK_TREE git clone -q {library.path} lib")
    setting = "git config -f .gitmodules submodule.lib"
    project.origin = project.commit(f"{setting}.path lib; {setting}.url {library.path}")

    result = project.agent(
        "cp lib/lib.txt copied.txt; echo Done.",
        setup=["git -c protocol.file.allow=always submodule update --init"],
        settings={"sandbox_paths": str(library.path)},
    )

    assert project.changes(result) == {"copied.txt": "A"}
