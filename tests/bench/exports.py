"""`flowkeeper export` on a megabyte of Markdown, and on a tenth of it."""

import subprocess
import sys
from pathlib import Path

from tests.bench.costs import beside_a_tenth, cost
from tests.bench.figures import at_most

SAMPLE = (Path(__file__).parents[1] / "export/english.md").read_text()


def measure(folder, _repeats):
    def exporting(size, suffix):
        (folder / "document.md").write_text(SAMPLE * (size // len(SAMPLE)))
        command = [sys.executable, "-m", "flowkeeper", "export", "document.md", "--out", f"out.{suffix}"]
        return cost(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))

    for suffix in ("pdf", "docx", "xlsx", "html"):
        yield from beside_a_tenth(
            f"1 MB as {suffix}", exporting(10**6, suffix), exporting(10**5, suffix), at_most(10)
        )
