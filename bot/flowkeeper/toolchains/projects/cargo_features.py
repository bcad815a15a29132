"""Which of a crate's optional features to test with. All of them together often don't build."""

import re
from collections import Counter
from collections.abc import Iterable

from flowkeeper.toolchains.projects.crates import Crate

EVERY_FEATURE = re.compile(r"--(all-features|each-feature|feature-powerset)\b")
_ATTRIBUTES = r"\s*+(?>(?:(?!#\[(?:\w+::)?test\b)(?:#\[|//).*+\s*+){0,20})"
_CONDITION = r"cfg\(([^][]*)\)\]"
# Of a whole file, a module or a test.
GATE = re.compile(
    rf"#!\[{_CONDITION}|#\[(?:\w+::)?test\]\s*#\[{_CONDITION}"
    rf"|#\[{_CONDITION}{_ATTRIBUTES}(?:#\[(?:\w+::)?test\b|(?:pub\S* )?mod )"
)
MODULE_GATE = re.compile(rf"#\[{_CONDITION}{_ATTRIBUTES}pub mod ")
NEGATED = re.compile(r"not\((?:[^()]|\([^()]*\))*\)")
ALTERNATIVE = re.compile(r'#\[cfg\(not\(feature *= *"([^"]+)"')
# With so many of those, and no public module of its own, a feature changes the code more than it adds to it.
MANY = 5
NEEDS_NIGHTLY = re.compile(r"#!\[cfg_attr\(([^][]*?)\bfeature\(")
REFUSED = re.compile(rf"#\[{_CONDITION}\s*compile_error!")
# The usual names of features for the nightly compiler, for other machines and for tools, and of rival sizes.
NOT_FOR_TESTS = re.compile(
    r"(.*[_-])?(nightly|unstable|rustc|no[_-]?std|wasm\w*|bench\w*|fuzz\w*"
    r"|loom|docs?(rs)?|extension-module|(re|code|bind)?gen(erate)?|16|32|64)([_-].*)?"
)


def features_for(crate: Crate, ci: list[str]) -> list[str]:
    """Those that tests or modules wait for, and those that CI tests with. `ci` has its calls' options."""
    gates = [
        "".join(gate)
        for text in (crate.root, *crate.sources.values(), *crate.tests)
        for gate in GATE.findall(text)
    ]
    required = {
        name.text for target in crate.manifest["test"].entries for name in target["required-features"].entries
    }
    wanted = _named(NEGATED.sub("", gate) for gate in gates) | _in_ci(crate, ci)
    # Such a feature takes the place of code that is otherwise tested.
    replacing = _named(negated for gate in gates for negated in NEGATED.findall(gate))
    alternatives = Counter(name for text in crate.sources.values() for name in ALTERNATIVE.findall(text))
    additions = _named(gate for text in crate.sources.values() for gate in MODULE_GATE.findall(text))
    replacing |= {name for name, count in alternatives.items() if count >= MANY} - {
        "std",
        "alloc",
        *additions,
    }
    refused = _named(NEGATED.sub("", condition) for condition in REFUSED.findall(crate.root))
    left_out = {name for call in ci for name in _listed("--(?:exclude-features|skip)", call)}
    default, nightly = _enabled(crate, "default"), _named(NEEDS_NIGHTLY.findall(crate.root))

    def is_safe(feature: str) -> bool:
        added = _enabled(crate, feature) - default
        if feature in required:
            return not added & (nightly | refused)
        is_odd = any(NOT_FOR_TESTS.fullmatch(name.rpartition("/")[2]) for name in added)
        return not (is_odd or added & (nightly | refused | replacing | left_out))

    chosen = set(filter(is_safe, ((wanted | required) & _declared(crate)) - default))
    return sorted(chosen - {name for feature in chosen for name in _enabled(crate, feature) - {feature}})


def _in_ci(crate: Crate, ci: list[str]) -> set[str]:
    if any(EVERY_FEATURE.search(call) for call in ci):
        return _declared(crate)
    beside_default = [call for call in ci if "--no-default-features" not in call]
    return {
        name.removeprefix(f"{crate.name}/")
        for call in beside_default
        for name in _listed("(?:--features|-F)", call)
    }


def _declared(crate: Crate) -> set[str]:
    """An optional dependency is a feature too, unless a feature names it with `dep:`."""
    features, dependencies = crate.manifest["features"], crate.manifest["dependencies"]
    hidden = {entry.text for name in features.names for entry in features[name].entries}
    optional = [name for name in dependencies.names if dependencies[name]["optional"].raw]
    names = {*features.names, *(name for name in optional if f"dep:{name}" not in hidden)}
    return {name for name in names if re.fullmatch(r"\w[\w.+-]*", name, re.ASCII)}


def _enabled(crate: Crate, feature: str) -> set[str]:
    """It, and all that it turns on."""
    found, pending = set(), [feature]
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += [entry.text for entry in crate.manifest["features"][name].entries]
    return found


def _named(conditions: Iterable[str]) -> set[str]:
    return {name for condition in conditions for name in re.findall(r'feature *= *"([^"]+)"', condition)}


def _listed(option: str, call: str) -> list[str]:
    values = re.findall(rf""" {option}[ =]+("[^"]*"|'[^']*'|\S+)""", call)
    return re.findall(r"[\w./+-]+", " ".join(values))
