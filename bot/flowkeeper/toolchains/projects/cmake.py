"""C and C++ projects that CMake builds and CTest tests."""

import re
from posixpath import dirname, join, normpath

from flowkeeper.toolchains.cmake_scripts import CmakeCommand, commands_in
from flowkeeper.toolchains.projects.project import Files, Language, Project

MAX_SCRIPTS = 300
SOURCE = r".*\.(c|cc|cpp|cxx)"
BUILDS_TESTS = re.compile(r"(?i)(\w+_)?(build_?|unit_?|self_?)?test(s|ing)?(_enabled?|_build)?")
OTHER_TESTS = re.compile(
    r"(?i)(^|_)(without|no|disable|skip|fuzz\w*|bench\w*|perf\w*|cuda|gpu|valgrind|coverage|integration|slow|long"
    r"|stress|install|system|external|download|extra)_"
)
STOPS_AT_WARNINGS = re.compile(r"(?i)(?!.*(no|disable)_w).*(werror|warnings?_as_errors?|fatal_warnings)")
DOWNLOADS = {"fetchcontent_declare", "externalproject_add", "cpmaddpackage"}
USUAL_TESTS = [
    "unittest/", "unittests/", "unit_tests/", "Test/", "Tests/",
    *(f"*{name}.{kind}" for name in ("_unittest", "Test", "Tests") for kind in ("c", "cc", "cpp", "cxx")),
]  # fmt: skip


def find(files: Files) -> Project | None:
    if "CMakeLists.txt" not in files:
        return None
    paths = sorted(files.matching(r"(.*/)?CMakeLists\.txt|.*\.cmake"), key=lambda path: path.count("/"))
    scripts = {path: commands_in(files.text(path)) for path in paths[:MAX_SCRIPTS]}
    # A folder that declares a project is most often a copy of someone else's, with tests that aren't wanted.
    others = tuple(
        f"{dirname(path)}/"
        for path, script in scripts.items()
        if any(each.name == "project" for each in script)
    )
    commands = [
        command for path, script in scripts.items() if not path.startswith(others) for command in script
    ]
    if not any(each.name == "enable_testing" or each == ("include", ("CTest",)) for each in commands):
        return None
    folder = "build-tests" if files.matching(r"build(/.*)?") else "build"
    downloading = [
        f"/{path}" for path, script in scripts.items() if any(each.name in DOWNLOADS for each in script)
    ]
    options = [
        # Other kinds of build leave out `assert`.
        "CMAKE_BUILD_TYPE=Debug",
        *(["FETCHCONTENT_UPDATES_DISCONNECTED=ON"] if downloading else []),
        *sorted({option for command in commands if (option := _option(command))}),
    ]
    build = f"cmake --build {folder} -j $(getconf _NPROCESSORS_ONLN)"
    sources = files.matching(SOURCE)
    return Project(
        stack="C and C++, CMake",
        runner="ctest",
        # Later jobs build only what changed. A compile error is for the test run to report.
        setup=[f"cmake -S . -B {folder} -D{' -D'.join(options)}", f"{build} -- -k || true"],
        test=f"{build} && ctest --test-dir {folder} --output-on-failure {{TESTS}}",
        needs=["cmake", "ctest", "make", "cc" if all(path.endswith(".c") for path in sources) else "c++"],
        # CMake 4 refuses a script that asks only for a version before this one.
        env={"CMAKE_POLICY_VERSION_MINIMUM": "3.5"},
        setup_inputs=downloading,
        test_paths=USUAL_TESTS + _test_programs(files, scripts),
        members=["*"],
        weight=sum("test" in path.lower() for path in sources),
    )


def _option(command: CmakeCommand) -> str:
    """Tests are often left out of a build unless it asks for them. A newer compiler warns of more."""
    name = command.arguments[0] if command.arguments else ""
    if not command.name.endswith("option") or not re.fullmatch(r"\w+", name, re.ASCII):
        return ""
    if BUILDS_TESTS.fullmatch(name) and not OTHER_TESTS.search(name):
        return f"{name}=ON"
    return f"{name}=OFF" if STOPS_AT_WARNINGS.fullmatch(name) else ""


def _test_programs(files: Files, scripts: dict[str, list[CmakeCommand]]) -> list[str]:
    """Sources that are named as tests, in the programs that are run as tests."""
    found = []
    for path, script in scripts.items():
        run = {word for command in script if "test" in command.name for word in command.arguments}
        for name, arguments in script:
            if name == "add_executable" and arguments and arguments[0] in run:
                named = [word for word in arguments[1:] if re.fullmatch(r"(?i)[\w./-]*test[\w-]*\.\w+", word)]
                found += [normpath(join(dirname(path), word)) for word in named]
    return [f"/{path}" for path in dict.fromkeys(found) if path in files and not re.match(r"tests?/", path)]


LANGUAGE = Language(find=find, programs="cmake|ctest", manifests=r"CMakeLists\.txt")
