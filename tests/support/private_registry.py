"""nginx on the loopback as a private registry of every kind, with TLS, a login and one package of each."""

import base64
import hashlib
import io
import json
import socket
import subprocess
import tarfile
import zipfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from flowkeeper.sandbox.private_registries.certificates import Authority
from tests.support import shop
from tests.support.conda import conda_program

HOST, OTHER_HOST = "packages.example.test", "files.example.test"
TOKEN, USER = "s3cret-of-the-registry", "reader"
BASIC = base64.b64encode(f"{USER}:{TOKEN}".encode()).decode()
PATHS = {"python": "pypi/simple/", "npm": "npm/", "go": "go/", "cargo": "cargo/index/", "maven": "maven/"}
CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr; user root root;
events {}
http {
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp;
  scgi_temp_path tmp;
  log_format seen escape=json '["$request_method", "$host", "$request_uri", "$http_authorization"]';
  access_log requests seen;
  map $http_authorization $stranger { default 1; "Basic BASIC" 0; "Bearer TOKEN" 0; "TOKEN" 0; }
  types { text/html html; }
  default_type application/octet-stream;
  ssl_certificate server.pem; ssl_certificate_key server.pem;
  server {
    listen 127.0.0.1:PORT ssl;
    root files;
    if ($host = OTHER_HOST) { return 200 "from the other host"; }
    if ($http_authorization = "Bearer a-forbidden-token") { return 403; }
    if ($http_authorization = "Bearer met-by-an-outage") { return 503; }
    if ($stranger) { return 401; }
    add_header Set-Cookie session=signed-in;
    location = /npm/echo { return 200 "you sent $http_authorization"; }
    location = /npm/echo-in-error { return 500 "you sent $http_authorization"; }
    location = /npm/echo-in-header { return 302 "/npm/?as=$http_authorization"; }
    location = /npm/headers { return 200 "[$http_x_http_method_override$http_x_original_url$http_range]"; }
    location = /npm/count { return 200 "request $connection_requests;"; }
    location = /npm/moved { return 302 https://OTHER_HOST:PORT/file; }
    location /npm/-/ { return 200 "a new token"; }
  }
}
"""


@dataclass
class Registry:
    folder: Path
    port: int

    def url(self, kind=None, host=HOST):
        return f"https://{host}:{self.port}/{PATHS.get(kind, '')}"

    def entry(self, kind, **more):
        """For `private_registries`."""
        login = {"username": USER, "password": TOKEN} if kind in ("python", "maven") else {"token": TOKEN}
        return {"kind": kind, "url": self.url(kind), "repositories": ["acme/*"], **login, **more}

    @property
    def trust(self):
        """The variable with which another process accepts its certificate."""
        return {"CURL_CA_BUNDLE": str(self.folder / "authority.pem")}

    @property
    def shop_config(self):
        """For `shop`, whose setup then needs a private package."""
        download = f"curl -fsS {self.url('npm', 'localhost')}tarballs/rates-1.0.0.tgz -o ~/rates.tgz"
        return {".github/flowkeeper.yml": shop.CONFIG.replace("[]", json.dumps([download]))}

    def local_entry(self, kind="npm", **more):
        """For another process, which can't look up our names."""
        return self.entry(kind, url=self.url(kind, "localhost"), **more)

    def requests(self):
        """Each as its method, host, target and Authorization header."""
        return [tuple(json.loads(line)) for line in (self.folder / "requests").read_text().splitlines()]

    def be_found(self, monkeypatch):
        """By this process, which then trusts it too."""
        look_up = socket.getaddrinfo

        def with_our_names(host, *rest, **options):
            name = host.decode() if isinstance(host, bytes) else host
            return look_up("127.0.0.1" if name in (HOST, OTHER_HOST) else host, *rest, **options)

        monkeypatch.setattr(socket, "getaddrinfo", with_our_names)
        monkeypatch.setenv("CURL_CA_BUNDLE", self.trust["CURL_CA_BUNDLE"])
        monkeypatch.setenv("no_proxy", "example.test")


@contextmanager
def private_registry(folder):
    nginx = conda_program("nginx", "1.31.1")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        registry = Registry(folder, listener.getsockname()[1])
        config = CONFIG
        for name, value in {
            "BASIC": BASIC,
            "TOKEN": TOKEN,
            "OTHER_HOST": OTHER_HOST,
            "PORT": registry.port,
        }.items():
            config = config.replace(name, str(value))
        files = {f"files/{path}": content for path, content in _packages(registry)}
        for path, content in {**files, **_certificates(), "nginx.conf": config, "requests": ""}.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content.encode() if isinstance(content, str) else content)
        # It takes over the socket, so a request made before it is ready only waits.
        listener.setblocking(False)
        command, env = (
            [nginx, "-e", "stderr", "-p", folder, "-c", "nginx.conf"],
            {"NGINX": f"{listener.fileno()};"},
        )
        process = subprocess.Popen(command, env=env, pass_fds=[listener.fileno()])
    try:
        yield registry
    finally:
        process.kill()
        process.wait()


