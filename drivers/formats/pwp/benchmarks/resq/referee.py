"""Usage: referee.py SCRIPT. Runs a test script, and writes the file named on stdin if it ended well.

It ends well if it gets to its last line, or exits with 0 by its own choice and not by that of the code that
it tests.
"""

import os
import re
import runpy
import sys
import traceback


def chose_to_exit(stop: SystemExit, script: str) -> bool:
    """The script's line must say so, and below it there may be only Python's own library."""
    library = (os.path.dirname(os.__file__) + os.sep, "<frozen ")
    frames = traceback.extract_tb(stop.__traceback__)
    inner = frames[[frame.filename for frame in frames].index(script) :]
    line = [frame.line for frame in inner if frame.filename == script][-1]
    if not re.search(r"\b(exit|quit|SystemExit|unittest\.main)\b", line or ""):
        return False
    return all(frame.filename == script or frame.filename.startswith(library) for frame in inner)


def main() -> None:
    report, script = sys.stdin.readline().strip(), os.path.abspath(sys.argv[1])
    sys.argv = [script]
    sys.path.insert(0, os.path.dirname(script))
    try:
        runpy.run_path(script, run_name="__main__")
    except SystemExit as stop:
        if not chose_to_exit(stop, script):
            sys.exit(1)
        ending = "failed" if stop.code else "passed"
    except BaseException:  # noqa: BLE001 - whatever the script raises is a failed test
        traceback.print_exc()
        ending = "failed"
    else:
        ending = "passed"
    with open(report, "w") as file:
        file.write(ending)


if __name__ == "__main__":
    main()
