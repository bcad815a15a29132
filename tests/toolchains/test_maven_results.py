import pytest

from flowkeeper.toolchains.suite import run_suite
from tests.support import jvm_tests as given
from tests.support.jvm import JUNIT_4, JUPITER, SHOP, TESTNG, build, of_file, plugin, pom, prepared
from tests.support.projects import outcomes, write_files

ALWAYS_FAILS = """<executions><execution><goals><goal>enforce</goal></goals>
    <configuration><rules><alwaysFail/></rules></configuration></execution></executions>"""
# It would find no licence in any file, and it refuses a Maven older than 3.9.
RAT = """<plugin><groupId>org.apache.rat</groupId><artifactId>apache-rat-plugin</artifactId>
    <version>0.18</version><inherited>false</inherited>
    <executions><execution><phase>validate</phase><goals><goal>check</goal></goals></execution></executions>
    </plugin>"""
OWN_OPTIONS = "<configuration><argLine>-Dshop=open</argLine></configuration>"
PARENT = "<parent><groupId>shop</groupId><artifactId>all</artifactId><version>1</version></parent>"
MODULES = """<packaging>pom</packaging>
    <modules><module>core</module><module>old</module><module>ng</module></modules>"""
CORE, OLD, NG = (f"{module}/src/test/java/shop" for module in ("core", "old", "ng"))
FILES = {
    "pom.xml": pom("all", more=MODULES + build(plugin("enforcer", "3.4.1", ALWAYS_FAILS), RAT)),
    "core/pom.xml": pom("core", JUPITER, more=PARENT + build(plugin("surefire", "3.2.5"))),
    "core/src/main/java/shop/Shop.java": SHOP,
    f"{CORE}/ShopTest.java": given.JUPITER_TESTS,
    f"{CORE}/StopsTest.java": given.JUPITER_STOPS,
    f"{CORE}/GoneTest.java": "package shop; class GoneTest { @org.junit.jupiter.api.Test void gone() {} }",
    "old/pom.xml": pom(
        "old", JUNIT_4, "shop:core:1", more=PARENT + build(plugin("surefire", "2.12.4", OWN_OPTIONS))
    ),
    f"{OLD}/OldTest.java": given.JUNIT_4_TESTS,
    f"{OLD}/RowsTest.java": """\
        package shop;
        import org.junit.*;
        import org.junit.runners.Parameterized;
        @org.junit.runner.RunWith(Parameterized.class)
        public class RowsTest {
            @Parameterized.Parameters(name = "{0}")
            public static Object[] rows() { return new Object[] {new Object()}; }
            @Parameterized.Parameter public Object row;
            @Test public void hasOptions() { Assert.assertEquals("open", System.getProperty("shop")); }
        }
    """,
    f"{OLD}/UnbuiltTest.java": """\
        package shop;
        public class UnbuiltTest {
            int total = Shop.total();
            @org.junit.Test public void sells() {}
        }
    """,
    "ng/pom.xml": pom("ng", TESTNG, "shop:core:1", more=PARENT + build(plugin("surefire", "3.2.5"))),
    # This module has no test yet when setup runs.
    "ng/src/main/java/shop/test/Marker.java": "package shop.test; class Marker {}",
}
ADDED = {f"{NG}/NgTest.java": given.TESTNG_TESTS, f"{NG}/NewTest.java": given.NAMES_NOTHING}

pytestmark = pytest.mark.xdist_group("maven")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("maven")
    with prepared(folder, FILES, ".m2/repository") as (shell, toolchain):
        (folder / CORE / "GoneTest.java").unlink()
        write_files(folder, ADDED)
        yield shell, toolchain


@pytest.fixture(scope="module")
def whole(project):
    return run_suite(*project, [], test_seconds=4)


def test_junit_5_tells_a_tests_own_failure_from_a_hooks(whole):
    file = f"{CORE}/ShopTest.java"

    assert of_file(whole, file) == given.JUPITER_OUTCOMES
    assert [whole.cases[f"{file}::{name}"].line for name in ("adds", "one[2]", "Empty::adds")] == [7, 10, 12]
    message = whole.cases[f"{file}::Stocked::sells"].message
    assert message.startswith("java.lang.ArrayIndexOutOfBoundsException")
    assert "at shop.Shop.total(Shop.java:3)" in message
    assert whole.exit_code != 0


def test_junit_4_runs_with_the_projects_own_options_and_has_no_addresses_in_its_ids(whole):
    assert of_file(whole, f"{OLD}/RowsTest.java") == {"hasOptions[java.lang.Object]": "passed"}
    assert of_file(whole, f"{OLD}/UnbuiltTest.java") == {"sells": "error"}


