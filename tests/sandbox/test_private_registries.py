"""The setting, which requests get a credential, and the search for its echo."""

import asyncio
import gzip
import json
from functools import partial

import pytest

from flowkeeper.definitions.private_registry import PrivateRegistry, RegistryServer
from flowkeeper.sandbox.private_registries.echoes import Echoed, EchoFilter, gunzipped
from flowkeeper.sandbox.private_registries.reads import is_package_read
from flowkeeper.settings import SettingsError, load_settings

SITE = RegistryServer("https", "packages.example.com", 443)
SECRET = "a-secret/of+the-registry"
ENTRY = {"kind": "npm", "url": f"{SITE.url}/r", "token": SECRET}
# By kind and the path of its address: what installers ask for, and what they don't.
TARGETS = {
    ("npm", "/r/"): (
        "/r/left-pad /r/@acme%2frates /r/@acme/rates/1.0.0 /r/@acme/rates/-/rates-1.0.0.tgz"
        " /r/auth/-/auth-1.tgz /r/download/@acme/rates/1.0.0/0af3",
        "/r/-/whoami /r/-/npm/v1/tokens /r/-/user/org.couchdb.user:me /r/%2d/whoami /r/-%2fwhoami /r/-/x.tgz"
        " /r/auth/acme /r/auth/1.0.0 /r/auth/x.tgz /r/_session /r/a?write=true /r/../a /r/a/../../x.tgz /r//a"
        " /r/a%2f..%2f..%2fx.tgz /r/%252e%252e/x.tgz /r/..;/x.tgz /r/a%5c..%5cx.tgz /r/a%3f.tgz /r/a%00.tgz"
        " /r/a%0a /r/a#.tgz /r/token;.tgz /r2/a /a https://other.example.com/r/a",
    ),
    ("python", "/r/simple/"): (
        "/r/simple/ /r/simple/acme-rates/ /r/+f/0af/a-1+cpu-py3-none-any.whl.metadata /r/packages/a-1.tar.gz",
        "/r/simple/a/b /r/+login /r/token /other/a-1.tar.gz",
    ),
    ("go", "/"): (
        "/example.com/!acme/rates/@v/list /example.com/%21a/@v/v1.0.0.zip /example.com/a/@latest",
        "/api/token /example.com/a /backup.zip",
    ),
    ("cargo", "/r/index/"): (
        "/r/index/config.json /r/index/ra/te/rates /r/index/3/l/log /r/api/v1/crates/rates/1.0.0/download",
        "/r/api/v1/me/tokens /r/index/v1/me/tokens /r/me",
    ),
    ("maven", "/"): (
        "/com/acme/rates/1/rates-1.pom /acme/rates/1-SNAPSHOT/rates-1-2.jar.sha1 /acme/maven-metadata.xml",
        "/api/security/apiKey /api/system/config/settings.xml /service/rest/v1/user-token",
    ),
}


@pytest.mark.parametrize(("kind", "path"), TARGETS)
def test_only_a_read_of_a_package_gets_the_credential(kind, path):
    registry = PrivateRegistry(kind=kind, url=SITE.url + path, token=SECRET)
    reads, others = map(str.split, TARGETS[kind, path])

    assert [each for each in reads + others if is_package_read(registry, SITE, "GET", each)] == reads
    assert is_package_read(registry, SITE, "HEAD", reads[0])
    assert not any(is_package_read(registry, SITE, method, reads[0]) for method in ("PUT", "POST", "get"))
    assert not is_package_read(registry, SITE._replace(port=8443), "GET", reads[0])


