"""CTest's JUnit XML, which says neither where a test is nor why it failed."""

import re
import shlex
from posixpath import basename
from xml.etree.ElementTree import Element

from flowkeeper.sandbox.shell import Shell
from flowkeeper.toolchains.reports.results import MAX_REPORT_BYTES, Outcome, Results

ENDING = re.compile(r"(?m)^ *\d+/\d+ Test +#\d+: (.*?) \.*\*\*\*(.*?) +[\d.]+ sec$")
DECLARATION = re.compile(r'(?m)^(.+?):(\d+):\s*\w+\(\s*(?:"([^"]+)"|(\w+)\s*,\s*(\w+))')
# GoogleTest's parameters may be printed with their addresses.
UNSTEADY = re.compile(r" +# (GetParam\(\)|TypeParam) = .*|0x[0-9a-f]{9,}")
Place = tuple[str, int | None]


class Places:
    def __init__(self, shell: Shell, files: dict[str, list[str]]) -> None:
        """`files` has, for each test, the repository's files that it is made of."""
        self._files = files
        every = "\0".join(sorted({file for own in files.values() for file in own}))
        pattern = shlex.quote(r"^\s*((TYPED_)?TEST\w*|SCENARIO)\(")
        search = f"xargs -0 grep -sHnIE {pattern} -- /dev/null"
        found = shell.own_tools.run(search, stdin=every.encode(), limit=MAX_REPORT_BYTES).output
        self._declared = {
            (file, title or f"{suite}.{name}"): int(line)
            for file, line, title, suite, name in DECLARATION.findall(found)
        }

    def of(self, test: str) -> Place:
        files = self._files.get(test, [])
        names = [test, *re.findall(r"\w+\.\w+", re.sub(r"/\d+\.", ".", test))]
        for key in ((file, name) for name in names for file in files):
            if key in self._declared:
                return key[0], self._declared[key]

        def likeness(file: str) -> tuple[bool, bool]:
            return "test" in file.lower(), basename(file).partition(".")[0] in test

        return max(files, key=likeness, default=""), None


def read(report: Element, printed: str, places: Places, results: Results) -> None:
    endings = dict(ENDING.findall(printed))
    for case in report.iter("testcase"):
        name, output = case.get("name", ""), case.findtext("system-out") or ""
        skipped = case.find("skipped")
        reason = "" if skipped is None else skipped.get("message", "")
        if reason == "Unable to find executable":
            if not results.unloadable:
                results.cannot_load(name, output)
            continue
        outcome, ending = _outcome(case.get("status"), reason), endings.get(name, "")
        results.add(
            UNSTEADY.sub("", name),
            outcome,
            *places.of(name),
            "" if outcome == "passed" else f"{ending}\n{output}",
            seconds=float(time) if re.fullmatch(r"\d+(\.\d+)?", time := case.get("time", "")) else 0,
            hung=ending == "Timeout",
        )


def _outcome(status: str | None, reason: str) -> Outcome:
    if status in ("run", "fail"):
        return "passed" if status == "run" else "failed"
    # Any other reason for not running is a fixture that failed, or a file that the test requires.
    return "skipped" if status == "disabled" or reason.startswith("SKIP_") else "error"
