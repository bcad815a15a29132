import subprocess
import sys
from pathlib import Path

import pytest
from genai_prices import Usage, calc_price

from flowkeeper.executors.models import resolve, secret_values, why_unusable
from flowkeeper.executors.providers import PROVIDERS, TIERS
from flowkeeper.settings import Settings


@pytest.mark.parametrize(
    ("variable", "provider"),
    [
        ("ANTHROPIC_API_KEY", "anthropic"),
        ("OPENAI_API_KEY", "openai"),
        ("GEMINI_API_KEY", "google"),
        ("GOOGLE_API_KEY", "google"),
        ("OPENROUTER_API_KEY", "openrouter"),
    ],
)
def test_a_key_alone_gives_every_tier_a_priced_model(monkeypatch, variable, provider):
    monkeypatch.setenv(variable, "dummy-key\n")

    assert why_unusable(Settings()) is None
    assert secret_values(Settings()) == ["dummy-key"]
    prices = []
    for tier in TIERS:
        prefix, _, name = resolve(tier, Settings()).partition(":")
        assert prefix == provider
        prices.append(calc_price(Usage(input_tokens=1000), name, provider_id=provider).total_price)
    assert 0 < prices[0] < prices[1] < prices[2]


def test_models_overrides_the_one_model(monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "dummy")
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    settings = Settings(model="ollama:qwen3:8b", models={"quality": "Gemini: big", "local": "openai:ours"})
    resolved = [resolve(name, settings) for name in ("fast", "quality", "local")]
    assert resolved == ["ollama:qwen3:8b", "google:big", "openai:ours"]


@pytest.mark.parametrize(
    ("settings", "environment", "words"),
    [
        ({}, {}, "No model is configured"),
        ({}, {"ANTHROPIC_API_KEY": " "}, "No model is configured"),
        ({"model": "claude-opus-5-6"}, {}, "provider:name"),
        ({"model": "antropic:claude"}, {}, "Did you mean `anthropic`?"),
        ({"model": "anthropic:claude"}, {"OPENAI_API_KEY": "dummy"}, "Set ANTHROPIC_API_KEY"),
        ({"model": "ollama:a", "models": {"big": "openai:b"}}, {}, "Set OPENAI_API_KEY"),
        ({"model": "openai:ours"}, {"OPENAI_BASE_URL": "localhost:8000"}, "isn't a valid address"),
        ({"model": "openai:ours"}, {"OPENAI_BASE_URL": "http://localhost:port"}, "isn't a valid address"),
        ({}, {"OPENAI_API_KEY": "\u201cdummy\u201d"}, "no key has"),
    ],
)
def test_unusable_settings_name_the_remedy(monkeypatch, settings, environment, words):
    for variable, value in environment.items():
        monkeypatch.setenv(variable, value)
    assert words in why_unusable(Settings(**settings))


@pytest.mark.parametrize("settings", [{"model": "ollama:a"}, {"model": "openai:a"}, {"agent_command": "a"}])
def test_some_agents_need_no_key(monkeypatch, settings):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:8000/v1")
    assert why_unusable(Settings(**settings)) is None


def test_only_warming_up_imports_a_provider_and_only_its_own():
    program = """
import sys
from flowkeeper.executors import models, run
from flowkeeper.settings import Settings
settings = Settings(model="ollama:a")
def loaded(): return [name for name in ("pydantic_ai", "openai", "anthropic") if name in sys.modules]
models.why_unusable(settings)
print(loaded())
models.warm_up(settings)
print(loaded())
"""
    output = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert output.splitlines() == ["[]", "['pydantic_ai', 'openai']"]


def test_the_docs_list_every_default_model_and_variable():
    page = (Path(__file__).parents[2] / "docs/models.md").read_text()
    for provider in PROVIDERS.values():
        for name in (*provider.key_variables, provider.url_variable, *provider.tiers.values()):
            assert f"`{name}`" in page
