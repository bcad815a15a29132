"""Small projects for tests, given as their files' text by path."""

from textwrap import dedent

from flowkeeper.definitions.config import RepoConfig
from flowkeeper.toolchains.detect import detect
from flowkeeper.toolchains.suite import run_suite
from tests.support.shell import shell_in


def write_files(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(dedent(text))


def toolchain_of(files, **config):
    return detect(files, lambda path: dedent(files[path]).encode(), RepoConfig(**config))


def set_up(shell, toolchain):
    for command in toolchain.setup:
        done = shell.run(command, env=toolchain.env)
        assert done.exit_code == 0, done.output


def suite_of(folder, files, changed=(), **config):
    """Detects, sets up and tests a project in a real sandbox."""
    write_files(folder, files)
    toolchain = toolchain_of(files, **config)
    with shell_in(folder, network=bool(toolchain.setup)) as shell:
        set_up(shell, toolchain)
        return run_suite(shell, toolchain, list(changed))


def outcomes(report):
    return {name: case.outcome for name, case in report.cases.items()}
