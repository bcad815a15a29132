import pytest

from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.engine import projects
from flowkeeper.engine.jobs import Need, SuiteWork
from flowkeeper.engine.proof.evidence import Choice, Evidence
from flowkeeper.engine.trees import Trees
from flowkeeper.toolchains.detect import detect
from flowkeeper.toolchains.paths import changes_runner_config, matcher_for_tests
from tests.support import shop
from tests.support.engine import report, snapshot
from tests.support.local_run import Checkout

FILES = {"api/go.mod": b"module api\n", "api/api_test.go": b""}
CONFIG = """
setup: shared
projects:
  - api
  - {path: api/admin, setup: [], test: sh run.sh, uses: [lib, proto/admin.proto]}
  - {path: ./lib/, setup: install, build: make, checks: vet, test: "cd tests && run"}
  - {path: web, setup: [], test: run, uses: api/admin}
"""


@pytest.fixture(scope="module")
def toolchain():
    return detect(FILES, FILES.get, load_catalog({".github/flowkeeper.yml": CONFIG.encode()}).config)


@pytest.mark.parametrize(
    ("changed", "chosen"),
    [
        (["api/main.go", "README.md"], ["api"]),
        (["api/admin/a"], ["api/admin", "web"]),
        (["lib/a"], ["api/admin", "lib", "web"]),
        (["proto/admin.proto"], ["api/admin", "web"]),
        (["docs/guide.md"], []),
        (["website/a"], ["api", "api/admin", "lib", "web"]),
    ],
)
def test_projects_are_chosen_by_the_paths_changed(toolchain, changed, chosen):
    assert projects.touched(toolchain, changed) == chosen


def test_commands_are_detected_and_run_in_each_folder(toolchain):
    api, lib = (projects.commands_for(toolchain, [name]) for name in ("api", "lib"))

    assert api.test.startswith("cd api && go test") and api.needs == ["go"]
    assert (lib.setup, lib.build, lib.checks) == (
        ["shared", "cd lib && install"],
        ["cd lib && make"],
        ["cd lib && vet"],
    )


def test_a_projects_runner_and_tests_are_known_by_their_place_in_it(toolchain):
    paths = "api/admin/run.sh", "lib/pytest.py", "lib/run.sh"

    assert [changes_runner_config(path, None, b"new", toolchain) for path in paths] == [True, True, False]
    assert list(map(matcher_for_tests(toolchain), ("lib/spec/a.rb", "other/spec/a.rb"))) == [True, False]


def test_new_tests_run_only_in_their_project_and_an_exit_code_is_never_a_witness():
    on = snapshot("work")
    evidence = Evidence(
        choice=Choice(trees=Trees(base=on, tests=on, work=on), projects=[], tested=["a", "b"])
    )
    with pytest.raises(Need) as need:
        evidence.suite(SuiteWork(on=on, files=["b/test_new.py"]))
    assert (need.value.work.project, need.value.work.files) == ("b", ["b/test_new.py"])

    plain = report(1).model_copy(update={"cases": None})
    both = projects.joined({"a": plain, "b": report(old="passed")})
    assert {name: case.outcome for name, case in both.cases.items()} == {
        "a: the test command": "error",
        "b: old": "passed",
    }
    assert (both.exit_code, projects.joined({"a": plain}).cases) == (1, None)


AGENT = """\
case $FLOW_STAGE in
  analyze) echo 'The bug is in packages/shop/shop.py.' ;;
  reproduce) cd packages/shop; [ -f installed ] && cp "$(dirname "$0")/new_test" tests/test_total.py ;;
  fix) sed -i 's/prices\\[1:\\]/prices/' packages/shop/shop.py ;;
  verify) echo "VERDICT: PASS" ;;
esac
echo Done.
"""
SHOP = """
projects:
  - path: packages/shop
    setup: touch installed
    build: cp run_tests.py built.py
    test: python3 built.py {TESTS} --junit {REPORT}
  - path: till
    uses: packages/shop
    setup: []
    test: PYTHONPATH=../packages/shop python3 run_tests.py --junit {REPORT}
  - {path: untouched, setup: exit 3, test: exit 4, checks: exit 5}
"""


def test_a_fix_is_proven_in_its_project_and_its_users_while_another_is_never_set_up(tmp_path):
    own = {path: text for path, text in shop.FILES.items() if not path.startswith(".github")}
    files = {f"packages/shop/{path}": text for path, text in own.items()}
    files |= {f"till/{path}": text for path, text in own.items() if path != "shop.py"}
    checkout = Checkout(tmp_path, files | {"untouched/a": "", ".github/flowkeeper.yml": SHOP})
    checkout.write(checkout.tools, {"agent.sh": AGENT})

    with checkout.launch("bugfix", "Totals are wrong", "--gates=auto", *checkout.agent) as process:
        shown = " ".join("".join(process.communicate()).split())

    assert process.returncode == 0, shown
    assert "passed twice after it: packages/shop: tests/test_total.py" in shown, shown
    assert "Whole suite: 3 passed" in shown, shown
    changed = checkout.git("diff", "--name-only", "main", "flow/totals-are-wrong").split()
    assert changed == ["packages/shop/shop.py", "packages/shop/tests/test_total.py"]
