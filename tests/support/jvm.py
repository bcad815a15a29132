"""Small Java projects, each set up once with the network and then tested without it."""

from contextlib import contextmanager

from tests.support.downloads import cache_entry
from tests.support.projects import set_up, toolchain_of, write_files
from tests.support.shell import shell_in

JUPITER = "org.junit.jupiter:junit-jupiter:5.10.1"
JUNIT_4 = "junit:junit:4.13.2"
TESTNG = "org.testng:testng:7.5.1"
SHOP = """\
    package shop;
    public class Shop {
        public static int total(int... prices) { return prices[0]; }
        public static void spin() { while (true) {} }
        public static void quit() { System.exit(0); }
    }
"""


@contextmanager
def prepared(folder, files, cache, **settings):
    """Gives a shell with no network, and the toolchain. `cache` is the downloads' place in the home."""
    write_files(folder, files)
    toolchain = toolchain_of(files)
    with cache_entry(f"downloads-{cache.strip('.').partition('/')[0]}") as downloads:
        caches = {cache: downloads, ".tools": folder.with_name(f"{folder.name}-tools")}
        for kept in caches.values():
            kept.mkdir(exist_ok=True)
        with shell_in(folder, network=True, caches=caches, **settings) as shell:
            set_up(shell, toolchain)
    with shell_in(folder, caches=caches, **settings) as shell:
        yield shell, toolchain


def dependency(library):
    group, name, version = library.split(":")
    scope = "compile" if group == "shop" else "test"
    return f"""<dependency><groupId>{group}</groupId><artifactId>{name}</artifactId>
        <version>{version}</version><scope>{scope}</scope></dependency>"""


def pom(name, *libraries, more=""):
    dependencies = "".join(map(dependency, libraries))
    return f"""<project xmlns="http://maven.apache.org/POM/4.0.0"><modelVersion>4.0.0</modelVersion>
        <groupId>shop</groupId><artifactId>{name}</artifactId><version>1</version>
        <dependencies>{dependencies}</dependencies>{more}</project>"""


def plugin(name, version, more=""):
    return f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version>{more}</plugin>"


def build(*plugins):
    return f"<build><plugins>{''.join(plugins)}</plugins></build>"


def of_file(report, file):
    """The outcomes of a file's tests, by the rest of their ids."""
    cases = {name: case for name, case in report.cases.items() if case.file == file}
    return {name.removeprefix(f"{file}::"): case.outcome for name, case in cases.items()}
