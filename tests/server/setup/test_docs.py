import re
from pathlib import Path

from flowkeeper.definitions.config import BudgetConfig, RepoConfig
from flowkeeper.definitions.document import parse_document
from flowkeeper.github.credentials import EVENTS, OPTIONAL_PERMISSIONS, PERMISSIONS
from flowkeeper.settings import Settings, load_settings

DOCS = Path(__file__).parents[3] / "docs"
OPERATOR, REPOSITORY = (DOCS / "configuration.md").read_text().split("## A repository's file")


def documented(section):
    """Each key in the tables, with its default where that is given as code."""
    return dict(re.findall(r"^\| `([\w.]+)` \| (?:`(.*?)`)?", section, re.MULTILINE))


def defaults(model, prefix=""):
    return {
        prefix + (field.alias or name): str(field.default).lower()
        if isinstance(field.default, str | float | int)
        else ""
        for name, field in model.model_fields.items()
        if field.annotation is not BudgetConfig
    }


def example(section):
    return re.search(r"```yaml\n(.*?)```", section, re.DOTALL)[1]


def test_every_setting_and_key_is_documented_with_its_default():
    assert documented(OPERATOR) == defaults(Settings)
    assert documented(REPOSITORY) == defaults(RepoConfig) | defaults(BudgetConfig, "budget.")


def test_the_examples_load(tmp_path, monkeypatch):
    (tmp_path / "settings.yml").write_text(example(OPERATOR))
    monkeypatch.setenv("FLOWKEEPER_CONFIG", str(tmp_path / "settings.yml"))

    assert load_settings().run_dollars == 5
    assert parse_document("flowkeeper.yml", example(REPOSITORY)).validate(RepoConfig).budget.run_dollars == 3


def test_the_apps_permissions_and_events_are_documented():
    rows = re.findall(r"^\| (?:\w+ permission|Events) \|.*", (DOCS / "setup.md").read_text(), re.MULTILINE)
    assert re.findall(r"`(\w+)`", "".join(rows)) == [*PERMISSIONS, *OPTIONAL_PERMISSIONS, *EVENTS]
