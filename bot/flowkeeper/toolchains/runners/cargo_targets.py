"""Which of Cargo's targets some files concern."""

from posixpath import dirname, join, normpath

from flowkeeper.toolchains.reports.cargo_messages import Package, Target
from flowkeeper.toolchains.runners.runner import Attempt


def full_path(attempt: Attempt, file: str) -> str:
    return normpath(join(attempt.shell.workspace, attempt.folder, file))


def package_of(path: str, packages: list[Package]) -> Package | None:
    holders = [package for package in packages if path.startswith(f"{package.folder}/")]
    return max(holders, key=lambda package: len(package.folder), default=None)


def targets_of(paths: list[str], packages: list[Package]) -> list[Target]:
    """Empty when any of the files can't be placed."""
    each = [_concerned(path, package) if (package := package_of(path, packages)) else [] for path in paths]
    return list({target.src_path: target for own in each for target in own}.values()) if all(each) else []


def _concerned(path: str, package: Package) -> list[Target]:
    """The target that starts at the file, or else those that start in the nearest folder above it."""
    tested = [target for target in package.targets if target.test]
    if own := [target for target in tested if normpath(target.src_path) == path]:
        return own
    folder = dirname(path)
    while f"{folder}/".startswith(f"{package.folder}/"):
        # A helper beside some targets may also serve those that have a folder of their own.
        if beneath := [target for target in tested if target.src_path.startswith(f"{folder}/")]:
            return beneath
        folder = dirname(folder)
    return []


def options_for(targets: list[Target]) -> list[str]:
    """Cargo refuses a named target whose features are off, and leaves it out of a group."""
    options = set()
    for target in targets:
        if target.required_features:
            return ["--tests"]
        options.add(tuple(target.options))
    return [word for option in sorted(options) for word in option]
