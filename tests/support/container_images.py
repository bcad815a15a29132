"""Container images that are built here from the machine's own programs, and a real registry for them."""

import gzip
import hashlib
import io
import json
import platform
import re
import shutil
import subprocess
import tarfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import yaml

ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
MANIFEST = "application/vnd.oci.image.manifest.v1+json"
INDEX = "application/vnd.oci.image.index.v1+json"
USER, PASSWORD = "reader", "open-sesame"
SHOP_CONFIG = "setup: []\ntest: $SHOP_PYTHON run_tests.py {TESTS} --junit {REPORT}\n"
# bcrypt, of that password.
HTPASSWD = "reader:$2b$04$abcdefghijklmnopqrstuuXcjcm5avyCiJoD2uS24xa2lb6fjMB3G\n"


def entry(kind, mode=0o755, **fields):
    """Anything that a layer can hold but a plain file, as in entry(tarfile.SYMTYPE, linkname="/")."""
    return {"type": kind, "mode": mode, **fields}


def link(target):
    return entry(tarfile.SYMTYPE, linkname=target)


def programs(*names):
    """The files of these programs of the machine's, with their libraries, each at its own path."""
    files = {}
    for name in names:
        program = shutil.which(name)
        listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
        files |= {path: Path(path) for path in [program, *re.findall(r"(/\S+) \(0x", listing)]}
    return files


def busybox():
    """A root with no libc, bash, git or Python."""
    program = shutil.which("busybox")
    names = subprocess.run([program, "--list"], capture_output=True, text=True, check=True).stdout.split()
    links = {f"/bin/{name}": link("busybox") for name in names}
    return links | {"/bin/busybox": Path(program), "/usr/bin/env": link("/bin/busybox")}


def shop_image(registry, name, version="1"):
    """One in which the tests of `shop` run with SHOP_CONFIG, as they can nowhere else."""
    files = {"/opt/shop/python": '#!/bin/sh\nexec "$FLOW_PYTHON" "$@"', "/version": version}
    return registry.push(name, busybox(), files, Env=["PATH=/bin", "SHOP_PYTHON=/opt/shop/python"])


def layer(files):
    """A tar of text, bytes, the host's files and `entry`s, by path. Every file can be run."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for path, given in files.items():
            fields = dict(given) if isinstance(given, dict) else {"mode": 0o755, "content": given}
            content = fields.pop("content", b"")
            content = content.read_bytes() if isinstance(content, Path) else content
            content = content.encode() if isinstance(content, str) else content
            info = tarfile.TarInfo(path.lstrip("/"))
            for name, value in {"size": len(content), **fields}.items():
                setattr(info, name, value)
            tar.addfile(info, io.BytesIO(content))
    return packed.getvalue()


def digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


@dataclass
class Registry:
    # As 127.0.0.1:PORT.
    host: str
    client: httpx.Client

    def push(self, name, *layers, architecture=ARCHITECTURE, **config):
        """Takes "path:tag", each layer's files, and keys such as Env and Cmd. Gives the image's full name."""
        path = name.partition(":")[0]
        tars = [layer(files) for files in layers]
        rootfs = {"type": "layers", "diff_ids": list(map(digest, tars))}
        described = {"architecture": architecture, "os": "linux", "config": config, "rootfs": rootfs}
        manifest = {
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": self._blob(path, "config.v1+json", json.dumps(described).encode()),
            "layers": [self._blob(path, "layer.v1.tar+gzip", gzip.compress(tar, 1, mtime=0)) for tar in tars],
        }
        return self._manifest(name, manifest)

    def push_index(self, name, **images):
        """Takes the full names of images at the same path, by their architectures."""
        listed = []
        for architecture, image in images.items():
            answer = self._head(image)
            found = {"digest": answer["Docker-Content-Digest"], "size": int(answer["Content-Length"])}
            system = {"os": "linux", "architecture": architecture}
            listed.append({"mediaType": MANIFEST, "platform": system, **found})
        return self._manifest(name, {"schemaVersion": 2, "mediaType": INDEX, "manifests": listed})

    def _manifest(self, name, manifest):
        path, _, tag = name.partition(":")
        url = f"/v2/{path}/manifests/{tag or 'latest'}"
        self.client.put(
            url, json=manifest, headers={"Content-Type": manifest["mediaType"]}
        ).raise_for_status()
        return f"{self.host}/{name}"

    def digest(self, name):
        return self._head(name)["Docker-Content-Digest"]

    def _head(self, name):
        path, _, tag = name.removeprefix(f"{self.host}/").partition(":")
        kinds = [("Accept", MANIFEST), ("Accept", INDEX)]
        return self.client.head(f"/v2/{path}/manifests/{tag or 'latest'}", headers=kinds).headers

    def _blob(self, path, kind, content):
        upload = self.client.post(f"/v2/{path}/blobs/uploads/").raise_for_status().headers["Location"]
        self.client.put(f"{upload}&digest={digest(content)}", content=content).raise_for_status()
        media_type = f"application/vnd.oci.image.{kind}"
        return {"mediaType": media_type, "digest": digest(content), "size": len(content)}


@contextmanager
def running_registry(folder, *, private=False):
    """Docker's own registry, on a free port. Flowkeeper needs 127.0.0.1 among its private hosts for it."""
    folder.mkdir(parents=True, exist_ok=True)
    config = {
        "version": "0.1",
        "log": {"accesslog": {"disabled": True}},
        "storage": {"filesystem": {"rootdirectory": str(folder / "storage")}},
        "http": {"addr": "127.0.0.1:0", "secret": "none"},
    }
    if private:
        (folder / "htpasswd").write_text(HTPASSWD)
        config["auth"] = {"htpasswd": {"realm": "tests", "path": str(folder / "htpasswd")}}
    (folder / "config.yml").write_text(yaml.safe_dump(config))
    log = folder / "log"
    command = [shutil.which("docker-registry"), "serve", folder / "config.yml"]
    with log.open("w") as output, subprocess.Popen(command, env={}, stdout=output, stderr=output) as server:
        try:
            while not (found := re.search(r'listening on ([\d.:]+)"', log.read_text())):
                assert server.poll() is None, log.read_text()
                time.sleep(0.02)
            url, login = f"http://{found[1]}", (USER, PASSWORD)
            with httpx.Client(base_url=url, auth=login, trust_env=False, timeout=120) as client:
                yield Registry(found[1], client)
        finally:
            server.kill()
