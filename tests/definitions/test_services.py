"""The entries of `services`, as people write them and with their slips."""

import pytest

from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.config_file import read_config
from flowkeeper.definitions.document import read_document
from flowkeeper.definitions.errors import DefinitionError

WORKFLOW = """\
services:
  # Label used to access the service container
  postgres:
    image: postgres
    env:
      POSTGRES_PASSWORD: postgres
      discovery.type:
    options: >-
      --health-cmd "pg_isready -U me"
      --health-interval 1m10s
      --health-timeout=4500ms
      --health-retries 5
    ports:
      - 15432:5432
      - 5432/tcp
  redis: redis:8
"""


def read(text):
    return read_config(read_document("flowkeeper.yml", text.encode()))[0]


def test_a_workflows_services_are_read_as_they_stand_and_survive_storage():
    config = read("\ufeff" + WORKFLOW.replace("\n", "\r\n"))
    postgres, redis = config.services

    assert (postgres.name, postgres.published) == ("postgres", {15432: 5432, 5432: 5432})
    assert postgres.env == {"POSTGRES_PASSWORD": "postgres", "discovery.type": ""}
    assert postgres.health == ("pg_isready -U me", 5, 350)
    assert (redis.name, redis.image, redis.health) == ("redis", "redis:8", ("", 30, 120))
    assert RepoConfig.model_validate_json(config.model_dump_json()) == config


@pytest.mark.parametrize(
    ("entry", "line", "said"),
    [
        ("- postgres:17", 2, "Write `image: postgres:17`."),
        ("- echo a: b", 2, "Put it in quotes."),
        ("- imag: redis", 2, "Did you mean `image`?"),
        ("db:\n    env: {A: b}", 2, "`image` is missing."),
        ("db:\n    image: Postgres 17", 3, "can't be an image's name"),
        ("db:\n    image: postgres:${{ matrix.version }}", 3, "only a workflow fills in"),
        ("db:\n    image: a\n    env:\n      A: ${{ secrets.A }}", 5, "only a workflow fills in"),
        ("db:\n    image: a\n    env: [A=b]", 4, "`env` must be a set of `key: value` lines"),
        ("db:\n    image: a\n    volumes: [a:/b]", 4, "its data is new for each job"),
        ("db:\n    image: a\n    credentials: {username: me}", 4, "FLOWKEEPER_IMAGE_LOGINS"),
        ("- image: a\n    ports: [8080:80]", 3, "outside 1024 to 65535"),
        ("- image: a\n    ports: [5353/udp]", 3, "can't be a port"),
        ("- image: a\n    command: run 'it", 3, "quote that is not closed"),
        ("- image: a\n    options: --privileged", 3, "can't take the option `--privileged`. Remove it."),
        ("- image: a\n    options: --health-retry 5", 3, "Did you mean `--health-retries`?"),
        ("- image: a\n    options: --health-cmd redis-cli ping", 3, "`ping` is not an option."),
        ("- image: a\n    options: --health-interval 10", 3, "needs a value, such as `10s`"),
        ("- image: a\n    options: --health-cmd --health-retries 5", 3, "`--health-cmd` needs a value"),
        ("- {image: a, ports: 5432}\n  - {image: b, ports: [5433:5432]}", 3, "Two services use port 5432"),
        ("a.b: redis", 2, "can't be a service's name"),
    ],
)
def test_a_slip_is_named_with_its_line_and_remedy(entry, line, said):
    with pytest.raises(DefinitionError) as caught:
        read(f"services:\n  {entry}\n")

    assert (caught.value.line, said in caught.value.message) == (line, True), caught.value
