import json
import re
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from flowkeeper.github.credentials import Credentials, load_credentials, store_credentials
from flowkeeper.settings import SettingsError, load_settings

SECRET = "dummy-secret-value"


@pytest.fixture(scope="module")
def pem():
    encoding = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    return (
        rsa.generate_private_key(65537, 2048).private_bytes(*encoding, serialization.NoEncryption()).decode()
    )


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)

    def load(file=None, **variables):
        with monkeypatch.context() as patch:
            if file is not None:
                (tmp_path / "etc").mkdir(exist_ok=True)
                (tmp_path / "etc/settings.yml").write_bytes(file.encode())
                patch.setenv("FLOWKEEPER_CONFIG", "etc/settings.yml")
            for name, value in variables.items():
                patch.setenv(f"FLOWKEEPER_{name}", value)
            return load_settings()

    return load


@pytest.mark.parametrize("key", ["app_id", "APP_ID", "appId", "FLOWKEEPER_APP_ID", "app-id"])
def test_a_key_may_be_spelt_in_any_usual_way(load, key):
    assert load(f"\ufeff{key}: 7\r\nport:\r\n").app_id == 7


def test_the_environment_wins_unless_it_is_blank(load):
    settings = load("port: 1\nhost: '::'\nwebhookSecret: 0123\n", PORT="2\r", HOST=" ", SANDBOX="none\n")

    assert (settings.base_url, settings.sandbox) == ("http://[::1]:2", "none")
    assert settings.webhook_secret.get_secret_value() == "0123"


def test_models_are_a_mapping_in_the_file_and_json_in_the_environment(load):
    assert load("models:\n  myModel: ollama:a\n").models == {"myModel": "ollama:a"}
    assert load("models: {old: x}", MODELS='{"fast": "ollama:b"}').models == {"fast": "ollama:b"}


def test_paths_start_at_the_file_that_names_them(load, tmp_path):
    file = "data_dir: data\nsandbox_paths: [tools, ~/sdk]\ndatabase_url: sqlite:///runs.db\n"

    settings = load(file, PRIVATE_KEY_FILE="key.pem")

    assert (settings.data_dir, settings.private_key_file) == (tmp_path / "etc/data", tmp_path / "key.pem")
    assert settings.sandbox_paths == f"{tmp_path}/etc/tools:{tmp_path}/home/sdk"
    assert settings.database_url == f"sqlite:///{tmp_path}/etc/runs.db"


@pytest.mark.parametrize(
    ("variables", "api"),
    [
        ({"GITHUB_URL": "https://github.com/"}, "https://api.github.com"),
        ({"GITHUB_URL": "https://git.example.com/"}, "https://git.example.com/api/v3"),
        (
            {"GITHUB_URL": "https://a.example.com", "GITHUB_API_URL": "https://b.example.com/"},
            "https://b.example.com",
        ),
    ],
)
def test_the_api_follows_the_web_address(load, variables, api):
    assert load(**variables).github_api_url == api


@pytest.mark.parametrize(
    ("file", "variables", "says"),
    [
        (f"webhookSecrt: {SECRET}", {}, "`webhookSecrt` is not a setting. Did you mean `webhook_secret`?"),
        (f"\napp_id: {SECRET}", {}, "settings.yml, line 2: `app_id` should be a valid integer."),
        (f"webhook_secret: '{SECRET}", {}, "line 1: Invalid YAML"),
        ("app_id: 1\nappId: 2", {}, "line 2: `appId` is set twice"),
        (None, {"CONFIG": "missing.yml"}, "missing.yml, which can't be read"),
        (None, {"PORT": "99999"}, "FLOWKEEPER_PORT should be less than or equal to 65535."),
        (None, {"RUN_DOLLARS": "inf"}, "FLOWKEEPER_RUN_DOLLARS should be a finite number."),
        (None, {"MODELS": "fast=x"}, "FLOWKEEPER_MODELS should map names"),
        (None, {"GITHUB_URL": "git.example.com"}, "FLOWKEEPER_GITHUB_URL should be an address"),
        (None, {"PUBLIC_URL": f"https://a:{SECRET}@example.com"}, "with no password"),
        (None, {"DATABASE_URL": f"mysql://a:{SECRET}@db/runs"}, "should be like sqlite:///PATH or postgres"),
        (None, {"DATABASE_URL": f"postgresql://a:b@{SECRET}@db/runs"}, "written as %40"),
    ],
)  # fmt: skip
def test_a_mistake_is_located_and_no_value_is_quoted(load, file, variables, says):
    with pytest.raises(SettingsError, match=re.escape(says)) as error:
        load(file, **variables)
    assert SECRET not in str(error.value)


