"""Projects that Gradle builds."""

import re
from posixpath import dirname

from flowkeeper.toolchains.projects import jvm
from flowkeeper.toolchains.projects.project import Files, Language, Project
from flowkeeper.toolchains.test_runners.gradle import QUICK_START

MANIFESTS = r"(build|settings)\.gradle(\.kts)?"
OTHER_BUILD = r"(?!buildSrc/|build-logic/).+/settings\.gradle(\.kts)?"
JAVA_VERSION = re.compile(
    r"(?:(?:source|target)Compatibility|options\.release)[ =.(a-zA-Z_'\"]*(?:1[._])?(\d{1,2})\b"
)
USE_WRAPPER = """\
link=~/.tools/bin/gradle
mkdir -p ~/.tools/bin && rm -f "$link"
if bash ./gradlew --version; then
  printf '#!/usr/bin/env bash\\nexec bash %q "$@"\\n' "$PWD/gradlew" > "$link" && chmod +x "$link"
elif ! command -v gradle >/dev/null; then
  echo "error: ./gradlew could not get Gradle, and gradle is not installed." >&2; exit 1
fi # ./gradlew --version"""
# Compilers and test tasks fetch some things only as they run, so they are run, on no test. The class paths
# are fetched apart from that, since a compile error stops it. Such an error is for the tests to report.
FETCH = """\
set -o pipefail
log=$(mktemp)
mkdir -p ~/.gradle
jdks=$(echo ${!JAVA_HOME_*} | tr ' ' ,)
echo "org.gradle.java.installations.fromEnv=$jdks" >> ~/.gradle/gradle.properties
cat > "$log.gradle" <<'END'
allprojects { project ->
  tasks.withType(Test).configureEach { filter.excludeTestsMatching '*'; filter.failOnNoMatchingTests = false }
  tasks.register('fetchClassPaths') { doLast {
    project.configurations.findAll { it.name ==~ /(test)?(?i:compile|runtime)Classpath|jacocoAgent/ }
      .each { it.incoming.artifactView { lenient = true }.files.files }
  } }
}
END
gradle --continue -Dorg.gradle.configuration-cache=false -I "$log.gradle" fetchClassPaths TASK 2>&1 |
  tee "$log" || grep -aqE 'Compilation (failed|error)|^> Task \\S*:TASK( NO-SOURCE)?$' "$log" &&
  ! grep -aq '^ *> Could not resolve all' "$log" # fetch what Gradle needs"""
SETUP_INPUTS = [
    "*.gradle", "*.gradle.kts", "gradle.properties", "*.lockfile", "**/gradle/*.toml", "**/gradle/wrapper/",
    "buildSrc/", "build-logic/",
]  # fmt: skip


def find(files: Files) -> Project | None:
    # A project that has both is tested once, with the tool that starts sooner.
    if not files.matching(MANIFESTS) or "pom.xml" in files:
        return None
    scripts = "\n".join(map(files.text, files.matching(rf"([^/]+/)?{MANIFESTS}")))
    task = "jvmTest" if files.matching(r"(.*/)?src/commonMain/.*") else "test"
    has_wrapper = "gradlew" in files
    steps = [
        *jvm.choose_jdk(list(map(int, JAVA_VERSION.findall(scripts)))),
        *([USE_WRAPPER] if has_wrapper else []),
        f"{QUICK_START}\n{FETCH.replace('TASK', task)}",
    ]
    return Project(
        stack=jvm.language_of(files),
        runner="Gradle",
        setup=steps,
        test=f"gradle --offline {task} {{TESTS}}",
        needs=["javac"] if has_wrapper else ["javac", "gradle"],
        setup_inputs=SETUP_INPUTS,
        weight=jvm.weight_of(files),
        members=["*", *(f"!{dirname(path)}/" for path in files.matching(OTHER_BUILD))],
    )


LANGUAGE = Language(find=find, programs=r"gradlew?", manifests=MANIFESTS)
