import pytest

from flowkeeper.toolchains.suite import run_suite
from tests.support import jvm_tests as given
from tests.support.conda import conda_program
from tests.support.jvm import JUNIT_4, JUPITER, SHOP, TESTNG, of_file, prepared
from tests.support.projects import outcomes, write_files

CORE, OLD, NG = (f"{module}/src/test/java/shop" for module in ("core", "old", "ng"))
FILES = {
    "settings.gradle": "include 'core', 'old', 'ng'",
    # One that can't download its Gradle.
    "gradlew": "exit 1",
    "build.gradle": f"""
        subprojects {{
            apply plugin: 'java'
            repositories {{ mavenCentral() }}
            test {{ failFast = true }}
        }}
        project(':core') {{
            dependencies {{
                testImplementation '{JUPITER}'
                testRuntimeOnly 'org.junit.platform:junit-platform-launcher'
            }}
            test {{ useJUnitPlatform() }}
        }}
        project(':old') {{ dependencies {{ testImplementation project(':core'), '{JUNIT_4}' }} }}
        project(':ng') {{
            dependencies {{ testImplementation project(':core'), '{TESTNG}' }}
            test {{ useTestNG() }}
        }}
    """,
    "core/src/main/java/shop/Shop.java": SHOP,
    f"{CORE}/ShopTest.java": given.JUPITER_TESTS,
    f"{CORE}/StopsTest.java": given.JUPITER_STOPS,
    f"{OLD}/OldTest.java": given.JUNIT_4_TESTS,
    "ng/README": "This project has no test yet when setup runs.",
}

pytestmark = pytest.mark.xdist_group("gradle")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder, gradle = tmp_path_factory.mktemp("gradle"), conda_program("gradle", "9.3.1").resolve()
    with prepared(folder, FILES, ".gradle/caches", sandbox_paths=str(gradle.parents[1])) as project:
        write_files(
            folder, {f"{NG}/NgTest.java": given.TESTNG_TESTS, f"{NG}/NewTest.java": given.NAMES_NOTHING}
        )
        yield project


@pytest.fixture(scope="module")
def whole(project):
    return run_suite(*project, [], test_seconds=4)


def test_each_framework_reports_as_it_does_under_maven(whole):
    assert of_file(whole, f"{CORE}/ShopTest.java") == given.JUPITER_OUTCOMES
    assert of_file(whole, f"{OLD}/OldTest.java") == given.JUNIT_4_OUTCOMES
    assert of_file(whole, f"{NG}/NgTest.java") == {"one[0]": "passed", "one[1]": "failed", "halts": "failed"}
    assert whole.cases[f"{CORE}/ShopTest.java::adds"].line == 7
    assert "expected: <3> but was: <1>" in whole.cases[f"{CORE}/ShopTest.java::adds"].message


def test_an_endless_loop_is_pinned_on_its_row_and_the_rest_run(whole):
    assert of_file(whole, f"{CORE}/StopsTest.java") == given.JUPITER_STOPS_OUTCOMES
    assert [name for name, case in whole.cases.items() if case.hung] == [f"{CORE}/StopsTest.java::spins[2]"]
    assert not whole.cut_short


def test_a_file_that_does_not_compile_is_named_with_its_line(whole):
    file = f"{NG}/NewTest.java"

    assert list(whole.unloadable) == [file]
    assert whole.unloadable[file].startswith(f"{file}:2: error: cannot find symbol\n  symbol:")


def test_a_narrowed_run_gives_the_same_ids(project, whole):
    file = f"{CORE}/ShopTest.java"

    project[0].run(f"rm {NG}/NewTest.java")

    report = run_suite(*project, [file])

    assert not report.whole
    assert outcomes(report) == {name: case.outcome for name, case in whole.cases.items() if case.file == file}
