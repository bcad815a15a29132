import pytest

from flowkeeper.toolchains.paths import changes_runner_config, matcher_for_tests
from flowkeeper.toolchains.projects.jvm import choose_jdk
from flowkeeper.toolchains.test_runners.known import has_results
from tests.support.jvm import JUNIT_4, JUPITER, build, plugin, pom
from tests.support.projects import outcomes, toolchain_of, write_files
from tests.support.shell import shell_in

A_TEST = {"src/test/java/ShopTest.java": ""}
MAVEN = toolchain_of({"pom.xml": pom("shop"), **A_TEST})


def test_maven_is_chosen_where_both_tools_could_build():
    toolchain = toolchain_of({"pom.xml": pom("shop"), "build.gradle": "", **A_TEST})

    assert (toolchain.detected, toolchain.needs, toolchain.suites) == ("Java, Maven", ["javac", "mvn"], [])


@pytest.mark.parametrize(
    ("root", "text", "manifest"),
    [
        ("pom.xml", pom("all", more="<modules><module>./a</module></modules>"), "pom.xml"),
        ("settings.gradle.kts", 'include("a")', "build.gradle.kts"),
    ],
)
def test_modules_are_tested_by_their_parents_command(root, text, manifest):
    files = {root: text, f"a/{manifest}": "", "a/src/test/kotlin/ShopTest.kt": ""}

    toolchain = toolchain_of(files)

    assert toolchain.detected.startswith("Kotlin")
    assert not toolchain.test.startswith("cd ")
    assert toolchain.suites == []


@pytest.mark.parametrize(
    ("path", "is_test"),
    [
        ("core/src/test/java/shop/Helper.java", True),
        ("src/test/resources/sample/src/main/java/A.java", True),
        ("src/integrationTest/kotlin/Flow.kt", True),
        ("src/testFixtures/java/Carts.java", True),
        ("lib/src/commonTest/resources/cart.json", True),
        ("tests/sample/src/main/java/A.java", True),
        ("src/main/java/shop/test/Runner.java", False),
        ("core/src/main/kotlin/shop/fixtures/Match.kt", False),
        ("src/jvmMain/kotlin/shop/tests/Exam.kt", False),
        ("src/main/resources/test-page.html", False),
        ("src/main/java/shop/LoadTest.java", False),
    ],
)
def test_a_files_source_set_says_whether_it_is_a_test(path, is_test):
    assert matcher_for_tests(MAVEN)(path) == is_test


def properties(**values):
    return f"<properties>{''.join(f'<{name}>{text}</{name}>' for name, text in values.items())}</properties>"


def profile(activation):
    body = f"<id>quick</id><activation>{activation}</activation>{properties(skipTests='true')}"
    return f"<profiles><profile>{body}</profile></profiles>"


SUREFIRE = build(plugin("surefire", "3.2.5", "<configuration><excludes>${left}</excludes></configuration>"))
POM_CHANGES = {
    "a dependency": (pom("a", JUNIT_4), pom("a", JUNIT_4, JUPITER), False),
    "another plugin": (pom("a"), pom("a", more=build(plugin("jar", "3.3.0"))), False),
    "a new module's pom": (None, pom("a", JUNIT_4), False),
    "another property": (pom("a", more=SUREFIRE), pom("a", more=SUREFIRE + properties(other=1)), False),
    "a comment": (pom("a", more=SUREFIRE), pom("a", more=SUREFIRE.replace("<exc", "<!--x-->\n<exc")), False),
    "surefire": (pom("a"), pom("a", more=SUREFIRE), True),
    "a switch": (pom("a"), pom("a", more=properties(**{"maven.test.skip": "true"})), True),
    "what surefire reads": (pom("a", more=SUREFIRE), pom("a", more=SUREFIRE + properties(left="A")), True),
    "a profile's trigger": (pom("a", more=profile("")), pom("a", more=profile("<jdk>[8,)</jdk>")), True),
    "the folder": (pom("a"), pom("a", more="<testSourceDirectory>x</testSourceDirectory>"), True),
    "no XML": (pom("a"), pom("a", more="&nbsp;"), True),
}
SCRIPT = """plugins { id 'java' }
dependencies {
    testImplementation 'junit:junit:4.13.2'
}
test {
    useJUnit() // the old one
}
version = '1'
"""
SCRIPT_CHANGES = {
    "a dependency": (SCRIPT.replace("    testImpl", "    api kotlin('test')\n    testImpl"), False),
    "the version": (SCRIPT.replace("'1'", "'2 { test'"), False),
    "a comment": (SCRIPT.replace("the old one", "test }"), False),
    "the block": (SCRIPT.replace("useJUnit()", "useJUnit()\n    exclude '**/Shop*'"), True),
    "one line": (SCRIPT + "test.enabled = false", True),
    "by type": (SCRIPT + "tasks.withType<Test> {\n  ignoreFailures = true\n}", True),
    "by name": (SCRIPT + 'tasks.named("test") {\n  onlyIf { false }\n}', True),
}


