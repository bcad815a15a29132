"""Importing this loads what a Flowkeeper process would spend its first seconds on, ready to be forked."""

import gc
import importlib

from flowkeeper.publish.wording import _environment

LOADED_ON_USE = [
    "flowkeeper.cli.main",
    "flowkeeper.action.step",
    "flowkeeper.console.app",
    "flowkeeper.server.app",
    "flowkeeper.executors.builtin.loop",
    "flowkeeper.executors.builtin.providers",
    "genai_prices.data",
    "pydantic_ai.models.anthropic",
    "anthropic.resources.beta",
    "alembic.command",
    "github",
    "psycopg",
    "sqlalchemy.dialects.postgresql.psycopg",
]

gc.disable()
for module in LOADED_ON_USE:
    importlib.import_module(module)
for template in _environment("en").list_templates(["md"]):
    _environment("en").get_template(template)
gc.freeze()
gc.set_threshold(20_000)
gc.enable()
