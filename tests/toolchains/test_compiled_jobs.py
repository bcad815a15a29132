"""Jobs on compiled projects with real dependencies, which start from what setup built."""

import re

import pytest

from tests.support.compiled import CACHES
from tests.support.projects import toolchain_of, write_files
from tests.support.runner_project import Project

GO = {
    "go.mod": "module shop\ngo 1.20\nrequire golang.org/x/sync v0.2.0\n",
    "go.sum": "golang.org/x/sync v0.2.0 h1:PUR+T4wwASmuSTYdKjYHI5TD22Wy5ogLU5qZCOLxBrI=\n"
    "golang.org/x/sync v0.2.0/go.mod h1:RxMgew5VJxzue5/jJTE5uejpjVlOe/izrB70Jof72aM=\n",
    "a_test.go": 'package shop\nimport ("testing"; _ "golang.org/x/sync/errgroup")\n'
    "func TestOne(t *testing.T) { t.Log(one) }",
    "one.go": 'package shop\nconst one = "before"',
}
RUST = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\n[dependencies]\ncfg-if = "=1.0.0"\n',
    "src/lib.rs": '#[test] fn one() { println!("before") }',
}


@pytest.mark.parametrize(
    ("files", "command", "compiling"),
    [
        (GO, "go test -x -v -vet=off ./...", r"/compile .* -p (?!main)(\S+)"),
        (RUST, "cargo test --offline --lib -- --nocapture", r"Compiling (\S+)"),
    ],
    ids=["go", "rust"],
)
def test_a_job_compiles_what_changed_since_setup_and_no_dependency(tmp_path, files, command, compiling):
    project = Project(tmp_path, "bubblewrap")
    write_files(project.files, files)
    project.commit("true")
    toolchain = toolchain_of(files)
    fields = {
        "setup": toolchain.setup,
        "setup_inputs": toolchain.setup_inputs,
        "settings": {"sandbox_caches": CACHES},
    }
    watched = f"{command} 2>&1 | grep -E '/compile |Compiling|before|after' | cut -c-400"

    unchanged = project.output(watched, **fields)
    project.commit(f"sed -i s/before/after/ {list(files)[-1]}")
    changed = project.output(watched, **fields)

    assert (re.findall(compiling, unchanged), "before" in unchanged) == ([], True)
    assert (set(re.findall(compiling, changed)), "after" in changed) == ({"shop"}, True)
