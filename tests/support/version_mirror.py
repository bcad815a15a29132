"""A mirror on loopback, laid out as uv, nvm, Go and rustup expect. Its programs only say their version."""

import hashlib
import io
import json
import platform
import tarfile
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from tests.support.loopback import recording_server

MACHINE = platform.machine()
NODE_ARCH, GO_ARCH = {"x86_64": ("x64", "amd64"), "aarch64": ("arm64", "arm64")}[MACHINE]
RUST_HOST = f"{MACHINE}-unknown-linux-gnu"
# Within the sandbox. The mirror's own port is forwarded to it.
PORT = 18_765
URL = f"http://127.0.0.1:{PORT}"
PYTHON = """#!/bin/sh
if [ "$1 $2" = "-m venv" ]; then mkdir -p "$5/bin"; ln -sf "$0" "$5/bin/python3"; else echo 3.77.1 cpython; fi
"""


def archive(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(text), 0o755
            tar.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def digest(content):
    return hashlib.sha256(content).hexdigest()


def says(text):
    return f"#!/bin/sh\necho '{text}'\n"


def python_files(version=(3, 77, 1), content=None):
    major, minor, patch = version
    content = content or archive(
        {
            "python/bin/python3": PYTHON,
            "python/bin/python3.77": PYTHON,
            "python/lib/python3.77/_sysconfigdata__linux.py": "# sysconfig\nbuild_time_vars = {}\n",
        }
    )
    entry = {
        "name": "cpython", "arch": {"family": MACHINE, "variant": None}, "os": "linux", "libc": "gnu",
        "major": major, "minor": minor, "patch": patch, "prerelease": "", "variant": None,
        "url": "https://github.com/astral-sh/python-build-standalone/releases/download/1/python.tar.gz",
        "sha256": digest(content),
    }  # fmt: skip
    listing = {f"cpython-{major}.{minor}.{patch}-linux-{MACHINE}-gnu": entry}
    return {"/python/list.json": json.dumps(listing).encode(), "/python/1/python.tar.gz": content}


def node_files():
    releases = {"v79.0.0": False, "v78.2.0": "Zinc", "v78.1.0": "Zinc", "v77.0.0": False}
    files = {"/node/index.json": json.dumps([{"version": v, "lts": s} for v, s in releases.items()]).encode()}
    for version, line in releases.items():
        name = f"node-{version}-linux-{NODE_ARCH}"
        node = says(version + (f" lts {line}" if line else ""))
        content = archive({f"{name}/bin/node": node, f"{name}/bin/npm": says(f"npm of {version}")})
        files[f"/node/{version}/{name}.tar.gz"] = content + b"\0" * (version == "v77.0.0")
        files[f"/node/{version}/SHASUMS256.txt"] = f"{digest(content)}  {name}.tar.gz\n".encode()
    return files


def rust_files():
    """Only the compiler, and the standard library for one other target."""
    rustc = f"#!/bin/sh\ncase $1 in -vV) echo 'host: {RUST_HOST}' ;; --print) echo \"${{0%/bin/*}}\" ;;"
    rustc += " *) echo 'rustc 1.777.0 (0 2030-01-01)' ;; esac\n"
    wasm = "wasm32-unknown-unknown"
    parts = {
        ("rustc", RUST_HOST): ("bin/rustc", rustc),
        ("rust-std", wasm): (f"lib/rustlib/{wasm}/lib/std", ""),
    }
    manifest = f"""manifest-version = "2"\ndate = "2030-01-01"\n[profiles]\nminimal = ["rustc"]
[pkg.rust]\nversion = "1.777.0"\n[pkg.rust.target.{RUST_HOST}]\navailable = true
components = [{{pkg = "rustc", target = "{RUST_HOST}"}}]
extensions = [{{pkg = "rust-std", target = "{wasm}"}}]
"""
    files = {}
    for (name, target), (path, text) in parts.items():
        part = f"{name}-{target}"
        inside = {f"{part}/{path}": text, f"{part}/manifest.in": f"file:{path}\n", "components": f"{part}\n"}
        content = archive(
            {f"top/{at}": text for at, text in (inside | {"rust-installer-version": "3"}).items()}
        )
        files[f"/rust/dist/{part}.tar.gz"] = content
        manifest += f'[pkg.{name}]\nversion = "1.777.0"\n[pkg.{name}.target.{target}]\navailable = true\n'
        manifest += f'url = "{URL}/rust/dist/{part}.tar.gz"\nhash = "{digest(content)}"\n'
    channel = "/rust/dist/channel-rust-1.777.0.toml"
    return files | {channel: manifest.encode(), f"{channel}.sha256": digest(manifest.encode()).encode()}


def write_go_proxy(folder):
    """A folder, since Go wants its checksum database to vouch for a toolchain from any server."""
    place = folder / "golang.org/toolchain/@v"
    place.mkdir(parents=True)
    versions = {name: f"v0.0.1-{name}.linux-{GO_ARCH}" for name in ("go1.777.0", "go1.777.2")}
    (place / "list").write_text("\n".join(versions.values()))
    for name, version in versions.items():
        (place / f"{version}.info").write_text(json.dumps({"Version": version}))
        go = f'#!/bin/sh\nif [ "$1" = env ]; then echo "${{0%/bin/go}}"; else echo go version {name}; fi\n'
        with zipfile.ZipFile(place / f"{version}.zip", "w") as packed:
            for path, text in {"bin/go": go, "bin/gofmt": "", "pkg/tool/none": "", "lib/none": ""}.items():
                packed.writestr(f"golang.org/toolchain@{version}/{path}", text)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        content = self.server.files.get(self.path, b"")
        self.send_response(200 if content else 404 if self.server.files else 403)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def version_mirror(folder):
    """Has `requests`, `files`, and the operator's `settings` that send every installer to it.

    With no files it refuses everything, as a closed network does.
    """
    write_go_proxy(folder)
    with recording_server(Handler) as server:
        server.files = python_files() | node_files() | rust_files()
        server.settings = {
            "sandbox_ports": f"{PORT}:{server.server_port}",
            "sandbox_paths": str(folder),
            "sandbox_env": {
                "UV_PYTHON_DOWNLOADS_JSON_URL": f"{URL}/python/list.json",
                "UV_PYTHON_INSTALL_MIRROR": f"{URL}/python",
                "NODEJS_ORG_MIRROR": f"{URL}/node",
                "RUSTUP_DIST_SERVER": f"{URL}/rust",
                "GOPROXY": f"file://{folder}",
                "GOSUMDB": "off",
            },
        }
        yield server
