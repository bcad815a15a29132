"""Reports the tests of any runner that is built on unittest's suites, as Django's is."""

from __future__ import annotations

import inspect
import json
import os
import sys
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import events


class Hooks:
    """Runners bring their own result classes and options, but all of them build and run a TestSuite."""

    def __init__(self, reporter: events.Reporter) -> None:
        self._reporter = reporter
        self._folder = Path.cwd()
        self._files = set(json.loads(os.environ["FLOWKEEPER_FILES"]))
        # The test whose own code is running. Suites that it makes and runs are not the project's.
        self._inside: object = None
        self._fixture = ("error", "")

    def install(self) -> None:
        _wrap(unittest.BaseTestSuite, "addTest", self._add)
        _wrap(unittest.TestSuite, "run", self._run)
        _wrap(unittest.TestSuite, "_tearDownPreviousClass", self._next_test)
        _wrap(unittest.TestSuite, "_handleClassSetUp", self._set_up_class)

    def _add(self, add: Callable[..., None], suite: object, test: Any) -> None:
        django = sys.modules.get("django.test.runner")
        if django and hasattr(django, "DiscoverRunner"):
            # Its pool of processes would wait for ever for one that crashed.
            django.DiscoverRunner.parallel = property(lambda _: 0, lambda *_: None)
        if self._inside or not isinstance(test, unittest.TestCase) or self._is_wanted(test):
            add(suite, test)

    def _is_wanted(self, test: unittest.TestCase) -> bool:
        file, name, _ = self._identify(test)
        is_chosen = not self._files or file in self._files or (_is_failed_import(test) and not file)
        is_chosen &= _is_failed_import(test) or self._reporter.is_chosen(name)
        return is_chosen and not self._reporter.leaves_out(file, name)

    def _run(
        self, run: Callable[..., object], suite: object, result: Any, *rest: Any, **options: Any
    ) -> object:
        if not self._inside and not hasattr(result, "flowkeeper_listens"):
            result.flowkeeper_listens, result.failfast = True, False
            self._listen(result)
        return run(suite, result, *rest, **options)

    def _next_test(self, tear_down: Callable[..., None], suite: object, test: Any, result: object) -> None:
        """Is the first thing that a suite does for each test, and the last that it does in all."""
        tear_down(suite, test, result)
        if self._inside:
            return
        self._reporter.end()
        if _is_failed_import(test):
            file, name, _ = self._identify(test)
            self._reporter.cannot_load(file, name, _import_error(test))
        elif isinstance(test, unittest.TestCase) and type(test).__module__ != "unittest.loader":
            is_marked = events.is_decorated(test, getattr(test, test._testMethodName, None))
            self._reporter.start(*self._identify(test), is_marked)
            if self._reporter.only_names:
                _pass_over(test, result)

    def _set_up_class(self, set_up: Callable[..., None], suite: object, test: object, result: Any) -> None:
        set_up(suite, test, result)
        # The suite passes over such a test without a word.
        if not self._inside and (getattr(test, "_classSetupFailed", False) or result._moduleSetUpFailed):
            self._reporter.note(*self._fixture)

    def _listen(self, result: object) -> None:
        listeners: dict[str, Callable[..., None]] = {
            "startTest": lambda test: setattr(self, "_inside", test),
            "stopTest": lambda _: setattr(self, "_inside", None),
            "addError": self._fault,
            "addFailure": self._fault,
            "addSubTest": lambda test, _, error: self._fault(test, error) if error else None,
            "addSkip": self._skip,
            "addExpectedFailure": lambda test, _: self._skip(test, "expected to fail"),
            "addUnexpectedSuccess": lambda _: self._reporter.note("failed", "It was expected to fail."),
        }
        for name, listener in listeners.items():
            if hasattr(result, name):
                setattr(result, name, _after(listener, getattr(result, name)))

    def _fault(self, test: object, raised: Any) -> None:
        message = self._reporter.describe(raised[1])
        if not self._inside:
            self._fixture = "error", message
        from_fixture = not self._inside or events.is_from_fixture(raised[1])
        self._reporter.note("error" if from_fixture else "failed", message)

    def _skip(self, test: object, reason: str) -> None:
        if not self._inside:
            self._fixture = "skipped", reason
        # One skipped subtest leaves the others to decide.
        if type(test).__name__ != "_SubTest":
            self._reporter.note("skipped", reason)

    def _identify(self, test: Any) -> tuple[str, str, int | None]:
        """Its file, its name as pytest would give it, and its line."""
        if _is_failed_import(test):
            return self._file_named(test._testMethodName), test._testMethodName, None
        if doctest := getattr(test, "_dt_test", None):
            return self._absolute(doctest.filename), doctest.name, doctest.lineno and doctest.lineno + 1
        kind = type(test)
        file = self._absolute(getattr(sys.modules.get(kind.__module__), "__file__", None))
        prefix, name = f"{kind.__module__}.{kind.__qualname__}.", test.id()
        if name.startswith(prefix):
            name = f"{kind.__name__}::{name[len(prefix) :]}"
        code = getattr(inspect.unwrap(getattr(kind, test._testMethodName, kind)), "__code__", None)
        return file, name, code.co_firstlineno if code and self._absolute(code.co_filename) == file else None

    def _file_named(self, module: str) -> str:
        stem = module.replace(".", "/")
        paths = (self._folder / top / f"{stem}{end}" for top in sys.path for end in (".py", "/__init__.py"))
        return self._absolute(next((str(path) for path in paths if path.is_file()), None))

    def _absolute(self, path: str | None) -> str:
        return os.path.normpath(self._folder / path) if path else ""


def _pass_over(test: Any, result: Any) -> None:
    if type(test) is result._previousTestClass:
        # A class that has been set up must still be torn down.
        setattr(test, test._testMethodName, unittest.skip("")(lambda: None))
    else:
        type(test).__unittest_skip__ = True


def _is_failed_import(test: object) -> bool:
    return type(test).__name__ == "_FailedTest"


def _import_error(test: Any) -> str:
    """The loader keeps only the traceback's text, with the error last."""
    text = str(test._exception).strip()
    return f"{text.splitlines()[-1]}\n\n{text}"


def _wrap(owner: type, name: str, wrapper: Callable[..., object]) -> None:
    original = getattr(owner, name)
    setattr(owner, name, lambda *arguments, **options: wrapper(original, *arguments, **options))


def _after(listener: Callable[..., None], method: Callable[..., object]) -> Callable[..., object]:
    def both(*arguments: object) -> object:
        listener(*arguments)
        return method(*arguments)

    return both


if events.is_wanted():
    Hooks(events.Reporter()).install()