def test_a_key_may_come_on_one_line_or_from_a_windows_file(load, pem):
    Path("key.pem").write_text(pem, "utf-8-sig", newline="\r\n")
    for key in ({"PRIVATE_KEY": pem.replace("\n", "\\n")}, {"PRIVATE_KEY_FILE": "key.pem"}):
        credentials = load_credentials(load("private_key: old", APP_ID="7", WEBHOOK_SECRET=SECRET, **key))
        assert credentials == Credentials(7, pem, SECRET)
        assert repr(credentials) == "Credentials(app_id=7)"


@pytest.mark.parametrize(
    ("variables", "says"),
    [
        ({"PRIVATE_KEY": SECRET}, "lack FLOWKEEPER_WEBHOOK_SECRET"),
        ({"WEBHOOK_SECRET": SECRET}, "lack FLOWKEEPER_PRIVATE_KEY"),
        ({"WEBHOOK_SECRET": SECRET, "PRIVATE_KEY": SECRET}, "does not hold an RSA private key"),
        ({"WEBHOOK_SECRET": SECRET, "PRIVATE_KEY_FILE": SECRET}, "can't be read"),
    ],
)
def test_unusable_credentials_are_an_error(load, variables, says):
    with pytest.raises(SettingsError, match=says) as error:
        load_credentials(load(APP_ID="7", **variables))
    assert SECRET not in str(error.value)


def test_a_webhook_secret_alone_replaces_the_stored_one(load, pem):
    store_credentials(load(), Credentials(7, pem, "the first"), "https://bot.example")

    assert load_credentials(load(WEBHOOK_SECRET=SECRET)) == Credentials(7, pem, SECRET)


def test_credentials_stored_without_a_client_load_and_settings_add_or_rotate_one(load, pem):
    store_credentials(load(), Credentials(7, pem, SECRET, "Iv1", "the first"), "https://bot.example")
    assert load_credentials(load(CLIENT_SECRET="the next")) == Credentials(7, pem, SECRET, "Iv1", "the next")

    older = {"app_id": 7, "private_key": pem, "webhook_secret": SECRET}
    load().stored_url_file.with_name("credentials.json").write_text(json.dumps(older))
    assert not load_credentials(load()).can_sign_in
    assert load_credentials(load(CLIENT_ID="Iv2", CLIENT_SECRET="new")).can_sign_in


def test_stored_credentials_are_private_and_come_back_with_their_url(load, pem):
    settings = load()
    assert load_credentials(settings) is None

    store_credentials(settings, Credentials(7, pem, SECRET), "https://bot.example.com")

    folder = settings.data_dir / "app"
    assert [path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())] == [0o700, 0o600, 0o600]
    assert load_credentials(load()) == Credentials(7, pem, SECRET)
    assert load().base_url == "https://bot.example.com"
    assert load(PUBLIC_URL="https://new.example.com/").base_url == "https://new.example.com"

    store_credentials(settings, Credentials(7, pem, ""), "https://bot.example.com")
    with pytest.raises(SettingsError, match="damaged"):
        load_credentials(settings)
