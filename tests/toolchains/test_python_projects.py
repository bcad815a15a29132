"""What is installed and run for the ways in which Python projects describe their tests."""

import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowkeeper.toolchains.paths import matcher_for_tests
from tests.support.projects import outcomes, toolchain_of

TESTS = {"tests/test_a.py": ""}
PYTEST = "python3 -m pytest {TESTS} --continue-on-collection-errors --junitxml={REPORT}"
PACKAGE = """\
    [build-system]
    [project]
    name = "shop"
    optional-dependencies = {speed = [], yaml = [], docs = [], dev = []}
    [dependency-groups]
    checks = []
"""
MANAGE = "import django, os\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'site.settings')"


def ci(*lines, env=None):
    job = {"runs-on": "ubuntu-latest", "env": env or {}, "steps": [{"run": line} for line in lines]}
    return {".github/workflows/ci.yml": json.dumps({"on": "push", "jobs": {"test": job}})}


def installed(files):
    """What pip is asked for, besides itself and pytest."""
    commands = [step.split(" || ")[0] for step in toolchain_of(TESTS | files).setup[1:]]
    words = [word for command in commands for word in shlex.split(command)[3:]]
    return [word for word in words if word not in ("pytest", "pip>=25.1", "-e", "-r")]


TOX_WITH_FACTORS = """\
    [tox]
    envlist = lint, py{39,310}-dj42, py3{11-13}-dj{42,52,main}-{sqlite,postgres}, py313-dj60
    [base]
    deps =
        six
        mock  # for old Pythons
    [testenv]
    deps =
        {[base]deps}
        -r{toxinidir}/ci/needs.txt
        dj42: Django<5
        dj{52,53}: Django>=5.2,<6
        dj60: Django>=6
        djmain: https://example.com/main.tar.gz
        postgres: psycopg2
        !py39: attrs; python_version > "3"
    commands = pytest {posargs}
    [testenv:lint]
    deps = flake8
    commands = flake8
"""
TOX_WITH_PINS = "[tox]\nenvlist = %s\n[testenv]\ndeps =\n dj32: Django<4\n dj42: Django<5\n djmain: Django"
TOX_TOML = """\
    [env_run_base]
    deps = ["six"]
    commands = [["pytest", {replace = "posargs", default = ["tests"], extend = true}]]
"""
NOXFILE = """\
    import nox
    NEEDS = ["six", "mock"]
    @nox.session
    def lint(session):
        session.install("flake8")
    @nox.session(python=["3.11"])
    def tests(session):
        session.install("-e", ".[speed]", *NEEDS)
        session.run("pytest", *session.posargs)
"""


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"tox.ini": TOX_WITH_FACTORS, "ci/needs.txt": ""},
            ["-rci/needs.txt", "six", "mock", "Django>=5.2,<6", 'attrs; python_version > "3"'],
        ),
        (
            {"tox.ini": "[testenv:unit]\ndeps = six\ncommands = pytest\n[testenv:docs]\ndeps = sphinx"},
            ["six"],
        ),
        ({"setup.cfg": "[testenv]\ndeps = six\ncommands = stestr run"}, ["six"]),
        (
            {"tox.ini": "[tox]\nenvlist = py311-a\n[testenv]\ndeps = -r {envname}.txt", "py311-a.txt": ""},
            ["-rpy311-a.txt"],
        ),
        ({"pyproject.toml": PACKAGE} | ci("pdm install -dG :all", "pytest"), [".[speed,yaml,dev]"]),
        (
            {"requirements.txt": "", "dev-requirements.txt": ""},
            ["requirements.txt", "-rdev-requirements.txt"],
        ),
        ({"tox.ini": TOX_WITH_PINS % "py{38,39}-dj{32,42}"}, ["Django<5"]),
        ({"tox.ini": TOX_WITH_PINS % "dj{32,42,main}, pypy-dj32, flake8"}, ["Django<5"]),
        ({"tox.ini": "[testenv:check]\ndeps = six\ncommands = pytest"}, ["six"]),
        (
            {"noxfile.py": NOXFILE.replace("def tests", "def check"), "setup.py": ""},
            ["six", "mock", ".[speed]"],
        ),
        ({"hatch.toml": '[envs.default]\n[envs.check]\ndependencies = ["pytest", "six"]'}, ["six"]),
        ({"tox.toml": TOX_TOML}, ["six"]),
        ({"pyproject.toml": TOX_TOML.replace("[env_", "[tool.tox.env_")}, ["six"]),
        ({"pyproject.toml": '[tool.tox]\nlegacy_tox_ini = "[testenv]\\ndeps = six"'}, ["six"]),
        (
            {
                "pyproject.toml": PACKAGE,
                "requirements.txt": "",
                "tox.ini": "[testenv]\nextras = yaml\ndependency_groups = checks\ncommands = pytest",
            },
            [".[yaml]", "--group=checks"],
        ),
        ({"pyproject.toml": PACKAGE, "noxfile.py": NOXFILE}, ["six", "mock", ".[speed]"]),
        (
            {
                "pyproject.toml": PACKAGE,
                "hatch.toml": '[envs.default]\ndependencies = ["six"]\n[envs.test]\nfeatures = ["yaml"]',
            },
            ["six", ".[yaml]"],
        ),
        (
            {"pyproject.toml": '[tool.hatch.envs.hatch-test]\nextra-dependencies = ["six"]'},
            ["six", "pytest-mock", "pytest-rerunfailures", "pytest-xdist"],
        ),
        (
            {"pyproject.toml": PACKAGE}
            | ci("python -m pip install -U pip coveralls six '.[yaml]'", "pytest"),
            ["six", ".[yaml]"],
        ),
        ({"pyproject.toml": PACKAGE} | ci("uv run --all-extras pytest"), [".[dev,speed,yaml]"]),
        (
            {"Makefile": "deps:\n\tpip install six\n", "setup.py": ""} | ci("make deps", "pytest"),
            ["six", "."],
        ),
        ({"tox.ini": "[testenv]\ndeps = old\ncommands = pytest"} | ci("pip install new", "pytest"), ["new"]),
        ({"pyproject.toml": '[tool.pdm.dev-dependencies]\ntest = ["six"]\ndoc = ["sphinx"]'}, ["six"]),
        ({"pyproject.toml": "[build-system]\n[tool.flit.metadata.requires-extra]\ntest = []"}, [".[test]"]),
        ({"setup.py": "NEEDS = ['six']\nsetup(tests_require=NEEDS)"}, ["six", "."]),
        ({"Pipfile": '[packages]\nsix = "*"\n[dev-packages]\nmock = {version = ">=4"}'}, ["six", "mock>=4"]),
        ({"requirements/unit-tests.in": "", "requirements/lint.txt": ""}, ["requirements/unit-tests.in"]),
    ],
)
def test_what_a_project_declares_for_its_tests_is_installed(files, expected):
    assert installed(files) == expected


