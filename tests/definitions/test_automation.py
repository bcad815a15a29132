"""Labels, starters, `onPullRequest` and schedules, as a configuration gives them."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from flowkeeper.definitions.automation import Schedule
from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.cron import first_firing, next_firing
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.intake.commands import Start
from flowkeeper.runs.trigger import command_for
from flowkeeper.schedules.timers import with_config
from flowkeeper.store.repositories import RepositoryRecord, Timer

CONFIG = ".github/flowkeeper.yml"
NOW = datetime(2030, 1, 1, 12, tzinfo=UTC)


def catalog(config, **flows):
    files = {f".github/flowkeeper/flows/{name}.yml": f"name: {name}\n{text}" for name, text in flows.items()}
    return load_catalog({path: text.encode() for path, text in (files | {CONFIG: config}).items()})


def scheduled(*lines):
    return "schedules:\n  weekly:\n    flow: deps\n" + "".join(f"    {line}\n" for line in lines)


@pytest.mark.parametrize(
    ("config", "line", "words"),
    [
        (scheduled(), 2, "either `cron` or `once`"),
        (scheduled("cron: 0 6 * * 1", "once: 2030-01-01 09:00"), 2, "either `cron` or `once`"),
        (scheduled("cron: '*/30 * * * *'"), 4, "more than once in an hour"),
        (scheduled("cron: 0 0 6 * * 1"), 4, "five fields"),
        (scheduled("cron: 0 25 * * *"), 4, "Bad hour"),
        (scheduled("cron: 0 0 30 2 *"), 4, "Bad day"),
        (scheduled("cron: 0 6 * * 1", "timezone: europe/berlin"), 5, "`Europe/Berlin`?"),
        (scheduled("cron: 0 6 * * 1", "timezone: ../../etc/passwd"), 5, "not a time zone"),
        (scheduled("cron: 0 6 * * 1", "timezone: Europe"), 5, "not a time zone"),
        (scheduled("once: 2030-02-30 09:00"), 4, "not a date with a time"),
        (scheduled("once: 2030-02-01"), 4, "not a date with a time"),
        (
            "schedules:\n" + "".join(f"  s{n}: {{flow: deps, cron: '@daily'}}\n" for n in range(21)),
            1,
            "at most 20",
        ),
        ("labels:\n  bug: bugfx", 2, "`bugfix`?"),
        ("labels:\n  bug: bugfix\n  Bug: task", 3, "listed twice"),
        ("labels:\n  flow:task: bugfix", 2, "already starts"),
        ("labels:\n  bug:\n    flow: bugfix\n    depth: deep", 4, "no use for `depth`"),
        ("labels:\n  bug:\n    flow: bugfix\n    size: vast", 4, "no size `vast`"),
        ("onPullRequest: bugfix", 1, "changes files"),
        ("plans: docs\nonPullRequest: plan", 2, "changes files"),
        ("starters:\n  secfx: [lead]", 2, "`secfix`?"),
        ("starters:\n  secfix: []", 2, "empty"),
    ],
)
def test_a_mistake_gets_its_line_and_remedy(config, line, words):
    with pytest.raises(DefinitionError) as refusal:
        catalog(config).check_own(CONFIG)

    assert refusal.value.line == line and words in refusal.value.message, refusal.value


def test_a_label_gives_its_flow_and_options_in_any_letter_case():
    text = "labels: {Größe: {flow: Plan, depth: deep, gates: off, task: Size it.}}\nonPullRequest: check\n"
    config = catalog(text + "starters: {task: '*', '*': lead}\n" + scheduled("cron: '@Weekly'")).config

    assert command_for(config.launch_of_label("GRÖSSE")) == Start("plan", "Size it.", "auto", depth="deep")
    assert config.launch_of_label("bug") is None
    assert RepoConfig.model_validate_json(config.model_dump_json()) == config
    assert (
        RepositoryRecord.model_validate_json(
            RepositoryRecord(config=config).model_dump_json(exclude_defaults=True)
        ).config
        == config
    )


def test_a_flow_has_the_nearest_starters_of_those_that_it_extends():
    lists = "starters:\n  '*': [lead]\n  review: [org/core]\n  mine: [other]\n  check: '*'"
    flows = {
        "alias": "extends: impl-review",
        "mine": "extends: review",
        "impl-review": "extends: impl-review",
    }
    found = catalog(lists, **flows)

    names = {name: found.starters(name).names for name in (*flows, "check", "task", "deleted")}

    assert names == {
        "alias": ["org/core"],
        "impl-review": ["org/core"],
        "mine": ["other"],
        "check": [],
        "task": ["lead"],
        "deleted": ["lead"],
    }


@pytest.mark.parametrize("people", ["'@Lead'", "[lead]", "{users: lead}"])
def test_one_list_of_starters_is_for_every_flow(people):
    assert catalog(f"starters: {people}").starters("task").names == ["lead"]


def firings(cron, start, count, timezone="Europe/Berlin"):
    schedule, moment, found = Schedule(flow="deps", cron=cron, timezone=timezone), start, []
    for _ in range(count):
        moment = next_firing(schedule, moment)
        found.append(f"{moment:%d %H:%M}")
    return found


def test_a_daily_time_fires_once_a_day_as_the_clocks_change():
    spring, autumn = datetime(2030, 3, 30, tzinfo=UTC), datetime(2030, 10, 26, tzinfo=UTC)

    assert firings("30 2 * * *", spring, 3) == ["30 01:30", "31 01:00", "01 00:30"]
    assert firings("30 2 * * *", autumn, 3) == ["26 00:30", "27 00:30", "28 01:30"]
    # From within the repeated hour, whose first 02:30 has passed.
    assert firings("30 2 * * *", autumn + timedelta(hours=25, minutes=10), 1) == ["28 01:30"]
    assert firings("@hourly", autumn + timedelta(hours=23), 3) == ["27 00:00", "27 01:00", "27 02:00"]


@pytest.mark.parametrize(
    ("once", "due"),
    [
        ("2030-01-02 09:00", NOW + timedelta(hours=12)),
        ("2030-01-02T09:00:00Z", NOW + timedelta(hours=21)),
        ("2030-01-01 20:30", NOW - timedelta(minutes=30)),
        ("2030-01-01 19:59", None),
    ],
)
def test_a_once_fires_unless_it_is_long_past_when_first_seen(once, due):
    schedule = Schedule(flow="deps", once=once, timezone="Asia/Tokyo")

    assert first_firing(schedule, NOW) == due
    assert next_firing(schedule, due or NOW) is None


def test_a_timer_outlives_any_edit_but_one_to_its_times():
    def relearnt(config):
        return with_config(known, catalog(config).config, NOW).timers

    missed = Timer(due=NOW - timedelta(days=9))
    known = RepositoryRecord(config=catalog(scheduled("cron: 0 6 * * *")).config, timers={"weekly": missed})

    assert relearnt(scheduled("cron: 0 6 * * *", "title: Other")) == {"weekly": missed}
    assert relearnt(scheduled("cron: 0 13 * * *")) == {"weekly": Timer(due=NOW + timedelta(hours=1))}
    assert relearnt("") == {}


def test_the_documented_example_is_valid():
    page = (Path(__file__).parents[2] / "docs/automation.md").read_text()

    assert catalog(page.split("```")[1].removeprefix("yaml")).check_own(CONFIG) == ("config", [])