@pytest.mark.parametrize(("before", "after", "configures"), POM_CHANGES.values(), ids=POM_CHANGES)
def test_only_the_test_settings_of_a_pom_configure_the_runner(before, after, configures):
    assert changes_runner_config("a/pom.xml", before and before.encode(), after.encode(), MAVEN) == configures


@pytest.mark.parametrize("name", ["build.gradle", "a/build.gradle.kts"])
@pytest.mark.parametrize(("after", "configures"), SCRIPT_CHANGES.values(), ids=SCRIPT_CHANGES)
def test_only_the_test_settings_of_a_gradle_script_configure_the_runner(name, after, configures):
    assert changes_runner_config(name, SCRIPT.encode(), after.encode(), MAVEN) == configures


@pytest.mark.parametrize("path", [".mvn/maven.config", "src/test/resources/junit-platform.properties"])
def test_the_tools_own_files_configure_the_runner(path):
    assert changes_runner_config(path, None, b"x", MAVEN)


@pytest.mark.parametrize(
    ("command", "expected"),
    [("./mvnw -q verify", True), ("cd app && ./gradlew check", True), ("mvn install && mvn test", False)],
)
def test_a_configured_command_that_calls_the_tool_once_gives_each_result(command, expected):
    assert has_results(command) == expected


@pytest.mark.parametrize(("wanted", "chosen"), [(11, "17"), (21, "23"), (6, "11"), (30, "17")])
def test_the_usual_jdk_is_kept_unless_another_suits_better(tmp_path, wanted, chosen):
    versions = (11, 17, 23, 24)
    write_files(tmp_path, {f"{each}/bin/javac": f"#!/bin/sh\necho javac {each}.0.1" for each in versions})
    named = " ".join(f"JAVA_HOME_{each}=$PWD/{each}" for each in versions)
    machine = f"chmod +x */bin/*; unset ${{!JAVA_HOME_*}}; {named}; PATH=~/.tools/bin:$PWD/17/bin:$PATH\n"

    with shell_in(tmp_path) as shell:
        shell.run(machine + choose_jdk([5, wanted])[0])
        done = shell.run(f"{machine}javac")

    assert done.output == f"javac {chosen}.0.1\n"


@pytest.mark.parametrize(
    ("manifest", "wrapper", "program"), [("pom.xml", "mvnw", "mvn"), ("build.gradle", "gradlew", "gradle")]
)
def test_a_wrapper_that_works_chooses_the_program(tmp_path, manifest, wrapper, program):
    files = {manifest: "", wrapper: 'echo "Maven home: $PWD/own"', "own/bin/mvn": "#!/bin/sh\n. ./mvnw"}
    write_files(tmp_path, files)
    (tmp_path / "own/bin/mvn").chmod(0o755)

    with shell_in(tmp_path) as shell:
        assert shell.run(toolchain_of(files | A_TEST).setup[0]).exit_code == 0
        assert shell.run(program).output == "Maven home: /workspace/own\n"


def test_junit_xml_is_judged_by_its_stack_and_not_by_its_words(suite):
    def case(name, *frames):
        stack = "".join(f"\n\tat {frame}(A.java:1)" for frame in frames)
        return f'<testcase classname="a.A" name="{name}"><error>a.FixtureError{stack}</error></testcase>'

    cases = [
        case("setupWizardKeepsName", "a.Wizard.setUp", "a.A.setupWizardKeepsName"),
        case("matches(String)[1]", "java.base/java.util.regex.Pattern.compile", "a.A.lambda$matches$0"),
        case("overflows", "a.Shop.total", "a.Shop.total"),
        case("sells", "a.Shop.open", "a.A.prepare"),
        case("initializationError"),
    ]

    report = suite({"report": f"<testsuite>{''.join(cases)}</testsuite>"}, test="cp report {REPORT}")

    assert list(outcomes(report).values()) == ["failed", "failed", "failed", "error", "error"]
