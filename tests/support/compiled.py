"""Projects that take compiling, set up once and then tested as their files change."""

from contextlib import contextmanager

from flowkeeper.toolchains.suite import run_suite
from tests.support.downloads import CACHE
from tests.support.projects import toolchain_of, write_files
from tests.support.shell import shell_in

# Go compiles its standard library, which would take longer than all the tests.
CACHES = {".cache/go-build": CACHE / "home/.cache/go-build"}


@contextmanager
def compiled(folder, files, **config):
    """Gives a function that writes some `changes`, and runs the tests."""
    write_files(folder, files)
    toolchain = toolchain_of(files, **config)
    CACHES[".cache/go-build"].mkdir(parents=True, exist_ok=True)
    with shell_in(folder, caches=CACHES) as shell:
        for command in toolchain.setup:
            done = shell.run(command, env=toolchain.env)
            assert done.exit_code == 0, done.output

        def run(narrowed=(), changes=None, **limit):
            write_files(folder, changes or {})
            return run_suite(shell, toolchain, list(narrowed), **limit)

        yield run


def workflow(*commands):
    steps = "".join(f"      - run: {command}\n" for command in commands)
    return {".github/workflows/ci.yml": f"on: push\njobs:\n  test:\n    steps:\n{steps}"}
