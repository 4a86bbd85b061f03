"""A row of SWE-bench, as all of its editions have it."""

import json
import re
from typing import Any, Literal

import msgspec

from bus.errors import InputError
from drivers.formats.pwp.benchmark import Origin
from drivers.formats.pwp.repository import patches

Runner = Literal["script", "unittest", "pytest", "node", "java"]

KEYS = ("instance_id", "repo", "base_commit", "problem_statement", "test_patch", "FAIL_TO_PASS")
UNITTEST_ID = re.compile(r"(\w+) \(([\w.]+?)(?:\.\1)?\)")
JAVASCRIPT = (".js", ".mjs", ".cjs")


class Row(msgspec.Struct):
    instance_id: str
    repo: str
    base_commit: str
    problem_statement: str
    test_patch: str
    FAIL_TO_PASS: list[str] | str
    PASS_TO_PASS: list[str] | str = "[]"
    patch: str = ""
    version: str | float | None = None
    # With these four, the row says how it is run and read.
    image: str | None = None
    eval_script: str | None = None
    log_parser: str | None = None
    eval_type: Literal["pass_and_fail", "fail_only"] = "pass_and_fail"
    image_assets: dict[str, Any] | str | None = None
    images: list[str] | None = None

    @property
    def to_fix(self) -> list[str]:
        return _listed(self.FAIL_TO_PASS)

    @property
    def to_keep(self) -> list[str]:
        return _listed(self.PASS_TO_PASS)

    @property
    def test_files(self) -> list[str]:
        return patches.paths(self.test_patch)

    @property
    def runner(self) -> Runner:
        if self.eval_script:
            return "script"
        if any(name.endswith(".java") for name in self.test_files):
            return "java"
        if any(name.endswith(JAVASCRIPT) for name in self.test_files):
            return "node"
        return "unittest" if all(map(UNITTEST_ID.fullmatch, self.to_fix)) else "pytest"


def validate(row: Row, origin: Origin) -> None:
    for field in ("FAIL_TO_PASS", "PASS_TO_PASS"):
        try:
            _listed(getattr(row, field))
        except msgspec.DecodeError:
            example = json.dumps(["tests/test_a.py::test_b"])
            raise InputError(f"{origin}, field {field} is not a list of tests. Write {example}.") from None
    if not row.to_fix:
        raise InputError(f"{origin}, field FAIL_TO_PASS is empty, so doing nothing would pass. Name a test.")
    if not row.test_files:
        raise InputError(f"{origin}, field test_patch names no file. Give a diff, as `git diff` prints it.")
    if not re.fullmatch(r"\w[\w.-]*", row.instance_id):
        raise InputError(f"{origin}, field instance_id: use only letters, digits, `_`, `.` and `-`.")
    if row.eval_script and not row.log_parser:
        raise InputError(f"{origin} has an eval_script but no log_parser. Name one of swebench's parsers.")


def _listed(tests: list[str] | str) -> list[str]:
    return msgspec.json.decode(tests.strip() or "[]", type=list[str]) if isinstance(tests, str) else tests
