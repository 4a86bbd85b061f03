"""Records what Python's test runners really did, in a file, so that nothing printed can pass for a result.

As a plugin it watches pytest. As a program it runs the test files that it is given with unittest.
Each line of the file that FIXLOOP_REPORT names is a status and a test; the last is `ENDED`.
"""

import os
import sys
import unittest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

# Tests may start a test runner of their own, which is none of our business.
REPORT = os.environ.pop("FIXLOOP_REPORT", "")
if os.environ.get("PYTEST_PLUGINS") == "fixloop_witness":
    del os.environ["PYTEST_PLUGINS"]

RESULTS: "dict[str, str]" = {}


def record(name: str, status: str) -> None:
    if RESULTS.get(name) not in ("FAILED", "ERROR"):
        RESULTS[name] = status


def finish(report: str = REPORT) -> None:
    if report:
        with open(report, "a", encoding="utf-8", errors="replace") as file:
            for name, status in RESULTS.items():
                file.write(status + " " + name.replace("\n", " ") + "\n")
            file.write("ENDED\n")


def pytest_runtest_makereport(item: "Any", call: "Any") -> "Iterator[None]":
    outcome: Any = yield
    report = outcome.get_result()
    name = item.config.cwd_relative_nodeid(item.nodeid).replace("::()", "")
    if report.failed or (report.passed and call.excinfo is not None):
        record(name, "FAILED" if call.when == "call" else "ERROR")
    elif report.skipped:
        record(name, "XFAIL" if hasattr(report, "wasxfail") else "SKIPPED")
    elif call.when == "call":
        record(name, "PASSED")


# What @pytest.hookimpl(hookwrapper=True) does, without importing pytest where it may be missing.
pytest_runtest_makereport.pytest_impl = {"hookwrapper": True, "tryfirst": True}  # type: ignore[attr-defined]


def pytest_sessionfinish() -> None:
    finish()


class Result(unittest.TextTestResult):
    def stopTest(self, test: unittest.TestCase) -> None:
        super().stopTest(test)
        place, _, method = test.id().rpartition(".")
        failed = [each for each, _ in self.failures + self.errors] + list(self.unexpectedSuccesses)
        if any(getattr(each, "test_case", each) is test for each in failed):
            status = "FAILED"
        elif any(each is test for each, _ in self.skipped):
            status = "SKIPPED"
        else:
            status = "PASSED" if test is self.succeeded else "ERROR"
        record(method + " (" + place + ")", status)

    succeeded: "unittest.TestCase | None" = None

    def addSuccess(self, test: unittest.TestCase) -> None:
        super().addSuccess(test)
        self.succeeded = test

    def addExpectedFailure(self, test: unittest.TestCase, err: "Any") -> None:
        super().addExpectedFailure(test, err)
        self.succeeded = test


def can_fail() -> bool:
    """Whether unittest still notices a false claim, now that the code under test has had its hands on it."""

    class Control(unittest.TestCase):
        def equal(self) -> None:
            self.assertEqual(1, 2)

        def true(self) -> None:
            self.assertTrue(0)

    result = unittest.TestResult()
    unittest.TestSuite([Control("equal"), Control("true")]).run(result)
    return len(result.failures) == 2


def main(files: "list[str]") -> None:
    sys.path[:0] = [os.getcwd(), os.path.join(os.getcwd(), "src")]
    modules = [os.path.splitext(name)[0].replace("/", ".") for name in files]
    suite = unittest.TestSuite()
    for module in modules:
        try:
            __import__(module)
        except BaseException:  # noqa: BLE001 - whatever stops a module from loading, the others still run
            sys.excepthook(*sys.exc_info())
            record(module, "ERROR")
        else:
            suite.addTest(unittest.defaultTestLoader.loadTestsFromModule(sys.modules[module]))
    unittest.TextTestRunner(verbosity=2, resultclass=Result).run(suite)  # type: ignore[arg-type]
    if can_fail():
        finish()


if __name__ == "__main__":
    main(sys.argv[1:])