def _certificates():
    authority, key = Authority(), ec.generate_private_key(ec.SECP256R1())
    names = x509.SubjectAlternativeName(map(x509.DNSName, [HOST, OTHER_HOST, "localhost"]))
    builder = authority._builder(x509.Name.from_rfc4514_string("CN=registry"), key, is_authority=False)
    certificate = builder.add_extension(names, critical=False).sign(authority._key, SHA256())
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return {"authority.pem": authority.pem, "server.pem": certificate.public_bytes(Encoding.PEM) + private}


def _zip(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def _tar(files):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


def _packages(registry):
    name, info = "acme_rates-1.0-py3-none-any.whl", "acme_rates-1.0.dist-info"
    wheel = {
        "acme_rates.py": "RATE = 42\n",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: acme-rates\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    yield (
        f"pypi/files/{name}",
        (content := _zip(wheel | {f"{info}/RECORD": "".join(f"{each},,\n" for each in wheel)})),
    )
    link = f"../../files/{name}#sha256={hashlib.sha256(content).hexdigest()}"
    yield "pypi/simple/acme-rates/index.html", f'<!DOCTYPE html><a href="{link}">{name}</a>'

    manifest = {"name": "@acme/rates", "version": "1.0.0"}
    content = _tar({"package/package.json": json.dumps(manifest), "package/index.js": "exports.rate = 42"})
    yield "npm/tarballs/rates-1.0.0.tgz", content
    dist = {
        "tarball": f"{registry.url('npm')}tarballs/rates-1.0.0.tgz",
        "shasum": hashlib.sha1(content).hexdigest(),
    }
    listing = {"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": manifest | {"dist": dist}}}
    yield "npm/@acme/rates", json.dumps({"name": manifest["name"], **listing})

    module, go_mod = "example.test/acme/rates", "module example.test/acme/rates\n"
    source = {
        f"{module}@v1.0.0/go.mod": go_mod,
        f"{module}@v1.0.0/rates.go": "package rates\nconst Rate = 42\n",
    }
    files = {"list": "v1.0.0\n", "v1.0.0.info": '{"Version": "v1.0.0"}', "v1.0.0.mod": go_mod}
    for file, content in (files | {"v1.0.0.zip": _zip(source)}).items():
        yield f"go/{module}/@v/{file}", content

    cargo_toml = '[package]\nname = "rates"\nversion = "1.0.0"\n'
    content = _tar(
        {"rates-1.0.0/Cargo.toml": cargo_toml, "rates-1.0.0/src/lib.rs": "pub const RATE: u8 = 42;"}
    )
    yield "cargo/crates/rates/1.0.0/download", content
    yield (
        "cargo/index/config.json",
        json.dumps({"dl": f"{registry.url()}cargo/crates", "auth-required": True}),
    )
    release = {"name": "rates", "vers": "1.0.0", "deps": [], "features": {}, "yanked": False}
    yield "cargo/index/ra/te/rates", json.dumps(release | {"cksum": hashlib.sha256(content).hexdigest()})

    pom = """<project><modelVersion>4.0.0</modelVersion><groupId>acme</groupId><artifactId>rates</artifactId>
        <version>1</version><packaging>pom</packaging><properties><rate>42</rate></properties></project>"""
    yield "maven/acme/rates/1/rates-1.pom", pom
    yield "maven/acme/rates/1/rates-1.pom.sha1", hashlib.sha1(pom.encode()).hexdigest()
