import json
import random
import string

import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from flowkeeper.text.markdown import literal
from flowkeeper.text.secrets import find_secret, redact


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


TOKENS = [
    ("GitHub token", "ghp_" + noise(36)),
    ("GitHub token", f"ghs_12345_{noise(36)}.{noise(386)}.{noise(86)}"),
    ("GitHub token", f"ghs_{noise(9)}.{noise(500)}.{noise(5)}"),
    ("GitHub token", f"github_pat_{noise(22)}_{noise(59)}"),
    ("Anthropic key", f"sk-ant-api03-{noise(40)}-{noise(54)}"),
    ("OpenAI key", "sk-proj-" + noise(120)),
    ("OpenAI key", "sk-" + noise(48)),
    ("OpenRouter key", "sk-or-v1-" + noise(64, "0123456789abcdef")),
    ("Google API key", "AIza" + noise(35)),
    ("AWS access key", "AKIA" + noise(16, string.ascii_uppercase)),
    ("npm token", "npm_" + noise(36)),
]


@pytest.mark.parametrize(("kind", "token"), TOKENS, ids=[kind for kind, _ in TOKENS])
@pytest.mark.parametrize("place", ["{}", "It was {}.", 'KEY="{}"', "a\\n{}\\n", "\x1b[31m{}\x1b[0m"])
def test_a_token_is_found_and_removed_whole(kind, token, place):
    assert find_secret(place.format(token)) == kind
    assert redact(place.format(token)) == place.format("[redacted]")


@pytest.mark.parametrize("written", [str, json.dumps, lambda pem: pem.replace("\n", "\r\n+")])
def test_a_private_key_is_removed_however_it_is_written(written):
    keys = [
        (rsa.generate_private_key(65537, 2048), PrivateFormat.TraditionalOpenSSL),
        (ed25519.Ed25519PrivateKey.generate(), PrivateFormat.PKCS8),
        (ed25519.Ed25519PrivateKey.generate(), PrivateFormat.OpenSSH),
    ]
    for key, form in keys:
        pem = key.private_bytes(Encoding.PEM, form, NoEncryption()).decode().strip()
        assert find_secret(written(pem)) == "private key"
        assert redact(f"a {written(pem)} b") == f"a {written('[redacted]')} b"
        assert pem.splitlines()[1] not in redact(written(pem[:-40]))


@pytest.mark.parametrize(
    "code",
    [
        "vector<int> sizes; token = os.environ['GITHUB_TOKEN']",
        'if pem.startswith("-----BEGIN PRIVATE KEY-----"):',
        "ghp_" + "x" * 36,
        "AKIAIOSFODNN7EXAMPLE",
        "task-" + noise(48),
        "highs_and_lows_of_a_rather_long_variable_name_here = 1",
        "ghs_client.repositories_by_installation.refresh_everything()",
        "https://example.com:8080/users/@me and ssh://git@example.com",
        'f"postgresql://{user}:{password}@localhost" or "https://user:$TOKEN@example.com"',
    ],
)
def test_code_is_no_secret(code):
    assert find_secret(code) is None
    assert redact(code) == code


def test_a_password_in_a_url_is_hidden_but_refuses_no_change():
    url = "postgresql://app:p@ss@localhost/test"
    assert redact(url) == "postgresql://app:[redacted]@localhost/test"
    assert find_secret(url) is None


def test_known_values_count_unless_they_are_too_short_to_tell():
    known = ["", "none", "open.sesame+1\n", "sesame+1-more"]
    assert find_secret("none of openXsesame+1", known) is None
    assert find_secret("xopen.sesame+1x", known) == "configured secret"
    assert redact("none: open.sesame+1-more", known) == "none: [redacted]"


@pytest.mark.parametrize(
    "secret",
    ["pass*word9-long-one", "_edge_case_one_", r"back\slash\*star", "who@where#4:smile:", "a|b<c>&[d]$"],
)
def test_a_secret_is_hidden_after_it_has_been_escaped_for_markdown(secret):
    shaped = "sk-ant-api03-Zq8x-_Kd93" + "aB3" * 12
    text = literal(f"*one* {secret} [two] {shaped} <three>")

    assert redact(text, [secret]) == r"\*one\* [redacted] \[two\] [redacted] \<three\>"