@pytest.mark.parametrize("is_zipped", [False, True])
def test_no_part_of_an_echo_passes_however_it_is_cut(is_zipped):
    async def filtered(content, passed):
        async def bytewise():
            for byte in gzip.compress(content) if is_zipped else content:
                yield bytes([byte])

        body = gunzipped(bytewise()) if is_zipped else bytewise()
        async for piece in EchoFilter(PrivateRegistry(**ENTRY)).checked(body):
            passed += piece
        return passed

    assert asyncio.run(filtered(b"a package " * 9, bytearray())) == b"a package " * 9
    for echo in SECRET, "a-secret%2Fof%2Bthe-registry":
        with pytest.raises(Echoed):
            asyncio.run(filtered(f"{'.' * 50}{echo} and more".encode(), passed := bytearray()))
        assert set(passed) == set(b".")


def test_the_list_is_yaml_or_json_and_may_name_a_variable(monkeypatch):
    monkeypatch.setenv("READ_TOKEN", f"{SECRET}\n")
    for text in json.dumps([ENTRY]), f"- kind: npm\n  url: {SITE.url}:443/r/\n  token: ${{READ_TOKEN}}":
        monkeypatch.setenv("FLOWKEEPER_PRIVATE_REGISTRIES", text)
        settings = load_settings()

        [registry] = settings.private_registries
        assert (registry.url, registry.authorization) == (f"{SITE.url}/r/", f"Bearer {SECRET}")
        assert SECRET not in repr(settings) + settings.model_dump_json()


def test_a_variable_may_follow_a_scheme_and_an_unset_one_leaves_no_credential(monkeypatch):
    monkeypatch.setenv("READ_TOKEN", SECRET)
    cargo = partial(PrivateRegistry, kind="cargo", url=SITE.url)

    assert cargo(token="Bearer ${READ_TOKEN}").authorization == f"Bearer {SECRET}"
    assert cargo(token="Bearer ${NOT_SET_ANYWHERE}").secret == ""
    assert cargo(username="${NOT_SET_ANYWHERE}", password=SECRET).secret == ""
    assert cargo(username="reader", password="$2y$Pa$$WORD").secret == "$2y$Pa$$WORD"


def test_a_short_token_is_looked_for_as_it_is_sent():
    echoes = EchoFilter(PrivateRegistry(**ENTRY | {"token": "ordinary"}))

    echoes.check(b"an ordinary package")
    with pytest.raises(Echoed):
        echoes.check(b"you sent Bearer ordinary")


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ([ENTRY, ENTRY | {"kind": "pip"}], "at entry 2.kind: should be 'python', 'npm'"),
        (ENTRY | {"url": f"https://me:{SECRET}@example.com"}, "with no password or query"),
        (ENTRY | {"url": "http://example.com"}, "should start with https://"),
        (ENTRY | {"url": "https://localhost"}, "a port from 1024 up"),
        (ENTRY | {"password": SECRET}, "either `token`, or `username` and `password`"),
        (ENTRY | {"token": f"{SECRET}\nHost: other"}, "one line"),
        (ENTRY | {"token": "$READ_TOKEN"}, "entry 1.token: should name its variable as ${NAME}"),
        (ENTRY | {"token": "${{ secrets.READ_TOKEN }}"}, "as ${NAME}"),
        (ENTRY | {"token": "${READ_TOKEN:-}"}, "as ${NAME}"),
        ([SITE.url], "entry 1: should have the keys `kind` and `url`"),
        ({"kind": "npm", "token": SECRET}, "entry 1: should have the keys `kind` and `url`"),
        (ENTRY | {SECRET: ""}, "unknown key. The keys are kind, url"),
        (ENTRY | {"repositories": ["shop"]}, "like acme/shop or acme/*"),
        (ENTRY | {"names": ["acme"]}, "scopes, such as @acme"),
        (f"- kind: npm\n  token: @{SECRET}", "line 2 can't be read"),
    ],
)
def test_a_faulty_entry_is_explained_without_its_secret(monkeypatch, given, said):
    monkeypatch.setenv(
        "FLOWKEEPER_PRIVATE_REGISTRIES", given if isinstance(given, str) else json.dumps(given)
    )

    with pytest.raises(SettingsError) as error:
        load_settings()

    assert said in str(error.value) and SECRET not in str(error.value)
