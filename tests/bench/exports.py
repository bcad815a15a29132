"""`flowkeeper export` on a megabyte of Markdown, and on a tenth of it."""

import re
import subprocess
import sys
from itertools import count, islice
from pathlib import Path

from tests.bench.costs import beside_a_tenth, cost
from tests.bench.figures import at_most_more

SAMPLE = (Path(__file__).parents[1] / "export/english.md").read_text()
MEMORY = at_most_more(250)


def measure(folder, _repeats):
    def exporting(size, suffix):
        # Typst lays out what is repeated only once.
        copies = (re.sub(r"(?i)\b(total|the|cart|0\d)", rf"\g<1>{n}", SAMPLE) for n in count())
        (folder / "document.md").write_text("".join(islice(copies, size // len(SAMPLE)))[:size])
        command = [sys.executable, "-m", "flowkeeper", "export", "document.md", "--out", f"out.{suffix}"]
        return cost(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))

    for suffix in ("pdf", "docx", "xlsx", "html"):
        yield from beside_a_tenth(
            f"1 MB as {suffix}", exporting(10**6, suffix), exporting(10**5, suffix), MEMORY
        )
