"""Records what unittest really did under a runner that is not ours, such as Django's.

It is loaded as sitecustomize, by a Python as old as 3.5, and writes what fixloop_witness.py does. A test is
recorded under each name that a log may give it: its own, and the first line of its docstring.
"""

import os
import unittest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def watch(report: str) -> None:
    run = unittest.TextTestRunner.run
    lines = []

    def record(status: str, test: "Any") -> None:
        test = getattr(test, "test_case", test)
        for name in filter(None, (str(test), test.shortDescription())):
            lines.append(status + " " + name.replace("\n", " ") + "\n")

    def recording(status: str, add: "Any") -> "Any":
        def added(test: "Any", *details: "Any") -> None:
            record(status, test)
            add(test, *details)

        return added

    def watched(runner: "Any", suite: "Any") -> "Any":
        # Tests may start a runner of their own, which is none of our business.
        unittest.TextTestRunner.run = run  # type: ignore[method-assign]
        result = runner._makeResult()
        runner._makeResult = lambda: result
        result.addSuccess = recording("PASSED", result.addSuccess)
        result.addExpectedFailure = recording("XFAIL", result.addExpectedFailure)
        result.addSkip = recording("SKIPPED", result.addSkip)
        run(runner, suite)
        for failure in result.failures + result.errors:
            record("FAILED", failure[0])
        with open(report, "a", encoding="utf-8", errors="replace") as file:
            file.write("".join(lines) + "ENDED\n")
        return result

    unittest.TextTestRunner.run = watched  # type: ignore[method-assign, assignment]


if "FIXLOOP_REPORT" in os.environ:
    watch(os.environ.pop("FIXLOOP_REPORT"))
