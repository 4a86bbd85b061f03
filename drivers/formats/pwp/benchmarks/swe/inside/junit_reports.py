"""Prints a status and a name for each test in the reports that Maven and Gradle left below this folder.

They write a class's report when its last test has ended, so a class that was cut short has none.
"""

import os
from xml.etree import ElementTree

STATUSES = {"failure": "FAILED", "error": "FAILED", "skipped": "SKIPPED"}


def main() -> None:
    for folder, _, files in os.walk("."):
        if not {"surefire-reports", "test-results"} & set(folder.split("/")):
            continue
        for name in sorted(name for name in files if name.startswith("TEST-") and name.endswith(".xml")):
            try:
                cases = list(ElementTree.parse(os.path.join(folder, name)).iter("testcase"))
            except ElementTree.ParseError:
                continue
            for case in cases:
                status = next((STATUSES[part.tag] for part in case if part.tag in STATUSES), "PASSED")
                print(status, " ".join(f"{case.get('classname')}#{case.get('name')}".split()))


if __name__ == "__main__":
    main()
