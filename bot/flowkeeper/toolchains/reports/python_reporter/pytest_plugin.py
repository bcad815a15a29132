"""Reports pytest's tests, and turns off whatever would make one run differ from the next."""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest  # deptry: ignore[DEP004] It is the tested project's own.

from . import events

# By the names under which pytest and its plugins keep their options.
OPTIONS: dict[str, object] = {
    "maxfail": 0, "continue_on_collection_errors": True, "usepdb": False, "looponfail": False,
    "lf": False, "failedfirst": False, "newfirst": False, "stepwise": False, "testmon": False,
    "reruns": 0, "force_reruns": 0, "benchmark_disable": True,
    "randomly_reorganize": False, "randomly_seed": 1,
    "random_order_enabled": False, "random_order_bucket": "default:none", "random_order_seed": "default:1",
    "update_snapshots": False, "update_new_snapshots_only": False, "warn_unused_snapshots": True,
    "inline_snapshot": "disable", "snapshot_update": False, "force_regen": False, "regen_all": False,
    **dict.fromkeys(["black", "flake8", "flakes", "isort", "mypy", "pycodestyle", "pydocstyle"], False),
    **dict.fromkeys(["pylint", "ruff", "ruff_format"], False),
}  # fmt: skip
# pytest fails such a test without running it.
NO_PLUGIN = "async def functions are not natively supported"
# What a parameter's text may hold that differs with each run: an address, a mock's id, the present time.
UNSTABLE = re.compile(
    r"(?<= at 0x)[0-9a-fA-F]{6,}|(?<= id=')\d{6,}" + rf"|{time.strftime('%Y-%m-%d')}[ T]\d\d:\d\d:\d\d\.\d+"
)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> Generator[None, Any, None]:
    if not events.is_wanted():
        yield
        return
    reporter = events.Reporter()
    early_config.pluginmanager.register(Plugin(reporter, early_config))
    early_config.pluginmanager.register(Listing(reporter))
    # pytest-cov starts here, and would fail the run for its threshold.
    early_config.known_args_namespace.cov_source = []
    # Under `filterwarnings = error`, a pytest that is newer than the project would refuse its tests.
    filters = early_config.known_args_namespace.pythonwarnings or []
    early_config.known_args_namespace.pythonwarnings = [*filters, "default::pytest.PytestDeprecationWarning"]
    error = _raised((yield))
    if error and (path := _conftest_of(error)):
        reporter.cannot_load(path, path, reporter.describe(error.__cause__ or error))


def _conftest_of(error: BaseException | None) -> str:
    return str(vars(error)["path"]) if type(error).__name__ == "ConftestImportFailure" else ""


def _raised(outcome: Any) -> BaseException | None:
    error: BaseException | None = outcome.excinfo and outcome.excinfo[1]
    return error


def _file_of(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)


def _is_marked(item: Any) -> bool:
    # A function's attributes are among its keywords, and so are its markers and those around it.
    names = "skip", "skipif", "xfail", "__unittest_skip__", "__unittest_expecting_failure__"
    return any(name in item.keywords for name in names) or events.is_decorated(getattr(item, "cls", None))


class Listing:
    def __init__(self, reporter: events.Reporter) -> None:
        self._reporter = reporter

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self) -> bool | None:
        """Any result keeps pytest from running the test."""
        return self._reporter.only_names or None


class Plugin:
    def __init__(self, reporter: events.Reporter, config: Any) -> None:
        self._reporter, self._config = reporter, config
        self._tests: dict[int, tuple[str, str, int | None]] = {}

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        options = vars(config.option)
        options.update({name: value for name, value in OPTIONS.items() if name in options})
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        outcome = yield
        error = _raised(outcome)
        if isinstance(error, SystemExit):
            # pytest would end here, with the other files unread.
            outcome.force_result(pytest.CollectReport(collector.nodeid, "failed", repr(error), []))
        elif error or not outcome.get_result().failed:
            return
        report = outcome.get_result()
        error = error or (report.call.excinfo.value if hasattr(report, "call") else None)
        file = _conftest_of(error) or _file_of(collector)
        # pytest wraps the errors of an import in its own.
        if error and type(error).__name__ in ("CollectError", "ConftestImportFailure"):
            error = error.__cause__
        message = self._reporter.describe(error) if error else report.longreprtext
        self._reporter.cannot_load(file, collector.nodeid or "pytest", message)

    def pytest_internalerror(self, excinfo: Any) -> None:
        if not self._reporter.is_running:
            self._reporter.cannot_load("", "pytest", self._reporter.describe(excinfo.value))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, Any, None]:
        yield
        seen: Counter[tuple[str, str]] = Counter()
        kept = []
        for item in items:
            file, name = _file_of(item), self._name(item.nodeid)
            seen[file, name] += 1
            name += f" #{seen[file, name]}" if seen[file, name] > 1 else ""
            declared_in, line = item.reportinfo()[:2]
            # An inherited test is declared in another file. pytest counts lines from zero.
            is_here = str(declared_in) == file and isinstance(line, int) and line >= 0
            self._tests[id(item)] = file, name, line + 1 if is_here else None
            if self._reporter.is_chosen(name) and not self._reporter.leaves_out(file, name):
                kept.append(item)
        items[:] = kept

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        test = self._tests.get(id(item), (_file_of(item), self._name(item.nodeid), None))
        self._reporter.start(*test, _is_marked(item))
        # A test that ends the whole session is left unfinished, as one that crashes is.
        if not _raised((yield)):
            self._reporter.end()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        outcome = yield
        if call.excinfo and not _raised(outcome) and isinstance(item, pytest.Function):
            error = call.excinfo.value
            # The report carries these to the next hook, which for a forked test is in another process.
            if outcome.get_result().failed and type(error).__name__ != "FixtureLookupError":
                outcome.get_result().flowkeeper = (
                    self._reporter.describe(error),
                    events.is_from_fixture(error),
                )

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.passed or not self._reporter.is_running:
            return
        if not report.skipped:
            message, from_fixture = getattr(report, "flowkeeper", None) or (report.longreprtext, False)
            from_fixture = from_fixture or report.when in ("setup", "teardown") or NO_PLUGIN in message
            self._reporter.note("error" if from_fixture else "failed", message)
        # Only a subtest's report has a context.
        elif not hasattr(report, "context"):
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "expected to fail"
            self._reporter.note("skipped", reason)

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: Any) -> None:
        """xdist replaces a worker that dies, and goes on."""
        file = Path(str(self._config.rootpath), crashitem.partition("::")[0])
        self._reporter.start(str(file), self._name(crashitem), None)
        self._reporter.note("failed", report.longreprtext)
        self._reporter.end()

    def _name(self, nodeid: str) -> str:
        name = nodeid.partition("::")[2] or nodeid.rpartition("/")[2]
        return UNSTABLE.sub("...", name.replace(self._reporter.workspace, ""))
