"""What a failed setup says, and that only the main project's stops a job."""

import yaml

from flowkeeper.definitions.config import RepoConfig
from flowkeeper.engine.protocol import SuiteSpec
from flowkeeper.engine.toolchain import Suite
from flowkeeper.publish.filters import MAX_LOG_SHOWN

PASSES = """echo '<testsuite><testcase name="adds"/></testsuite>' > {REPORT}"""


def run_tests(project, **fields):
    spec = SuiteSpec(**project.spec(test=PASSES, **fields))
    return project.runner().run(spec, project.bare, project.heartbeat)


def test_a_failed_setup_shows_its_first_error_and_configuration_to_try(project):
    project.commit("echo 'seq 5000; echo error: no libpq; seq 5000; echo see the log; exit 2' > install")
    setup = ["echo 'a: b'", "sh install"]

    problem = run_tests(project, setup=setup).problem

    shown = problem.log[-MAX_LOG_SHOWN:]
    assert 'Its first error was "error: no libpq".' in problem.message
    assert "The first error:\nerror: no libpq\n" in shown
    assert "see the log" in shown
    assert "# This one failed:\n- sh install\n" in shown
    config = RepoConfig(**yaml.safe_load(shown[shown.index("# Put this") :]))
    assert (config.setup, config.test) == (setup, PASSES)


def test_another_suite_that_cannot_be_set_up_is_counted_and_stops_nothing(project):
    project.commit("echo 'echo error: no such package; exit 1' > install")
    suites = [
        Suite(name="Broken", setup=["sh install"], setup_inputs=["install"], test=PASSES),
        Suite(name="Absent", setup=["true"], needs=["no-such-compiler"], test=PASSES),
    ]

    report = run_tests(project, suites=suites).suite

    assert list(report.cases) == ["adds"]
    assert "error: no such package" in report.unloadable["Broken: the test command"]
    assert "`no-such-compiler`" in report.unloadable["Absent: the test command"]

    project.commit("echo true > install")

    assert list(run_tests(project, suites=suites).suite.cases) == ["adds", "Broken: adds"]


def test_only_the_setup_whose_inputs_changed_runs_again(project):
    project.commit("echo 1 > main.lock; echo 1 > other.lock")
    project.commit("echo 2 > other.lock")
    other = Suite(name="Other", setup=["echo other >> ~/ran"], setup_inputs=["other.lock"], test="true")

    ran = project.output(
        "cat ~/ran", setup=["echo main >> ~/ran"], setup_inputs=["main.lock"], suites=[other]
    )

    assert ran.split() == ["main", "other", "other"]


def test_a_command_in_a_subfolder_finds_that_folders_programs_first(project):
    project.commit(
        "for folder in . api; do mkdir -p $folder/.venv/bin; cd $folder\n"
        'echo "echo $folder" > .venv/bin/tool; chmod +x .venv/bin/tool; done; cd ..'
    )

    assert (project.output("tool"), project.output("cd api && tool")) == (".\n", "api\n")
