import json
import tomllib
from pathlib import Path

import pytest

from flowkeeper.engine.protocol import AgentConfig, Guidance, McpServer, Route
from flowkeeper.executors.routes import UnusableModel
from flowkeeper.executors.vendors import presets
from flowkeeper.executors.vendors.launch import launch_for
from flowkeeper.playground.model import Failure, in_turn
from flowkeeper.settings import Settings
from tests.support.runner_project import Project
from tests.support.vendors import REAL_KEY, workshop_in

MINIMAL = "program: mine\ninstall: get mine\nproviders: openai\n"
MODELS = ["openai:gpt-6.2-sol", "openai:gpt-6-luna"]
# An agent in a few lines: it runs each answer that starts with `$`, and tries a failed call for ever.
AGENT = r"""
import json, os, subprocess, sys, time, urllib.request
messages = [{"role": "user", "content": sys.stdin.read()}]
while True:
    request = urllib.request.Request(
        os.environ["ADDRESS"] + "/chat/completions",
        json.dumps({"model": "any", "messages": messages}).encode(),
        {"authorization": "Bearer " + os.environ["KEY"]},
    )
    try:
        messages.append(json.load(urllib.request.urlopen(request))["choices"][0]["message"])
    except OSError:
        time.sleep(0.05)
        continue
    text = messages[-1]["content"]
    if not text.startswith("$"):
        print(json.dumps({"said": text, "is_error": text.startswith("Error")}), end="")
        break
    print(json.dumps({"ran": text}), flush=True)
    messages.append({"role": "user", "content": subprocess.getoutput(text[1:])})
"""
PRESET = {
    "program": "python3",
    "install": "get python",
    "providers": ["openai"],
    "arguments": ["-I", "{{ '-v' if web_search }}", "{{ folder }}/agent.py"],
    "env": {"ADDRESS": "{{ url }}", "KEY": "{{ key }}"},
    "files": {"agent.py": AGENT},
    "hide": [".mine/", "mine.json", "linked"],
    "answer": "event.said",
    "failure": "event.said if event.is_error",
    "activity": "event.ran",
}


def load(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.yml").write_text(text)
    return presets.load(Settings(presets_dir=folder))


def test_an_operators_file_adds_or_replaces_a_preset(tmp_path):
    (tmp_path / "README.md").write_text("Ours.")
    (tmp_path / "Mine.YAML").write_text("\ufeff" + MINIMAL.replace("openai", "Gemini").replace("\n", "\r\n"))

    found = load(tmp_path, codex=MINIMAL)

    programs = {name: preset.program for name, preset in found.items()}
    assert programs == {
        "claude": "claude",
        "codex": "mine",
        "gemini": "gemini",
        "opencode": "opencode",
        "mine": "mine",
    }
    assert found["mine"].providers == ["google"]


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("argumnets: []", "Did you mean `arguments`?"),
        ("arguments: ['{{ modle }}']", "Did you mean `model`?"),
        ("env: {A: '{% if %}'}", "isn't valid Jinja"),
        ("answer: result.text", "no variable `result`"),
        ("hide: [../outside]", "a relative one"),
        ("hide: [.]", "a relative one"),
        ("files: {/etc/mine: x}", "a relative one"),
    ],
)
def test_a_mistake_is_located(tmp_path, line, says):
    with pytest.raises(UnusableModel, match=r"mine\.yml, line 4") as raised:
        load(tmp_path, mine=MINIMAL + line)
    assert says in str(raised.value)


def test_a_taken_name_and_a_missing_folder_are_refused(tmp_path):
    with pytest.raises(UnusableModel, match="`builtin` is taken"):
        load(tmp_path, builtin=MINIMAL)
    with pytest.raises(UnusableModel, match="Check FLOWKEEPER_PRESETS_DIR"):
        load(tmp_path / "missing")


def test_the_manuals_example_loads(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/executors.md").read_text()
    example = next(block for block in manual.split("```") if block.startswith("yaml\n# aider.yml"))

    assert load(tmp_path, aider=example.removeprefix("yaml"))["aider"].program == "aider"


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "opencode"])
def test_any_text_reaches_a_shipped_presets_config_as_text(tmp_path, name):
    odd = 'say "it\'s" \\ {{ key }} <🌊>\nagain'
    servers = {
        "one": McpServer(command=odd, env={"ODD": odd}, tools=["tide"]),
        "two": McpServer(command="true"),
    }
    project = Project(tmp_path, "bubblewrap")
    project.commit("touch file")
    spec = project.agent_spec("").model_copy(update={"agent_config": AgentConfig(mcp=servers)})
    preset = presets.load(Settings())[name]

    launch = launch_for(preset, Route(model=f"{preset.providers[0]}:m", key="k", url="u"), spec, "/folder")

    [(path, text)] = [each for each in launch.files.items() if each[0].endswith((".json", ".toml"))]
    config = tomllib.loads(text) if path.endswith(".toml") else json.loads(text)
    assert json.dumps(config).count(json.dumps(odd)) == 2


@pytest.fixture
def workshop(tmp_path):
    (folder := tmp_path / "presets").mkdir()
    load(folder, mine=json.dumps(PRESET), missing=MINIMAL, plain=MINIMAL.replace("mine", "tail", 1))
    with workshop_in(tmp_path, presets_dir=folder) as workshop:
        workshop.project.commit("mkdir .mine; echo hook > .mine/hook; ln -s .mine linked; echo old > file")
        yield workshop