def test_an_endless_loop_is_pinned_on_its_row_and_the_rest_run(whole):
    assert of_file(whole, f"{CORE}/StopsTest.java") == given.JUPITER_STOPS_OUTCOMES
    [hung] = [case for case in whole.cases.values() if case.hung]
    assert "shop.Shop.spin(Shop.java:4)" in hung.message
    assert not whole.cut_short


def test_a_test_that_ends_the_jvm_has_failed_and_the_rest_run(whole):
    assert of_file(whole, f"{OLD}/OldTest.java") == given.JUNIT_4_OUTCOMES
    assert "shop.Shop.quit(Shop.java:5)" in whole.cases[f"{OLD}/OldTest.java::quits"].message
    assert of_file(whole, f"{NG}/NgTest.java") == {"one[1]": "passed", "one[2]": "failed", "halts": "failed"}


def test_a_file_that_does_not_compile_is_named_with_its_line_and_left_in_place(project, whole):
    file = f"{NG}/NewTest.java"

    assert list(whole.unloadable) == [file]
    assert whole.unloadable[file].startswith(f"{file}:2: error: cannot find symbol\n  symbol:")
    assert "discount()" in whole.unloadable[file]
    assert project[0].run(f"test -f {file}").exit_code == 0


def test_a_listing_has_the_ids_of_a_run_and_calls_no_test(project, whole):
    listed = run_suite(*project, [], test_seconds=4, lists=True)

    assert (listed.is_listing, listed.has_hung, listed.cut_short) == (True, False, False)
    assert listed.cases.keys() == whole.cases.keys()


def test_a_deleted_test_leaves_no_class_behind(whole):
    assert not [name for name in whole.cases if "gone" in name]


def test_a_narrowed_run_gives_the_same_ids(project, whole):
    files = [f"{CORE}/ShopTest.java", f"{OLD}/RowsTest.java"]

    report = run_suite(*project, files)

    assert not report.whole
    assert not report.unloadable
    assert outcomes(report) == {
        name: case.outcome for name, case in whole.cases.items() if case.file in files
    }


def test_a_bare_pom_runs_junit_5_and_reports_an_error_in_its_source(tmp_path):
    file = "src/test/java/shop/ShopTest.java"
    files = {
        "pom.xml": pom(
            "shop",
            JUPITER,
            more="<properties><maven.compiler.release>11</maven.compiler.release></properties>",
        ),
        "mvnw": "exit 1",
        "src/main/java/shop/Shop.java": SHOP.replace("prices[0]", "missing"),
        # Too long for the compiler on Java's usual stack.
        "src/test/java/Chain.java": 'class Chain { Object text = ""' + ".trim()" * 2000 + "; }",
        file: given.JUPITER_TESTS,
    }
    with prepared(tmp_path, files, ".m2/repository") as project:
        broken = run_suite(*project, [file])
        write_files(tmp_path, {"src/main/java/shop/Shop.java": SHOP})
        mended = run_suite(*project, [file])

    assert (broken.cases, list(broken.unloadable)) == ({}, ["src/main"])
    assert broken.unloadable["src/main"].startswith(
        "src/main/java/shop/Shop.java:3: error: cannot find symbol"
    )
    assert of_file(mended, file) == given.JUPITER_OUTCOMES


def test_kotlin_names_its_tests_and_its_compilers_errors(tmp_path):
    kotlin = """<plugin><groupId>org.jetbrains.kotlin</groupId><artifactId>kotlin-maven-plugin</artifactId>
        <version>2.0.21</version><executions><execution><goals><goal>test-compile</goal></goals></execution>
        </executions></plugin>"""
    libraries = JUPITER, "org.jetbrains.kotlin:kotlin-stdlib:2.0.21"
    file, new = "src/test/java/CartTest.kt", "src/test/java/NewTest.kt"
    tests = {
        file: """\
            package shop
            import org.junit.jupiter.api.Test
            class CartTest {
                @Test fun `adds up (twice)`() = check(1 + 1 == 3)
            }
            class EmptyCartTest { @Test fun isFree() {} }
        """,
        new: "class NewTest {\n  fun discounts() = discount()\n}",
    }
    with prepared(
        tmp_path, {"pom.xml": pom("a", *libraries, more=build(kotlin))}, ".m2/repository"
    ) as project:
        write_files(tmp_path, tests)
        report = run_suite(*project, [file])

    assert of_file(report, file) == {"adds up (twice)": "failed", "EmptyCartTest::isFree": "passed"}
    assert report.cases[f"{file}::adds up (twice)"].line == 4
    assert report.unloadable == {new: f"{new}:2: error: Unresolved reference 'discount'."}