def test_a_dependency_named_only_in_tox_reaches_the_tests_though_another_fails_to_install(suite):
    files = {
        "tox.ini": "[testenv]\ndeps =\n  six\n  -rbroken.txt\ncommands = pytest",
        "broken.txt": "./absent",
        "tests/test_a.py": "import six\ndef test_a(): pass",
    }

    assert outcomes(suite(files)) == {"tests/test_a.py::test_a": "passed"}


def test_the_versions_that_pdm_locked_are_installed(suite):
    locked = [("six", "1.16.0"), ("iniconfig", "0.0.1"), ("iniconfig", "0.0.2")]
    files = {
        "pyproject.toml": '[project]\ndependencies = ["six"]',
        "pdm.lock": "".join(f'[[package]]\nname = "{name}"\nversion = "{at}"\n' for name, at in locked),
        "tests/test_a.py": "import six\ndef test_a(): assert six.__version__ == '1.16.0'",
    }

    assert outcomes(suite(files)) == {"tests/test_a.py::test_a": "passed"}


@pytest.mark.parametrize(
    ("files", "command", "settings"),
    [
        (ci("pytest -x --cov shop tests -m 'not slow'"), f"{PYTEST} -m 'not slow' -o testpaths=tests", None),
        (ci("pytest tests/test_a.py"), PYTEST, None),
        ({"tox.ini": "[testenv]\nchangedir = tests\ncommands = pytest"}, f"cd tests && {PYTEST}", None),
        (
            {"shop/tests.py": "class T:\n    def test_a(self): pass"},
            f"{PYTEST} -o 'python_files=test*.py'",
            None,
        ),
        (
            {"setup.py": ""} | ci("coverage run -m unittest discover -v -s tests"),
            "python3 -m unittest discover -s tests {TESTS}",
            None,
        ),
        (
            {"manage.py": MANAGE} | ci("python -Wd manage.py test shop --parallel 4 --failfast -v 2"),
            "python3 manage.py test shop {TESTS}",
            None,
        ),
        (
            {"requirements.txt": "", "web/manage.py": MANAGE, "web/shop/tests.py": ""},
            "cd web && python3 manage.py test {TESTS}",
            None,
        ),
        (
            {"run.sh": "export DJANGO_SETTINGS_MODULE=ci\ndjango-admin test shop $@"} | ci("./run.sh test"),
            "python3 -m django test shop {TESTS}",
            "ci",
        ),
        ({"manage.py": MANAGE, "requirements.txt": "pytest-django"}, PYTEST, "site.settings"),
        (ci("pytest", env={"DJANGO_SETTINGS_MODULE": "ci", "DATABASE_URL": "x"}), PYTEST, "ci"),
        ({"runtests.py": "import django\nimport pytest"}, PYTEST, None),
    ],
)
def test_the_projects_own_call_decides_the_command(files, command, settings):
    toolchain = toolchain_of(TESTS | files)

    assert (toolchain.test, toolchain.env.get("DJANGO_SETTINGS_MODULE")) == (command, settings)
    assert "DATABASE_URL" not in toolchain.env


def test_source_is_told_from_tests_where_names_mislead():
    source = {"shop/filters.py": "from .tests import is_odd", "shop/tests.py": ""}
    tests = {"orders/tests.py": "", "testapp/models.py": "", "unit_tests/helpers.py": ""}

    is_test = matcher_for_tests(toolchain_of(TESTS | source | tests))

    assert [path for path in source | tests if is_test(path)] == list(tests)


WORDS = [
    "[testenv]\n",
    "deps = ",
    "commands = ",
    "\n  ",
    "{",
    "}",
    ",",
    ": ",
    "{[testenv]deps}",
    "-r",
    "'",
    "\\",
]
WORDS += [
    "pytest ",
    "make test",
    "test:\n\t",
    "def tests(s):\n ",
    "s.run()",
    "cd ",
    "-m ",
    "uv run ",
    "A=",
    ";",
]


@given(st.sampled_from(["tox.ini", "noxfile.py", "Makefile", "justfile"]), st.lists(st.sampled_from(WORDS)))
def test_malformed_declarations_do_not_hide_the_tests(path, words):
    assert "pytest" in toolchain_of(TESTS | {"setup.py": "", path: "".join(words)}).test
