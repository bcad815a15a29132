"""What tox would install and run, in the environment that best suits one version of Python."""

import re
from collections.abc import Iterator
from itertools import islice, product

from flowkeeper.toolchains.manifests import Value, parse
from flowkeeper.toolchains.projects.project import Files
from flowkeeper.toolchains.projects.python.steps import ProjectCommand, words_of

MAX_ENVIRONMENTS = 300
MAX_REFERENCES = 50
OLD_NAMES = {"set_env": "setenv", "env_list": "envlist", "change_dir": "changedir"}
PYTHON_FACTOR = re.compile(r"(?:py3\.?|py(?=2)|3\.)(\d+)")
TEST_FACTOR = re.compile(r"py3?|py\.?test|(unit_?)?tests?|unit")
PINNING_FACTOR = re.compile(r"(?!py\d|flake8|pep\d)[a-z]+\d[\d.]*")
EXTREME_FACTOR = re.compile(r"(min|old|low|dev|pre|next|nightly)\w*|\w*(main|master|latest|dev)")
RUNS_TESTS = re.compile(r"py\.?test|unittest|\btest\b|run_?tests")
# How well the plain environment suits where it isn't listed: better than one for Python 3.7.
UNLISTED = 7.5
CONDITION = re.compile(r"([\w{}.,!-]+(?:, +[\w{}.,!-]+)*) *: +(.*)")
REFERENCE = re.compile(r"\{\[([^]]+)\](\w+)\}")
# These need a server, or a download from outside the registry.
UNAVAILABLE = re.compile(r"://|(?i:postgres|psycopg|mysql|maria|oracle)")
SUBSTITUTIONS = {
    r"\{(/|sep)\}": "/",
    r"\{:\}": ":",
    r"\{(toxinidir|tox_root|env_?site_?packages_?dir)\}": ".",
    r"\{env_?python\}": "python",
    r"\{env_?bin_?dir\}/": "",
    r"\{(?:posargs|env:\w+)(?::([^{}]*))?\}": r"\1",
    r"(?<!\S)\[\](?!\S)": "",
}


def steps(files: Files, minor: int) -> list[ProjectCommand]:
    sections = _sections(files)
    listed = ",".join(_lines(sections, "tox", "envlist"))
    named = [name.removeprefix("testenv:") for name in sections if name.startswith("testenv:")]
    names = dict.fromkeys(islice(_expanded(",".join([listed, *named])), MAX_ENVIRONMENTS))
    candidates = {name: _of_environment(sections, name) for name in [f"py3{minor}", *names]}

    def merit(name: str) -> tuple[object, ...]:
        factors, own = name.split("-"), candidates[name]
        installs = [" ".join(step.words) for step in own if step.words[:1] == ["pip"]]
        commands = [" ".join(step.words) for step in own if step.words[:1] != ["pip"]]
        return (
            any(map(RUNS_TESTS.search, commands)),
            _suitability(factors, minor, has_own_section=name in named) if name in names else UNLISTED,
            -sum(bool(UNAVAILABLE.search(text)) for text in installs + commands),
            not any(map(EXTREME_FACTOR.fullmatch, factors)),
            len(installs),
        )

    # Of equals the last, as lists run from the oldest version of a framework to the newest.
    return candidates[max(reversed(candidates), key=merit)]


def _suitability(factors: list[str], minor: int, *, has_own_section: bool) -> int:
    version = next((int(found[1]) for factor in factors if (found := PYTHON_FACTOR.fullmatch(factor))), None)
    pins = any(map(PINNING_FACTOR.fullmatch, factors))
    if any(factor.startswith("pypy") for factor in factors):
        return 0
    if version is None:
        return minor * (any(map(TEST_FACTOR.fullmatch, factors)) or (pins and not has_own_section))
    # An older Python's environment still names the framework that the project was written for.
    return version if version == minor or (pins and version < minor) else 0


def _sections(files: Files) -> dict[str, dict[str, str]]:
    """In the form of tox.ini, whichever file holds them."""
    native = files.manifest("pyproject.toml")["tool"]["tox"]
    legacy = parse("tox.ini", native["legacy_tox_ini"].text.encode())
    for ini in (files.manifest("tox.ini"), files.manifest("setup.cfg"), legacy):
        if any(name.startswith("testenv") for name in ini.names):
            return {
                name.removeprefix("tox:"): {
                    OLD_NAMES.get(key, key): ini[name][key].text for key in ini[name].names
                }
                for name in ini.names
            }
    toml = files.manifest("tox.toml") or native
    tables = {"tox": toml, "testenv": toml["env_run_base"]}
    tables |= {f"testenv:{name}": toml["env"][name] for name in toml["env"].names}
    return {
        name: {OLD_NAMES.get(key, key): _as_ini(table[key]) for key in table.names}
        for name, table in tables.items()
    }


