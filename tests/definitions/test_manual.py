"""The manual's tables are kept in step with the files and the models."""

import re
import shlex
from itertools import groupby
from pathlib import Path
from typing import get_args

import pytest

from flowkeeper.cli.outline import plan_of
from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.definitions.flow import BuiltinStep, Flow, Stage
from flowkeeper.definitions.role_file import FrontMatter
from tests.support import shop
from tests.support.local_run import Checkout

FLOWS, WRITING = (
    (Path(__file__).parents[2] / "docs" / name).read_text() for name in ("flows.md", "writing-flows.md")
)
BUILT_IN = load_catalog({})


def table(page, heading):
    """The cells of the first table under the heading, by each name in its first column."""
    lines = re.search(rf"(?ms)^#+ {heading}\n.*?^\|---[^\n]*\n((?:\|[^\n]*\n)+)", page)[1].splitlines()
    rows = [line.strip("| ").split(" | ") for line in lines]
    return {name: row[1:] for row in rows for name in re.findall(r"`([\w-]+)", row[0])}


def route(name):
    plan = plan_of(BUILT_IN, name)

    def shown(stage):
        label = f"({stage.id})" if stage.run_only_when_jumped_to else stage.id
        return label + " ✋" * (plan.gate(stage) == "review")

    return " → ".join(" + ".join(map(shown, group)) for _, group in groupby(plan.stages, plan.group))


def test_the_table_of_flows_has_each_ones_stages_and_gates():
    listed = {name: cells[1] for name, cells in table(FLOWS, "Flows").items()}
    assert listed == {name: route(name) for name in BUILT_IN.flow_names}


def test_the_table_of_roles_has_each_ones_tier_and_rights():
    listed = {name: cells[1:] for name, cells in table(FLOWS, "Roles").items()}
    assert listed == {
        role.name: [role.model, role.writes] for role in map(BUILT_IN.role, BUILT_IN.role_names)
    }


@pytest.mark.parametrize(
    ("heading", "model"), [("A flow's keys", Flow), ("A stage's keys", Stage), ("A role's keys", FrontMatter)]
)
def test_every_key_has_a_row(heading, model):
    assert table(WRITING, heading).keys() == {field.alias for field in model.model_fields.values()}


def test_every_step_has_a_row():
    assert table(WRITING, "Steps").keys() == {"run", *get_args(BuiltinStep)}


def test_the_example_runs_as_the_page_says(tmp_path):
    examples = dict(re.findall(r"(?s)`(\.github/flowkeeper/[\w/.]+)`:\n\n```\w+\n(.*?)```", WRITING))
    arguments = shlex.split(re.search(r"(?s)```sh\nflowkeeper run (.*?)```", WRITING)[1])
    checkout = Checkout(tmp_path, shop.FILES)
    checkout.write(checkout.root, examples)

    code, result = checkout.run(*arguments)

    assert code == 0 and "Warning" not in checkout.errors, checkout.errors
    assert checkout.git("diff", "--name-only", "main", result["branch"]) == "README.md\n"
