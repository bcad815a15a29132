"""What Maven's and Gradle's projects share: their layout, and the choice of a JDK."""

from flowkeeper.toolchains.projects.project import Files
from flowkeeper.toolchains.reports.jvm_sources import TEST_SOURCE

KINDS = ("java", "kotlin", "groovy", "scala", "resources")
# A package may have any name, so only its source set says whether it holds tests.
TEST_PATHS = [
    *(f"!**/src/{sources}/{kind}*/**" for sources in ("main", "*Main") for kind in KINDS),
    *(f"**/src/{tests}/{kind}*/**" for tests in ("test*", "*Test", "*-test", "it") for kind in KINDS),
    *(f"{folder}/**/src/main/**" for folder in ("/test", "/tests", "**/src/it", "**/src/test")),
]
# What is linked into ~/.tools/bin goes first on the PATH of every later command.
CHOOSE_JDK = """\
version=$(javac -version 2>&1 | sed -nE 's/^javac (1\\.)?([0-9]+).*/\\2/p')
(( version < {least} || version > {most} )) || exit 0
for version in $(seq {least} {most}); do
  jdk=JAVA_HOME_$version
  if [ -n "${{!jdk}}" ]; then mkdir -p ~/.tools/bin && ln -sf "${{!jdk}}"/bin/* ~/.tools/bin; break; fi
done # a JDK for Java {least}"""
# The last JDK that can compile for each old version of Java.
LAST_JDK = {5: 8, 6: 11, 7: 19}
NEWEST_JDK = 99


def choose_jdk(versions: list[int]) -> list[str]:
    """A step that keeps the usual JDK if it can compile for these, or takes the oldest that can."""
    least = max(versions, default=0)
    most = LAST_JDK.get(least, NEWEST_JDK)
    return [] if least in (0, 8) else [CHOOSE_JDK.format(least=least, most=most)]


def language_of(files: Files) -> str:
    return "Kotlin" if len(files.matching(r".*\.kt")) > len(files.matching(r".*\.java")) else "Java"


def weight_of(files: Files) -> int:
    return len(files.matching(TEST_SOURCE))