def test_a_program_works_through_the_gateway_and_sees_no_agent_settings(workshop):
    script = in_turn("$ echo new > file; ls -A; git status --short; env; echo litter > mine.json", "Done.")

    result = workshop.run("mine", MODELS, script)

    assert (result.problem, result.artifact) == (None, "Done.")
    assert workshop.project.changes(result) == {"file": "M"}
    assert result.left_out == {"mine.json": "settings"}
    workshop.assert_counted(result.usage)
    [seen] = workshop.model.requests[-1].messages
    assert "KEY=dummy-" in seen and "FLOW_STAGE=fix" in seen
    assert not any(word in seen for word in (REAL_KEY, ".mine", "linked"))
    assert any(activity.startswith("$ echo new") for activity in workshop.project.activities)
    assert "echo new" in result.transcript


def test_hiding_alone_is_no_change_and_a_written_artifact_wins(workshop):
    result = workshop.run("mine", MODELS, in_turn('$ echo Written. > "$FLOW_ARTIFACT"', "Said."))

    assert (result.problem, result.artifact, result.bundle) == (None, "Written.\n", None)


def test_settings_that_cannot_be_put_back_are_never_kept_as_deleted(workshop, monkeypatch):
    monkeypatch.setattr("flowkeeper.executors.vendors.hiding.RESTORE", "false")

    result = workshop.run("mine", MODELS, in_turn("$ echo new > new", "Said."))

    assert result.bundle is None and "could not be saved" in result.problem.message


def test_without_rules_the_output_is_the_artifact(workshop):
    assert workshop.run("plain", MODELS, in_turn("Unasked.")).artifact.endswith("Fix it.")


@pytest.mark.parametrize(
    ("answer", "says"), [("Error: no luck", "reported an error"), ("$ kill -9 $PPID", "exited with status")]
)
def test_a_failure_is_named_whatever_the_exit_status(workshop, answer, says):
    problem = workshop.run("mine", MODELS, in_turn(answer)).problem

    assert (problem.cause, says in problem.message, answer in problem.log) == ("agent", True, True)


def test_a_missing_program_names_its_install_command(workshop):
    problem = workshop.run("missing", MODELS, in_turn("Unasked.")).problem

    assert (problem.cause, "`get mine`" in problem.message) == ("toolchain", True)


@pytest.mark.parametrize(("cause", "limit"), [("calls", 1), ("tokens", 5), ("cost", 1e-9)])
def test_a_budget_ends_the_program_and_keeps_its_work(workshop, cause, limit):
    result = workshop.run("mine", MODELS, in_turn("$ echo more >> file"), **{f"max_{cause}": limit})

    assert (result.problem.cause, result.usage.calls, len(workshop.model.requests)) == (cause, 1, 1)
    assert workshop.project.changes(result) == {"file": "M"}


def test_at_the_time_limit_the_work_is_kept_and_the_settings_are_back(workshop):
    result = workshop.run("mine", MODELS, in_turn("$ echo new > file; sleep 600"), seconds=10)

    assert result.problem.cause == "time"
    assert workshop.project.changes(result) == {"file": "M"}


def test_a_cancel_ends_the_program_and_its_spending_is_reported(workshop):
    def heartbeat(progress):
        return Guidance(cancel="sleep" in progress.activity)

    result = workshop.run("mine", MODELS, in_turn("$ sleep 600"), heartbeat=heartbeat)

    assert (result.problem.cause, result.usage.calls) == ("cancelled", 1)


def test_when_every_route_is_busy_the_job_says_how_long_to_wait(workshop):
    failures = {"gpt-6.2-sol": Failure(429, retry_after=90), "gpt-6-luna": Failure(503, retry_after=30)}

    problem = workshop.run("mine", MODELS, lambda request: failures[request.model]).problem

    assert (problem.cause, problem.retry_after) == ("model-busy", 30)
    assert [request.model for request in workshop.model.requests] == list(failures)


def test_a_request_that_is_too_large_is_not_waited_out(workshop):
    failure = Failure(429, "Request too large for m on tokens per min (TPM): Limit 30000, Requested 41000.")

    problem = workshop.run("mine", MODELS[:1], lambda request: failure).problem

    assert problem.cause == "model" and "tokens per minute" in problem.message


def test_a_passing_fault_does_not_cost_the_conversation(workshop):
    answers = iter(["$ true", Failure(529), "Done."])

    result = workshop.run("mine", MODELS[:1], lambda request: next(answers))

    assert (result.problem, result.artifact, workshop.model.requests[-1].turn) == (None, "Done.", 1)


def test_a_refused_key_is_named_and_not_quoted(workshop):
    route = workshop.route(MODELS[0]).model_copy(
        update={"key": "an-old-key-of-ours", "key_variable": "OLD_KEY"}
    )

    result = workshop.run("mine", [route], in_turn("Unasked."))

    assert (result.problem.cause, "Check OLD_KEY" in result.problem.message) == ("model", True)
    assert route.key not in result.model_dump_json()


def test_a_note_left_meanwhile_gets_another_sitting_even_on_the_next_route(workshop):
    def heartbeat(progress):
        return Guidance(notes=["Mind rounding."] if workshop.model.requests else [])

    def script(request):
        if "Mind rounding." not in request.prompt:
            return "First report."
        return Failure(429, retry_after=90) if request.model == "gpt-6.2-sol" else "Second report."

    result = workshop.run("mine", MODELS, script, heartbeat=heartbeat)

    assert (result.problem, result.artifact) == (None, "Second report.")
    assert "First report." in workshop.model.requests[1].prompt
