"""The commands that install a Python project, and what its tests need, into .venv."""

import re
import shlex
from collections.abc import Iterable

from flowkeeper.toolchains.commands import MACHINE_PYTHON, OR_GO_ON, VIA_UV
from flowkeeper.toolchains.projects.project import Files
from flowkeeper.toolchains.projects.python import manifest
from flowkeeper.toolchains.projects.python.declared import Declared
from flowkeeper.toolchains.projects.python.inputs import build_inputs, with_included
from flowkeeper.toolchains.projects.python.manifest import MANIFESTS, for_tests, texts
from flowkeeper.toolchains.projects.python.requirements import is_test_package

# tox may ask for these extras too. Some bring plugins that run linters as tests.
NOT_FOR_TESTS = re.compile(r"docs?|lint(ing)?|check|type|enabler")
LOCKED = ".venv/locked.txt"
# A package that is locked at several versions, for several Pythons, is left free.
FROM_PDM_LOCK = (
    r"""awk -F'"' '/^name = /{name = $2}"""
    r""" /^version = /{if (name in at && at[name] != $2) free[name]; at[name] = $2}"""
    r""" END{for (name in at) if (!(name in free)) print name "==" at[name]}' pdm.lock > """ + LOCKED
)
PIP, UV_PIP = f"{VIA_UV} .venv/bin/pip install", "~/.tools/bin/uv pip install"


