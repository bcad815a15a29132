"""What is found in a pull request's definitions, and how outsiders' runs are rationed."""

import json

import pytest

from flowkeeper.handlers.validation import judge_change
from flowkeeper.intake.changes import read_change
from flowkeeper.store import repositories
from flowkeeper.store.database import Database

CONFIG, FLOW = ".github/flowkeeper.yml", ".github/flowkeeper/flows/docs.yml"
ROLE, OLD = ".github/flowkeeper/agents/writer.md", ".github/flowkeeper/flows/old.yml"
BASE = {
    CONFIG: b"labels:\n  docs: docs\nonPullRequest: docs\n",
    FLOW: b"name: docs\nstages:\n  - id: a\n    agent: writer\n",
    ROLE: b"---\nname: writer\ndescription: Writes.\n---\nWrite.\n",
    OLD: b"name: old\n",
}


@pytest.mark.parametrize(
    ("change", "places"),
    [
        ({FLOW: BASE[FLOW] + b"    title: A\n"}, []),
        ({ROLE: None}, [(FLOW, 4)]),
        ({FLOW: None}, [(CONFIG, 2)]),
        ({ROLE: BASE[ROLE].replace(b"description", b"writes: all\ndescription")}, [(CONFIG, 3)]),
        ({OLD: b"name: old\ntitle: Old\n"}, [(OLD, 1)]),
        ({OLD: None}, []),
    ],
)
def test_a_change_answers_for_what_it_breaks_and_for_the_files_that_it_touches(change, places):
    assert [(fault.file, fault.line) for fault in judge_change(BASE, change).faults.values()] == places


def test_outsiders_have_a_ration_for_each_author_and_repository(tmp_path):
    with Database(f"sqlite:///{tmp_path}/db").writing() as connection:

        def admit(number, author, repository=1, now=0):
            return repositories.admit_outside_run(connection, repository, f"opened-{number}", author, 4, now)

        assert [admit(number, "stranger") for number in (1, 2, 3, 4, 1)] == [True, True, True, False, True]
        assert [admit(5, "second"), admit(6, "third"), admit(6, "third", repository=2)] == [True, False, True]
        assert admit(7, "stranger", now=repositories.DAY)


@pytest.mark.parametrize(
    ("fields", "is_read"),
    [
        ({}, True),
        ({"commits": [{"modified": ["README.md"]}, {"removed": [".github/flowkeeper.yaml"]}]}, True),
        ({"commits": [{"modified": ["README.md"]}]}, False),
        ({"commits": [{"modified": ["README.md"]}], "forced": True}, True),
        ({"commits": [{"modified": ["README.md"]}] * 20}, True),
        ({"commits": [{"added": ["x"] * 3000}]}, True),
        ({"ref": "refs/heads/main"}, False),
        ({"ref": "refs/tags/trunk"}, False),
    ],
)
def test_the_configuration_is_read_again_only_after_a_push_that_may_have_changed_it(fields, is_read):
    push = {
        "ref": "refs/heads/trunk",
        "repository": {"id": 1, "full_name": "example/shop", "default_branch": "trunk"},
        "installation": {"id": 2},
        "commits": [{"modified": [CONFIG]}],
    }

    assert read_change("push", json.dumps(push | fields).encode()).may_change_config == is_read


def test_an_upgrade_keeps_the_places_that_outsiders_have_taken(tmp_path):
    with Database(f"sqlite:///{tmp_path}/db", revision="7").writing() as connection:
        connection.exec_driver_sql("INSERT INTO outside_pulls VALUES (1, 5, 'stranger', 0)")

    with Database(f"sqlite:///{tmp_path}/db").writing() as connection:
        assert repositories.admit_outside_run(connection, 1, "opened-1-5", "stranger", 1, 0)
        assert not repositories.admit_outside_run(connection, 1, "opened-1-6", "second", 1, 0)
