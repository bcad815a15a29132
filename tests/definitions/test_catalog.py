import pytest

from flowkeeper.definitions.catalog import is_definition, load_catalog
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.errors import DefinitionError

CONFIG = ".github/flowkeeper.yml"
FLOWS = ".github/flowkeeper/flows"
ROLES = ".github/flowkeeper/agents"


def config(text):
    return load_catalog({CONFIG: text.encode()}).config


def role(front_matter, name="auditor"):
    """The role, and the warnings of a flow that uses it."""
    catalog = load_catalog(
        {
            f"{ROLES}/{name}.md": f"\ufeff---\r\n{front_matter}\r\n---\r\nOne.\r\n---\r\nTwo.".encode(),
            f"{FLOWS}/audit.yml": f"name: audit\nstages: [{{id: a, agent: {name}}}]".encode(),
        }
    )
    return catalog.roles_for(catalog.flow("audit"))[name], catalog.warnings("audit")


def test_the_built_in_flows_load_cleanly_and_survive_a_snapshot():
    catalog = load_catalog({})

    assert {"bugfix", "task"} <= set(catalog.flow_names)
    for name in catalog.flow_names:
        flow = catalog.flow(name)
        roles = catalog.roles_for(flow)
        assert catalog.warnings(name) == []
        assert "critic" in roles
        for model in (flow, *roles.values()):
            assert type(model).model_validate_json(model.model_dump_json()) == model


def test_which_paths_are_definitions():
    wanted = [CONFIG, ".github/flowkeeper.yaml", f"{FLOWS}/a.json", f"{FLOWS}/a.yaml", f"{ROLES}/a.md"]
    others = [
        f"sub/{CONFIG}",
        f"{FLOWS}/old/a.yml",
        f"{FLOWS}/._a.yml",
        f"{FLOWS}/a.md",
        f"{ROLES}/README.md",
    ]
    assert list(filter(is_definition, wanted + others)) == wanted


def test_a_file_replaces_the_built_in_of_its_name():
    catalog = load_catalog(
        {f"{FLOWS}/task.json": b'{"name": "task", "stages": [{"id": "a", "pre": "checks"}]}'}
    )

    assert [stage.id for stage in catalog.flow("task").stages] == ["a"]
    assert len(load_catalog({}).flow("task").stages) > 1


@pytest.mark.parametrize(
    ("files", "broken"),
    [
        ({CONFIG: b"tests: a"}, {"bugfix", "task"}),
        ({CONFIG: b"", ".github/flowkeeper.yaml": b""}, {"bugfix", "task"}),
        ({f"{FLOWS}/task.yml": b""}, {"task"}),
        ({f"{FLOWS}/a.yml": b"", f"{FLOWS}/a.json": b""}, {"a"}),
        ({f"{ROLES}/thinker.md": b"No front matter"}, {"task"}),
        ({f"{ROLES}/critic.md": b"---\n---\n"}, {"bugfix", "task"}),
        ({f"{ROLES}/unused.md": b""}, set()),
    ],
)
def test_a_broken_file_breaks_only_what_needs_it(files, broken):
    catalog = load_catalog(files)
    for name in {"bugfix", "task"} - broken:
        assert catalog.flow(name).name == name
    for name in broken:
        with pytest.raises(DefinitionError) as caught:
            catalog.flow(name)
        assert caught.value.file in files


def test_an_unknown_flow_gets_the_nearest():
    with pytest.raises(DefinitionError, match="Did you mean `bugfix`"):
        load_catalog({}).flow("bugfx")


def test_a_configuration_as_people_write_it():
    loaded = config(
        "setup: []\ntest: pytest {TESTS}\nchecks: ruff check .\nformat:\ngateMode: dashboard\n"
        "env: {PORT: 080, CI: true, ON: no, PYTHON: 3.10, EMPTY: }\n"
        "holdOutsideCode: no\nbudget: {runDollars: 2}"
    )

    assert (loaded.setup, loaded.checks, loaded.format) == ([], ["ruff check ."], [])
    assert loaded.env == {"PORT": "080", "CI": "true", "ON": "no", "PYTHON": "3.10", "EMPTY": ""}
    assert (loaded.gate_mode, loaded.hold_outside_code, loaded.budget.run_dollars) == ("review", False, 2)
    assert RepoConfig.model_validate_json(loaded.model_dump_json()) == loaded
    assert config("# Nothing yet\n") == RepoConfig()


def test_a_command_that_looks_like_a_switch_gets_a_warning():
    catalog = load_catalog({".github/flowkeeper.yaml": b"\ntest: true"})

    assert catalog.config.test == "true"
    assert "line 2: `test` is not a switch" in catalog.warnings("task")[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("test_paths: a", "Unknown key `test_paths`. Did you mean `testPaths`?"),
        ("chekcs:", "Did you mean `checks`?"),
        ("budget: {runDolars: 1}", "Did you mean `runDollars`?"),
        ("budget: {runDollars: .inf}", "`runDollars` must be a number"),
        ("budget: {stageCalls: 0}", "`stageCalls` should be greater than 0"),
        ("gateMode: Reveiw", "Did you mean `review`?"),
        ("selfApproval: maybe", "`true` or `false`"),
        ("test: make\xa0test", "no-break space"),
        ("test: [a, b]", "one piece of text"),
        ("checks: [{echo a: b}]", "Put it in quotes"),
        ("env: [A=b]", "`key: value`"),
        ("env: {A=B: c}", "can't be a variable's name"),
        ("hosts: https://example.com/a", "no scheme or path"),
    ],
)
def test_a_fault_in_the_configuration(text, message):
    with pytest.raises(DefinitionError) as caught:
        config(f"setup: a\n{text}")

    assert str(caught.value).startswith(f"{CONFIG}, line 2: ")
    assert message in str(caught.value)


@pytest.mark.parametrize(
    "tools", ["[read, grep, glob, exec]", "Read, Grep, Bash", "Bash Glob Read", "[run, search, read]"]
)
def test_other_agents_names_for_tools(tools):
    loaded, warnings = role(f"name: auditor\nallowed-tools: {tools}")

    assert (loaded.tools, loaded.writes, warnings) == (["read", "search", "run"], "none", [])
    assert loaded.instructions == "One.\n---\nTwo."


def test_what_has_no_effect_in_a_role_gets_a_warning():
    loaded, warnings = role("model: vast\nallowed-tools: WebFetch, Bash(git diff:*)")

    assert (loaded.model, loaded.tools) == ("balanced", ["run"])
    assert [warning.split(", ", 1)[1][:28] for warning in warnings] == [
        "line 2: `vast` is not a tier",
        "line 3: There is no tool `We",
        "line 3: `Bash(git diff:*)` a",
    ]


def test_a_role_writes_what_the_built_in_of_its_name_does():
    assert role("name: coder", "coder")[0].writes == "all"
    assert role("writes: tests", "coder")[0].writes == "tests"


@pytest.mark.parametrize(
    ("front_matter", "message"),
    [
        ("name: other", "line 2: `other` is not the file's name"),
        ("name: auditor\ntools: Read", "line 3: Unknown key `tools`.*`allowed-tools`"),
        ("writes: test", "line 2: .* Did you mean `tests`"),
    ],
)
def test_a_fault_in_a_role(front_matter, message):
    with pytest.raises(DefinitionError, match=message):
        role(front_matter)
