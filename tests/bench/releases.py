"""Released packages, each with a change to prove and the commands that its own CI would run."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tests.proof.bugs import Edit
from tests.proof.real_code import git
from tests.support.downloads import cache_entry, npm_package, source_archive

# By its place in a home folder, each cache that a CI's setup action restores.
CACHES = [
    ".cache/pip", ".cache/uv", ".npm/_cacache", "go/pkg/mod", ".cache/go-build", ".cargo/registry",
    ".m2/repository",
]  # fmt: skip
PIP = "python3 -m venv .venv && .venv/bin/pip install"
UV = "uv pip install --reinstall"
JAVA_HOME = str(Path(shutil.which("javac") or "/usr/bin/javac").resolve().parents[1])


@dataclass(frozen=True)
class Release:
    name: str
    # Puts the source into an empty folder, given another for scratch.
    unpack: Callable[[Path, Path], None]
    install: str
    suite: str
    test: list[Edit]
    fix: list[Edit]
    comment: str = "//"
    # What fills the caches that Flowkeeper's choice of tools reads, where the CI's own commands don't.
    also_fetched: str = "true"

    def source(self):
        with cache_entry(f"release-{self.name.replace(' ', '-')}") as folder:
            if not folder.exists():
                with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                    (unpacked := Path(scratch, "unpacked")).mkdir()
                    self.unpack(unpacked, Path(scratch))
                    unpacked.rename(folder)
            return folder


def with_caches(home):
    return os.environ | {
        "PIP_CACHE_DIR": f"{home}/.cache/pip",
        "UV_CACHE_DIR": f"{home}/.cache/uv",
        "npm_config_cache": f"{home}/.npm",
        "GOMODCACHE": f"{home}/go/pkg/mod",
        "GOCACHE": f"{home}/.cache/go-build",
        "GOFLAGS": "-modcacherw",
        "CARGO_HOME": f"{home}/.cargo",
        "JAVA_HOME": JAVA_HOME,
        "MAVEN_OPTS": f"-Dmaven.repo.local={home}/.m2/repository",
    }


def _output(scratch, *command):
    return subprocess.check_output(command, cwd=scratch, env=with_caches(scratch))


def _copy(source, target):
    shutil.copytree(source, target, dirs_exist_ok=True)
    subprocess.run(["chmod", "-R", "u+w", target], check=True)


def _from_pypi(release, target, _):
    subprocess.run(["tar", "-xzf", source_archive(release), "--strip-components=1", "-C", target], check=True)


def _from_npm(name, version, target, _):
    _copy(npm_package(name, version), target)


def _from_go(module, target, scratch):
    _copy(json.loads(_output(scratch, "go", "mod", "download", "-json", module))["Dir"], target)


def _from_crates(crate, target, scratch):
    _output(scratch, "cargo", "info", "--quiet", crate)
    _copy(*scratch.glob(".cargo/registry/src/*/*"), target)
    # Cargo's own, and it refuses to see them in a package's source.
    for name in (".cargo-ok", ".cargo_vcs_info.json", "Cargo.toml.orig"):
        (target / name).unlink()


def _from_maven(artifact, target, scratch):
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:unpack"
    options = f"-Dartifact={artifact}:zip:source-release", f"-DoutputDirectory={scratch}/release"
    _output(scratch, "mvn", "--batch-mode", goal, *options)
    _copy(*scratch.glob("release/*"), target)


def _from_git(checkout, commit, target, _):
    archive = subprocess.check_output(["git", "archive", commit], cwd=checkout)
    subprocess.run(["tar", "-x", "-C", target], input=archive, check=True)


def described_in(file):
    """Any project's real fix. The file gives its `checkout` and `commit`, and the commands of a Release."""
    given = tomllib.loads(file.read_text())
    checkout = file.parent / given.pop("checkout")
    commit = git(checkout, "rev-parse", "--short", given.pop("commit")).strip()
    test, fix = [], []
    for line in git(checkout, "diff-tree", "-r", "--name-status", f"{commit}^", commit).splitlines():
        status, path = line.split("\t")
        old = "" if status == "A" else git(checkout, "show", f"{commit}^:{path}")
        if not path.endswith((".md", ".rst")):
            new = git(checkout, "show", f"{commit}:{path}")
            (test if re.search(r"(?i)test|spec", path) else fix).append(Edit(path, new, old=old))
    unpack = partial(_from_git, checkout, f"{commit}^")
    return Release(f"{file.stem} {commit}", unpack, test=test, fix=fix, **given)


