"""Projects that Maven builds."""

import re
from collections.abc import Iterator
from posixpath import normpath
from xml.etree.ElementTree import Element

from flowkeeper.toolchains import pom
from flowkeeper.toolchains.projects import jvm
from flowkeeper.toolchains.projects.project import Files, Language, Project
from flowkeeper.toolchains.test_runners.jvm import QUICK_START

MAX_POMS = 200
# The compiler runs inside Maven, and recurses once for each call in a long chain.
DEEP_STACK = "-Xss16m"
# Plugins that check or report, and that projects bind to the phases before `test`.
SKIPPED = [
    "animal.sniffer", "buildinfo", "checkstyle", "cpd", "cyclonedx", "dependency-check", "detekt",
    "editorconfig", "enforcer", "findbugs", "fmt", "forbiddenapis", "formatter", "gcf", "impsort", "jacoco",
    "japicmp", "ktlint", "license", "maven.buildNumber", "maven.gitcommitid", "maven.javadoc", "mdep.analyze",
    "modernizer", "pmd", "prettier", "rat", "revapi", "sort", "spdx", "spotbugs", "spotless",
    "spotless.apply", "spotless.check", "spring-javaformat",
]  # fmt: skip
NO_CHECKS = [*(f"-D{name}.skip" for name in SKIPPED), "-Dlicense.skipCheckLicense"]
QUIET_DOWNLOADS = "-Dorg.slf4j.simpleLogger.log.org.apache.maven.cli.transfer.Slf4jMavenTransferListener=warn"
# Where a project names no version, Maven 3.8 takes one from before JUnit 5.
SUREFIRE = "org.apache.maven.plugins:maven-surefire-plugin:3.2.5:test@default-test"
USE_WRAPPER = """\
if home=$(bash ./mvnw --batch-mode --version | sed -n 's/^Maven home: //p') && [ -n "$home" ]; then
  mkdir -p ~/.tools/bin && ln -sf "$home/bin/mvn" ~/.tools/bin/mvn
elif ! command -v mvn >/dev/null; then
  echo "error: ./mvnw could not get Maven, and mvn is not installed." >&2; exit 1
fi # ./mvnw --version"""
# Surefire fetches its provider only when it has a class to run and is about to start a JVM. So it is given
# the frameworks' own classes too, and a JVM that only prints its version. A compile error is for the tests to
# report. Even a plugin that is skipped refuses a Maven that is too old for it, as Debian 12's often is.
FETCH = """\
log=$(mktemp)
fetch() {{
  mvn --batch-mode --fail-never $FLOW_MAVEN_OPTIONS {goals} -Dmaven.compiler.failOnError=false \\
    -DdependenciesToScan=junit:junit,org.opentest4j:opentest4j,org.testng:testng '-Dtest=*#none' \\
    -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false -Dmaven.surefire.debug=-version &> "$log"
}}
fetch
if grep -aq 'requires Maven version .*3\\.[89]' "$log"; then
  (cd "$(mktemp -d)" && mvn --batch-mode org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy \\
    -Dartifact=org.apache.maven:apache-maven:{maven}:tar.gz:bin -DoutputDirectory=. &&
    mkdir -p ~/.tools/bin && tar -xzf ./*.tar.gz -C ~/.tools) || exit
  ln -sf ~/.tools/apache-maven-{maven}/bin/mvn ~/.tools/bin/mvn && hash -r && fetch
fi
cat "$log"
grep -aqE 'T E S T S|BUILD SUCCESS|Compilation failure' "$log" # fetch what Maven needs"""
NEWER_MAVEN = "3.9.11"
VERSION_PROPERTY = re.compile(
    r"maven\.compiler\.(release|source|target|test(Release|Source))|(java|jdk)\.version"
)


def find(files: Files) -> Project | None:
    if "pom.xml" not in files:
        return None
    paths = sorted(files.matching(r"(?!(.*/)?src/)(.*/)?pom\.xml"), key=len)[:MAX_POMS]
    poms = [pom.parse(files.text(path)) for path in paths]
    versions = list(_java_versions(poms[0]))
    # A parent from elsewhere may set anything.
    stands_alone = poms[0].findtext("parent/groupId", "org.sonatype.oss") == "org.sonatype.oss"
    names_surefire = not stands_alone or _has_version(poms, "maven-surefire-plugin")
    goals = "clean test" if names_surefire else f"clean process-test-classes {SUREFIRE}"
    # Maven 3.8's own compiler plugin knows no `release`. Today's JDKs refuse its default, and old versions.
    names_compiler = not stands_alone or _has_version(poms, "maven-compiler-plugin") or _sets_source(poms)
    options, version = [*NO_CHECKS], max(versions, default=8)
    if version < 8 or not names_compiler:
        options += [f"-Dmaven.compiler.{end}={max(8, version)}" for end in ("source", "target")]
    has_wrapper = "mvnw" in files
    return Project(
        stack=jvm.language_of(files),
        runner="Maven",
        setup=[
            *jvm.choose_jdk(versions),
            *([USE_WRAPPER] if has_wrapper else []),
            FETCH.format(goals=goals, maven=NEWER_MAVEN),
        ],
        test=f"mvn --offline $FLOW_MAVEN_OPTIONS {goals} {{TESTS}}",
        needs=["javac"] if has_wrapper else ["javac", "mvn"],
        setup_inputs=["pom.xml", "**/.mvn/"],
        weight=jvm.weight_of(files),
        members=[normpath(name.text.strip()) for name in poms[0].iter("module") if name.text],
        env={
            "FLOW_MAVEN_OPTIONS": " ".join(options),
            "MAVEN_OPTS": f"{QUICK_START} {DEEP_STACK} {QUIET_DOWNLOADS}",
        },
    )


def _has_version(poms: list[Element], plugin: str) -> bool:
    return any(found.findtext("version") for root in poms for found in pom.plugins(root, plugin))


def _sets_source(poms: list[Element]) -> bool:
    return any(root.findtext("properties/maven.compiler.source") for root in poms)


def _java_versions(root: Element) -> Iterator[int]:
    """What it compiles for, and the least that it asks to be built with. Profiles are for other JDKs."""
    properties = {element.tag: element.text or "" for element in root.iterfind("properties/*")}
    settings = [text for name, text in properties.items() if VERSION_PROPERTY.fullmatch(name)]
    for build in root.iterfind("build"):
        settings += [element.text or "" for element in build.iterfind(".//requireJavaVersion/version")]
        for plugin in pom.plugins(build, "maven-compiler-plugin"):
            parts = plugin.iterfind(".//configuration/*")
            settings += [part.text or "" for part in parts if part.tag in ("release", "source", "target")]
    for setting in settings:
        filled = pom.REFERENCE.sub(lambda name: properties.get(name[1], ""), setting)
        if version := re.match(r"\s*\[?(?:1\.)?(\d{1,2})\b", filled):
            yield int(version[1])


LANGUAGE = Language(find=find, programs=r"mvnw?", manifests=r"pom\.xml", test_paths=jvm.TEST_PATHS)
