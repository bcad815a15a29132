"""npm's and Poetry's ranges as Python's version specifiers, so that one library compares them all."""

import re
from contextlib import suppress

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from flowkeeper.engine.runtimes import VersionChoice

MAX_CHARACTERS, MAX_VERSION_CHARACTERS = 200, 40
NUMBER = r"\d{1,6}"
# A pre-release's tag is read past, and its range is that of its release.
TERM = re.compile(
    rf"(\^|~>?|[<>]=?|!=|=?=?) *v?((?:{NUMBER}|[xX*])(?:\.(?:{NUMBER}|[xX*])){{0,2}})"
    r"(?:[-+][\w.+-]+)?(?:[ ,]+|$)"
)
MENTIONED = re.compile(r"\d+(?:\.\d+)*(?:(?:a|b|rc)\d+)?")


def exactly(version: str) -> str:
    """With fewer than three numbers, any release of that series."""
    return f"=={version}.*" if re.fullmatch(r"\d+(\.\d+)?", version) else f"=={version}"


def of_npm(text: str) -> list[str]:
    """A specifier for each alternative. Empty where the text is no range."""
    alternatives = [_alternative(part.strip()) for part in re.split(r"\|\|?", text[:MAX_CHARACTERS])]
    found = [each for each in alternatives if each is not None]
    return found if text.strip() and len(found) == len(alternatives) else []


def of_python(text: str) -> list[str]:
    """Poetry's ranges are npm's, with commas."""
    with suppress(InvalidSpecifier):
        if "===" not in text and len(text) <= MAX_CHARACTERS and (specifiers := SpecifierSet(text)):
            return [str(specifiers)]
    return of_npm(text)


def _alternative(text: str) -> str | None:
    text = re.sub(r"^(\S+) +- +(\S+)$", r">=\1 <=\2", text)
    if TERM.sub("", text):
        return None
    return ",".join(filter(None, (_term(*term) for term in TERM.findall(text))))


def _term(sign: str, version: str) -> str:
    numbers = list(map(int, re.findall(r"\d+", re.split(r"[xX*]", version)[0])))
    if not numbers:
        return ""
    first, is_whole = ".".join(map(str, numbers)), len(numbers) == 3

    def after(place: int) -> str:
        return ".".join(map(str, [*numbers[:place], numbers[place] + 1]))

    last = len(numbers) - 1
    match sign:
        case "^":
            return f">={first},<{after(next((at for at, each in enumerate(numbers) if each), last))}"
        case "~" | "~>":
            return f">={first},<{after(min(1, last))}"
        case ">" if not is_whole:
            return f">={after(last)}"
        case "<=" if not is_whole:
            return f"<{after(last)}"
        case "!=":
            return "!" + exactly(first)[1:]
        case "" | "=" | "==":
            return exactly(first)
    return sign + first


def allows(specifier: str, version: Version) -> bool:
    return SpecifierSet(specifier).contains(version, prereleases=True)


def mentioned(specifier: str) -> list[Version]:
    return list(map(Version, MENTIONED.findall(specifier)))


def lowest(specifier: str) -> Version | None:
    """About the first version that it allows. None: it allows none."""
    near = [Version("0")]
    for each in mentioned(specifier):
        major, minor = each.major, each.minor
        following = f"{major}.{minor}.{each.micro + 1}", f"{major}.{minor + 1}", f"{major + 1}"
        near += [each, *map(Version, following)]
    return min((each for each in near if allows(specifier, each)), default=None)


def both(choice: VersionChoice, limit: VersionChoice) -> VersionChoice | None:
    """The choice within the limit's range. None: no version is in both."""
    merged = ",".join(filter(None, [choice.range, limit.range]))
    return choice.model_copy(update={"range": merged}) if lowest(merged) else None


def parsed(text: str) -> Version | None:
    """As a program gives its own, such as `v20.11.1`, `go1.22rc1` or `1.80.0-nightly`."""
    with suppress(InvalidVersion):
        if found := MENTIONED.search(text[:MAX_VERSION_CHARACTERS]):
            return Version(found[0])
    return None
