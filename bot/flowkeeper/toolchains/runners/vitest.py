"""vitest, which writes the same JSON as jest."""

from flowkeeper.toolchains.reports.javascript import JAVASCRIPT_TEST
from flowkeeper.toolchains.runners import jest
from flowkeeper.toolchains.runners.runner import Runner

RUNNER = Runner(
    name="vitest",
    program=r"vitest(\.mjs)?",
    runnable=JAVASCRIPT_TEST,
    has_results=jest.has_results,
    report_name="report.json",
    read=jest.read,
    config_files=[
        "vitest.config.*", "vitest.*.config.*", "vitest.workspace.*", "vite.config.*", "vitest[.-]setup.*",
    ],
    config_sections={"package.json": lambda manifest: manifest["vitest"]},
)  # fmt: skip