RELEASES = {
    "python": Release(
        "more-itertools 10.8.0",
        partial(_from_pypi, "more-itertools==10.8.0"),
        install=f"{PIP} -e .",
        suite=".venv/bin/python -m unittest",
        test=[
            Edit(
                "tests/test_recipes.py",
                "\n\nclass TruthTests(TestCase):\n    def test_any_true_value_counts_once(self):\n"
                "        self.assertEqual(mi.quantify(['ab', ''], len), 1)\n",
            )
        ],
        fix=[
            Edit(
                "more_itertools/recipes.py",
                old="sum(map(pred, iterable))",
                new="sum(map(bool, map(pred, iterable)))",
            )
        ],
        comment="#",
        also_fetched=f"{UV} -e . pytest coverage",
    ),
    "javascript": Release(
        "fast-json-stringify 6.0.1",
        partial(_from_npm, "fast-json-stringify", "6.0.1"),
        install="npm install --no-audit --prefer-offline",
        suite="node --test",
        test=[
            Edit(
                "test/no.test.js",
                "'use strict'\n\nconst { test } = require('node:test')\nconst build = require('..')\n\n"
                "test('the word false is false', (t) => {\n"
                "  t.assert.equal(build({ type: 'boolean' })('false'), 'false')\n})\n",
            )
        ],
        fix=[Edit("lib/serializer.js", old="bool && 'true'", new="bool && bool !== 'false' && 'true'")],
    ),
    "go": Release(
        "decimal 1.4.0",
        partial(_from_go, "github.com/shopspring/decimal@v1.4.0"),
        install="go mod download",
        suite="go test -count=1 ./...",
        test=[
            Edit(
                "spaces_test.go",
                'package decimal\n\nimport "testing"\n\nfunc TestSpaceBeforeANumber(t *testing.T) {\n'
                '\tif _, err := NewFromString("\\t1"); err != nil {\n\t\tt.Fatal(err)\n\t}\n}\n',
            )
        ],
        fix=[
            Edit(
                "decimal.go",
                old="\toriginalInput := value\n",
                new='\toriginalInput := value\n\tvalue = strings.TrimLeft(value, "\\t")\n',
            )
        ],
    ),
    "rust": Release(
        "semver 1.0.26",
        partial(_from_crates, "semver@1.0.26"),
        install="cargo fetch",
        suite="cargo test --no-fail-fast",
        test=[
            Edit(
                "tests/test_version_req.rs",
                "\n#[test]\nfn test_star_is_padded() {\n"
                '    assert_eq!(format!("{:3}", VersionReq::STAR), "*  ");\n}\n',
            )
        ],
        fix=[Edit("src/display.rs", old='formatter.write_str("*")', new='formatter.pad("*")')],
    ),
    "java": Release(
        "plexus-interpolation 1.27",
        partial(_from_maven, "org.codehaus.plexus:plexus-interpolation:1.27"),
        # Maven fetches as it goes.
        install="true",
        suite="mvn --batch-mode test",
        test=[
            Edit(
                "src/test/java/org/codehaus/plexus/interpolation/util/CapitalTest.java",
                "package org.codehaus.plexus.interpolation.util;\n\nimport org.junit.jupiter.api.Test;\n\n"
                "import static org.junit.jupiter.api.Assertions.assertEquals;\n\n"
                "class CapitalTest {\n    @Test\n    void nothingStaysNothing() {\n"
                '        assertEquals("", StringUtils.capitalizeFirstLetter(""));\n    }\n}\n',
            )
        ],
        fix=[
            Edit(
                "src/main/java/org/codehaus/plexus/interpolation/util/StringUtils.java",
                old="        char firstChar =",
                new="        if (data.isEmpty()) {\n            return data;\n        }\n"
                "        char firstChar =",
            )
        ],
        also_fetched="mvn --batch-mode clean",
    ),
}
LONG_SUITE = Release(
    "packaging 24.2",
    partial(_from_pypi, "packaging==24.2"),
    install=f"{PIP} -e . pytest pretend",
    suite=".venv/bin/python -m pytest",
    test=[
        Edit(
            "tests/test_utils.py",
            '\n\ndef test_spaces_around_a_name():\n    assert canonicalize_name(" Foo ") == "foo"\n',
        )
    ],
    fix=[Edit("src/packaging/utils.py", old='sub("-", name).lower()', new='sub("-", name).strip().lower()')],
    comment="#",
    also_fetched=f"{UV} -e . pytest pretend",
)
