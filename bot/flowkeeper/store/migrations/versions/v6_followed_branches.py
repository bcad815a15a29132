"""Lets a webhook find the runs that it is about without loading any."""

import json

from alembic import op
from sqlalchemy import BigInteger, Column, Text, text

revision = "6"
down_revision = "5"


def upgrade() -> None:
    op.add_column("runs", Column("installation", BigInteger))
    op.add_column("runs", Column("follows", Text))
    op.create_index("runs_by_follows", "runs", ["follows"])
    connection = op.get_bind()
    fill = text("UPDATE runs SET installation = :installation, follows = :target WHERE id = :id")
    for row in connection.execute(text("SELECT id, state FROM runs WHERE active")).all():
        connection.execute(fill, json.loads(row.state)["charter"]["subject"] | {"id": row.id})
