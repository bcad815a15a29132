"""The files that installing a Python project reads, besides its manifests."""

import re
from collections.abc import Iterable
from posixpath import basename, dirname

from flowkeeper.toolchains.projects.project import Files

COMPILED_SUFFIXES = [
    "c", "cc", "cpp", "cxx", "cu", "h", "hh", "hpp", "hxx", "i", "pyx", "pxd", "pxi", "rs", "f", "f90", "zig",
]  # fmt: skip
COMPILES_PYTHON = r"mypycify|cythonize\([^)]*\.py\b"
BUILD_FILES = ["Cargo.toml", "Cargo.lock", "CMakeLists.txt", "*.cmake", "meson.build"]
# They are named for the package's description and version, which no test needs from the install.
DESCRIBES = re.compile(r"(?i)(readme|changes|changelog|history|news|licen[cs]e|authors)\b.*|__init__\.py")


def with_included(files: Files, requirements: Iterable[str]) -> list[str]:
    """The files of requirements, those that they include, and the archives that they install."""
    found = list(dict.fromkeys(requirements))
    for path in found:
        if not path.endswith((".whl", ".gz", ".zip")):
            text = re.sub(r"(?m)(^|\s)(#.*|-[rc])", " ", files.text(path))
            named = {*files.named_in(text, dirname(path)), *files.named_in(text)}
            found += sorted(named.difference(found))
    return found


def build_inputs(files: Files) -> list[str]:
    """Globs for what even an editable install compiles or copies."""
    pyproject, config = files.manifest("pyproject.toml"), files.manifest("setup.cfg")
    tool = pyproject["tool"]
    tables = [pyproject["build-system"], tool["setuptools"], tool["hatch"]["build"], tool["poetry"]["build"]]
    tables += [config[name] for name in config.names if name.startswith("options")]
    text = "\n".join([files.text("setup.py"), *(str(table.raw).replace("\\n", " ") for table in tables)])
    named = [path for path in files.named_in(text) if not DESCRIBES.fullmatch(basename(path))]
    lists = with_included(files, [path for path in named if path.endswith((".txt", ".in"))])
    globs = [f"/{path}" for path in dict.fromkeys([*named, *lists])]
    if files.matching(rf".*\.({'|'.join(COMPILED_SUFFIXES)})"):
        globs += [*(f"*.{suffix}" for suffix in COMPILED_SUFFIXES), *BUILD_FILES]
    # Python imports the compiled module, and not the source beside it.
    return [*globs, "*.py"] if re.search(COMPILES_PYTHON, text) else globs
