"""The Action's inputs, and the log that a runner reads commands from."""

import io
import re
from contextlib import redirect_stdout

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowkeeper.action.entry import RUNNER_VARIABLES, job_settings
from flowkeeper.action.inputs import BadStep, DispatchInputs, read_inputs
from flowkeeper.action.job_log import JobLog
from flowkeeper.publish.annotations import Annotation

pytestmark = pytest.mark.fast

PIECES = [
    ":",
    "::",
    "#",
    "##[",
    "[",
    " ",
    "\t",
    "\r",
    "\n",
    "\x85",
    "\xa0",
    "\u2028",
    "\u200b",
    "%0A",
    "error",
]


def inputs(**given):
    return read_inputs({f"FLOWKEEPER_ACTION_{name.upper()}": value for name, value in given.items()})


def test_inputs_are_read_as_people_type_them():
    assert inputs(server=" https://bot.example.com/\n", job="a1", flow="") == DispatchInputs(
        "https://bot.example.com", "a1"
    )
    wanted = inputs(flow="Bugfix", gates="AI\n", task="Totals<!-- hidden -->\r\n")
    assert (wanted.flow, wanted.options.gates, wanted.task) == ("bugfix", "ai", "Totals")
    options = inputs(flow="plan", gates="off", size="Small", depth="Deep", rubric="True").options
    assert (options.gates, options.size, options.depth, options.rubric) == ("auto", "small", "deep", True)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({}, "Give `flow`"),
        ({"task": "Totals"}, "Give `flow`"),
        ({"server": "https://bot.example.com"}, "`server` needs `job`"),
        ({"job": "a1"}, "`job` needs `server`"),
        ({"server": "bot.example.com", "job": "a1"}, "`server` should be an address"),
        ({"server": "https://bot.example.com", "job": "a1", "flow": "review"}, "`flow` can't go with"),
        ({"flow": "review", "gates": "none"}, "`gates` should be one of .*auto"),
        ({"flow": "review", "rubric": "maybe"}, "`rubric` should be one of true, false"),
    ],
)
def test_a_bad_combination_is_named(given, said):
    with pytest.raises(BadStep, match=said):
        inputs(**given)


def test_the_token_goes_to_the_runners_github_or_nowhere(tmp_path):
    urls = {"GITHUB_SERVER_URL": "https://git.example.com", "GITHUB_API_URL": "https://api.git.example.com"}
    environ = dict.fromkeys(RUNNER_VARIABLES, "1") | urls | {"RUNNER_TEMP": str(tmp_path)}

    settings = job_settings(environ)

    assert [settings.github_url, settings.github_api_url] == list(urls.values())
    with pytest.raises(BadStep, match="GITHUB_API_URL is not set"):
        job_settings(environ | {"GITHUB_API_URL": ""})


def test_a_files_name_cannot_add_to_its_annotation(capsys):
    JobLog([]).mark(Annotation(path="a,line=9::b\n.py", start_line=2, end_line=2, message="50%\n::stop"))
    assert capsys.readouterr().out == (
        "::error file=a%2Cline=9%3A%3Ab%0A.py,line=2,endLine=2,title=Flowkeeper::50%25%0A: :stop\n"
    )


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_no_text_becomes_a_workflow_command(text):
    with redirect_stdout(io.StringIO()) as output:
        JobLog([]).annotate("error", text)
        JobLog([]).say(text)

    annotation, *lines = re.split("[\r\n]", output.getvalue())
    assert annotation.startswith("::error title=Flowkeeper::") and "##[" not in output.getvalue()
    assert not any(line.lstrip().startswith("::") for line in lines)
