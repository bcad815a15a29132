"""The errors of javac and kotlinc, as Maven and Gradle print them."""

import re
from collections import defaultdict

# Maven's form for javac, then javac's own, then the two of kotlinc.
ERROR = re.compile(
    r"(?P<level>\[ERROR\] |e: )?(?:file://)?(?P<path>/.+?\.(?:java|kt|groovy|scala)):"
    r"(?:\[(\d+)(?:,\d+)?\]|(\d+)(?=: error:):|(\d+):\d+:?| \((\d+), \d+\):) *(?:error: )?(?P<text>.*)"
)
DETAIL = re.compile(r"(?:\[ERROR\])? +((?:symbol|location|required|found|reason) *:.*)")


def compile_errors(log: str) -> dict[str, str]:
    """By absolute path, each as `path:line: error: text`. Both tools print every error twice."""
    errors: list[tuple[str, list[str]]] = []
    details: list[str] = []
    for line in log.split("\n"):
        if (found := ERROR.match(line[:2000])) and (found["level"] or found[4]):
            number = next(filter(None, found.group(3, 4, 5, 6)))
            details = [f"{found['path']}:{number}: error: {found['text'].strip()}"]
            errors.append((found["path"], details))
        elif detail := DETAIL.match(line):
            details.append(f"  {detail[1].strip()}")
        elif line.startswith(("[INFO]", "[WARNING]", "[ERROR]", "/")):
            details = []
    by_path: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for path, lines in errors:
        # The first telling may lack the details.
        by_path[path][lines[0]] = max(by_path[path].get(lines[0], []), lines, key=len)
    return {path: "\n".join(map("\n".join, told.values())) for path, told in by_path.items()}
