"""What Hatch's environment for testing installs and runs."""

import re

from flowkeeper.toolchains.projects.project import Files
from flowkeeper.toolchains.projects.python.steps import ProjectCommand, from_script

ENVIRONMENTS = ["hatch-test", "test", "tests", "testing", "default"]
# Those of the plugins in Hatch's own `hatch-test` that give tests a fixture or a marker.
BUILT_IN = ["pytest-mock", "pytest-rerunfailures", "pytest-xdist"]


def steps(files: Files) -> list[ProjectCommand]:
    own, shared = (
        files.manifest("hatch.toml")["envs"],
        files.manifest("pyproject.toml")["tool"]["hatch"]["envs"],
    )
    names = [name for name in ENVIRONMENTS if own[name] or shared[name]]
    others = [name for name in own.names + shared.names if "pytest" in str((own[name] or shared[name]).raw)]
    # The default environment may only hold tools for development.
    name = next(
        iter([*(name for name in names if name != "default" or name in others), *others, *names]), None
    )
    if name is None:
        return []
    chosen = own[name] or shared[name]
    parent = chosen["template"].text or ("" if name == "hatch-test" else "default")
    tables = [chosen, own[parent] or shared[parent]]

    def listed(key: str) -> list[str]:
        return [entry.text for entry in (tables[0][key] or tables[1][key]).entries]

    words = [*listed("dependencies"), *listed("extra-dependencies")]
    words += [f".[{extra}]" for extra in listed("features")]
    words += [f"--group={group}" for group in listed("dependency-groups")]
    env = {key: table["env-vars"][key].text for table in reversed(tables) for key in table["env-vars"].names}
    scripts = [table["scripts"][key] for table in tables for key in ("test", "run", "cov", "test-cov")]
    lines = [line.text for script in scripts for line in (script, *script.entries)]
    if name == "hatch-test":
        words += [] if chosen["dependencies"] else BUILT_IN
        lines.append("pytest")
    script = re.sub(r"\{args(?::([^{}]*))?\}", r"\1", "\n".join(lines))
    return [ProjectCommand(["pip", "install", *words]), *from_script(script, env)]
