"""Which of a Python project's files are tests, where the usual names mislead."""

import re

from flowkeeper.toolchains.projects.project import Files
from flowkeeper.toolchains.projects.python.manifest import has_manifest

MAX_READ = 200
TEST_FOLDER = (
    r"test_\w+|tests_\w+|\w+_tests|(unit|int|integration)tests?|testsuite|test(app|proj|site|utils)\w*"
)
NAMED_LIKE_A_TEST = r"(test_\w+|\w+_tests?|tests?)\.py|(test|fixtures)/__init__\.py"
IN_TESTS = re.compile(rf"(.*/)?(tests|testing|{TEST_FOLDER})/.*|test/.*|(.*/)?conftest\.py")


def test_paths(files: Files) -> list[str]:
    found = (re.match(rf"((?!tests?/)\w+/)*?({TEST_FOLDER})/", path) for path in files.matching(r".*\.py"))
    # A package such as `test_helpers` may be the very thing that the project publishes.
    own = re.sub(r"\W", "_", files.manifest("pyproject.toml")["project"]["name"].text)
    folders = {each[0] for each in found if each} - {f"{own}/", f"src/{own}/"}
    globs = [f"/{folder}" for folder in sorted(folders)[:MAX_READ]]
    globs += ["tests_*.py"] if files.matching(r"(.*/)?tests_\w+\.py") else []
    for path in files.matching(rf"(\w+/)+({NAMED_LIKE_A_TEST})")[:MAX_READ]:
        module = path.removesuffix(".py").removesuffix("/__init__")
        if not IN_TESTS.fullmatch(path) and _is_imported_by_source(module, files):
            globs.append(f"!/{module}/**" if path.endswith("/__init__.py") else f"!/{path}")
    return globs


def members(files: Files) -> list[str]:
    """A uv workspace's, its own packages, and a Django site that relies on this folder's requirements."""
    listed = files.manifest("pyproject.toml")["tool"]["uv"]["workspace"]["members"].entries
    packages = [path.partition("/")[0] for path in files.matching(r"\w+/__init__\.py")]
    sites = [path.rpartition("/")[0] for path in files.matching(r".*/manage\.py")[:MAX_READ]]
    own = packages + [site for site in sites if not has_manifest(files.within(site))]
    return [member.text for member in listed if member.text] + (own if has_manifest(files) else [])


def _is_imported_by_source(module: str, files: Files) -> bool:
    package, _, name = module.rpartition("/")
    imports = re.compile(
        rf"(?m)^from (\.|[\w.]*\b{package.rpartition('/')[2]}\.?)({name}\b| import .*\b{name}\b)"
    )
    beside = files.matching(rf"{package}/(?!{NAMED_LIKE_A_TEST}|conftest)\w+\.py")
    return any(imports.search(files.text(path)) for path in beside[:MAX_READ])