def _as_ini(value: Value) -> str:
    if value["replace"].text == "ref":
        *path, key = [part.text for part in value["of"].entries] or [value["env"].text, value["key"].text]
        return f"{{[{'testenv' if path[-1:] in ([], ['env_run_base']) else f'testenv:{path[-1]}'}]{key}}}"
    lines = [f"{name}={value[name].text}" for name in value.names]
    for entry in value.entries:
        words = [each.text for word in entry.entries for each in (word, *word["default"].entries)]
        lines.append(" ".join(f'"{word}"' for word in words if word) or _as_ini(entry))
    return value.text or "\n".join(lines)


def _of_environment(sections: dict[str, dict[str, str]], name: str) -> list[ProjectCommand]:
    own = next(
        (key for key in sections if key.startswith("testenv:") and name in _expanded(key[len("testenv:") :])),
        "",
    )

    def setting(key: str) -> list[str]:
        lines = _lines(sections, own if key in sections.get(own, {}) else "testenv", key)
        chosen = [_if_it_applies(line, set(name.split("-"))) for line in lines]
        named = (re.sub(r"\{env_?name\}", lambda _: name, line) for line in chosen)
        return [line for line in map(_substituted, named) if line]

    def names(key: str) -> list[str]:
        return re.findall(r"[\w.-]+", " ".join(setting(key)))

    installs = [words_of(line) if line.startswith("-") else [line] for line in setting("deps")]
    installs += [[f".[{extra}]"] for extra in names("extras")]
    installs += [["--group", group] for group in names("dependency_groups")]
    env = {
        key.strip(): value.strip() for key, _, value in (line.partition("=") for line in setting("setenv"))
    }
    folder = [*setting("changedir"), "."][0]
    commands = [words_of(line.lstrip("- ")) for line in setting("commands_pre") + setting("commands")]
    return [ProjectCommand(["pip", "install", *words]) for words in installs] + [
        ProjectCommand(words, env, folder) for words in commands
    ]


def _lines(sections: dict[str, dict[str, str]], section: str, key: str) -> list[str]:
    text = sections.get(section, {}).get(key, "")
    for _ in range(MAX_REFERENCES):
        if not (found := REFERENCE.search(text)):
            break
        # The condition before a reference holds for each of its lines.
        start = text[: found.start()].rpartition("\n")[2]
        value = sections.get(found[1], {}).get(OLD_NAMES.get(found[2], found[2]), "").strip()
        value = value.replace("\n", f"\n{start}") if CONDITION.fullmatch(start) else value
        text = text[: found.start()] + value + text[found.end() :]
    return [re.sub(r"(^|\s)#.*", "", line).strip() for line in text.replace("\\\n", " ").split("\n")]


def _if_it_applies(line: str, factors: set[str]) -> str:
    while found := CONDITION.fullmatch(line):
        choices = (choice.split("-") for choice in islice(_expanded(found[1]), MAX_ENVIRONMENTS))
        if not any(
            all((each.lstrip("!") in factors) != each.startswith("!") for each in choice)
            for choice in choices
        ):
            return ""
        line = found[2]
    return line


def _substituted(line: str) -> str:
    for pattern, replacement in SUBSTITUTIONS.items():
        line = re.sub(pattern, replacement, line)
    return line.strip()


def _expanded(listed: str) -> Iterator[str]:
    """`py3{10-11}-{a,b}, docs` names five environments."""
    for name in re.findall(r"(?:[^,{}]|\{[^{}]*\})+", listed.replace(" ", "")):
        groups = [_choices(part) for part in re.split(r"(\{[^{}]*\})", name)]
        yield from map("".join, islice(product(*groups), MAX_ENVIRONMENTS))


def _choices(part: str) -> list[str]:
    choices: list[str] = []
    for choice in part.strip("{}").split(","):
        span = re.fullmatch(r"(\d{1,3})-(\d{1,3})", choice) if part.startswith("{") else None
        choices += map(str, range(int(span[1]), int(span[2]) + 1)) if span else [choice]
    return choices