class PythonSetup:
    def __init__(self, files: Files, declared: Declared, runner: list[str]) -> None:
        self._files, self._wanted, self._runner = files, declared.requirements, runner
        self._create = f"{VIA_UV} python3 -m venv .venv"
        self._pyproject = files.manifest("pyproject.toml")
        self._locked = f" -c{LOCKED}" if "pdm.lock" in files and self.installer == "pip" else ""
        self._is_complete = declared.is_complete
        self._guesses = not (declared.is_complete or declared.requirements.names_a_list)

    @property
    def is_packaged(self) -> bool:
        """An application's pyproject.toml often lists dependencies for a layout that no backend can build."""
        project, tool = self._pyproject["project"], self._pyproject["tool"]
        if tool["poetry"]["package-mode"].raw is False or tool["pdm"]["distribution"].raw is False:
            return False
        signs = [self._pyproject["build-system"], tool["setuptools"], project["dynamic"], project["scripts"]]
        return "setup.py" in self._files or any(signs) or bool(project and self._wanted.installs_project)

    def commands(self) -> list[str]:
        return {"uv": self._with_uv, "Poetry": self._with_poetry, "pip": self._with_pip}[self.installer]()

    def inputs(self) -> list[str] | None:
        listed = [*self._usual_files(), *self._listed_files(), *self._wanted.constraints]
        paths = with_included(self._files, listed)
        # A folder that is installed by copying goes stale with any edit.
        copies = r"(?m)^(\.(?!\s*$|\[)|file:)" if self.is_packaged else r"(?m)^(\.|file:)"
        if re.search(copies, "\n".join(map(self._files.text, paths))) or self._copies_a_folder():
            return None
        inputs = [*MANIFESTS, "*requirements*.txt", "requirements/", "constraints*.txt", ".python-version"]
        inputs += build_inputs(self._files) if self.is_packaged else []
        return [*inputs, *(f"/{path}" for path in paths)]

    @property
    def installer(self) -> str:
        if "uv.lock" in self._files or (self._pyproject["tool"]["uv"] and self._pyproject["project"]):
            return "uv"
        return "Poetry" if "poetry.lock" in self._files or self._pyproject["tool"]["poetry"] else "pip"

    def _copies_a_folder(self) -> bool:
        poetry, uv = self._pyproject["tool"]["poetry"], self._pyproject["tool"]["uv"]
        tables = [uv["sources"], poetry["dependencies"], poetry["dev-dependencies"]]
        tables += [poetry["group"][name]["dependencies"] for name in poetry["group"].names]
        sources = [table[name] for table in tables for name in table.names]
        return any(each["path"] and not (each["editable"].raw or each["develop"].raw) for each in sources)

    def _with_pip(self) -> list[str]:
        extras, groups = self._extras(), self._groups(self._pyproject["dependency-groups"].names)
        commands = [f"{PIP} 'pip>=25.1'"] if groups else []
        commands += [FROM_PDM_LOCK] if self._locked else []
        # On their own, because pip refuses to mix a file of hashes with anything unhashed.
        if usual := self._usual_files():
            commands.append(f"{PIP} {shlex.join(word for path in usual for word in ('-r', path))}")
        pdm = self._pyproject["tool"]["pdm"]["dev-dependencies"]
        others = [text for name in self._groups(pdm.names) for text in texts(pdm[name])]
        paths = [path for path in self._listed_files() if path not in usual]
        commands += self._declared(PIP, paths, [*others, *manifest.tests_require(self._files)])
        if self.is_packaged:
            own = ["-e", f".[{','.join(extras)}]" if extras else "."]
        else:
            project = self._pyproject["project"]
            lists = [project["dependencies"], *(project["optional-dependencies"][extra] for extra in extras)]
            own = [text for listed in lists for text in texts(listed)]
        own += [*([] if usual else manifest.of_pipfile(self._files)), *(f"--group={name}" for name in groups)]
        last = f"{PIP} {shlex.join([*own, *self._runner])}"
        # A locked version may not exist for this Python.
        commands.append(f"{last}{self._locked} || {last}" if self._locked else last)
        return [self._create, *commands]

    def _with_uv(self) -> list[str]:
        sync = ["~/.tools/bin/uv sync"]
        if "uv.lock" in self._files:
            sync.append("--frozen")
        is_workspace = bool(self._pyproject["tool"]["uv"]["workspace"])
        # The one that was chosen for the project. With no pin, a workspace's members may need a newer one.
        if ".python-version" in self._files or not is_workspace:
            sync.append('--python "$(command -v python3)"')
        if is_workspace:
            sync.append("--all-packages")
        sync += [f"--extra {shlex.quote(name)}" for name in self._extras()]
        groups = self._groups(self._pyproject["dependency-groups"].names)
        sync += [f"--group {shlex.quote(name)}" for name in groups if name != "dev"]
        if "uv.lock" not in self._files:
            sync.append("&& rm uv.lock")
        if self._pyproject["project"]["name"]:
            # uv would build it again only for a new manifest, and keep an extension whose source has changed.
            sync.insert(1, f"--reinstall-package={shlex.quote(self._pyproject['project']['name'].text)}")
        rest = [*self._declared(UV_PIP, self._wanted.files), f"{UV_PIP} {' '.join(self._runner)}"]
        return [_install_tool("uv"), " ".join(sync), *rest]

    def _with_poetry(self) -> list[str]:
        install = ["~/.tools/bin/poetry install"]
        groups = self._pyproject["tool"]["poetry"]["group"]
        optional = [name for name in self._groups(groups.names) if groups[name]["optional"].raw]
        install += [f"--with {shlex.quote(name)}" for name in optional]
        install += [f"--extras {shlex.quote(name)}" for name in self._extras()]
        if "poetry.lock" not in self._files:
            install.append("&& rm poetry.lock")
        # Poetry installs into a .venv that it finds in the project.
        rest = [*self._declared(PIP, self._wanted.files), f"{PIP} {' '.join(self._runner)}"]
        return [_install_tool("poetry"), self._create, " ".join(install), *rest]

    def _declared(self, pip: str, paths: Iterable[str], others: Iterable[str] = ()) -> list[str]:
        """These were meant for another machine. One that fails here may leave most tests able to run."""
        names = [name for name in [*self._wanted.packages, *others] if is_test_package(name)]
        arguments = [f"-r{path}" for path in paths]
        arguments += [f"-e./{folder}" for folder in self._wanted.folders]
        arguments += [name.strip() for name in names if name not in self._runner]
        if not arguments:
            return []
        pip = " ".join([pip, *(shlex.quote(f"-c{path}") for path in self._wanted.constraints)])
        listed = shlex.join(dict.fromkeys(arguments))
        return [f'{pip} {listed}{self._locked} || for each in {listed}; do {pip} "$each" {OR_GO_ON}; done']

    def _usual_files(self) -> list[str]:
        if self._is_complete and self.is_packaged:
            return []
        return manifest.requirements_files(self._files, or_development=False)

    def _listed_files(self) -> list[str]:
        """A file for development often holds more than this machine can build."""
        guessed = manifest.requirements_files(self._files, or_development=True) if self._guesses else []
        return self._wanted.files or guessed

    def _extras(self) -> list[str]:
        known = manifest.extras_of(self._files)
        # What setup.py has can't be listed.
        named = [name for name in self._wanted.extras if "setup.py" in self._files or _is_among(name, known)]
        # PDM takes extras for groups.
        named += [name for name in self._wanted.groups if name in known and self._pyproject["tool"]["pdm"]]
        if self._wanted.all_extras and not self._pyproject["tool"]["uv"]["conflicts"]:
            named += known
        named = [name for name in named if not NOT_FOR_TESTS.fullmatch(name)]
        return list(dict.fromkeys([*for_tests(known, or_development=self._guesses), *named]))

    def _groups(self, known: list[str]) -> list[str]:
        named = [name for name in self._wanted.groups if _is_among(name, known)]
        return list(dict.fromkeys([*for_tests(known, or_development=self._guesses), *named]))


def _is_among(name: str, known: list[str]) -> bool:
    return name.replace("_", "-").lower() in [each.replace("_", "-").lower() for each in known]


def _install_tool(name: str) -> str:
    """Outside .venv, which the tool may replace or prune. The project's Python may be too old for it."""
    return f"{VIA_UV} {MACHINE_PYTHON} -m venv ~/.tools && {VIA_UV} ~/.tools/bin/pip install {name}"
