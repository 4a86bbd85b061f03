"""Run start.sh, and live exactly as long as the app may still come up.

A script that fails has failed. One that succeeds may have left its server in the background.
"""

import contextlib
import ctypes
import os
import subprocess
import sys

PR_SET_CHILD_SUBREAPER = 36


def name_the_cause() -> None:
    """bash blames a command for what an editor on Windows did."""
    with contextlib.suppress(OSError), open("start.sh", "rb") as script:
        start = script.read(4096)
        if b"\r\n" in start or start.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")):
            print("start.sh has Windows line endings or a byte-order mark. Save it as UTF-8 with LF.")


def main() -> int:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # Its input stays open, since some development servers quit at the end of theirs.
    status = subprocess.call(["bash", "start.sh"], stderr=subprocess.STDOUT)
    if status:
        name_the_cause()
    while status == 0:
        try:
            os.wait()
        except ChildProcessError:
            break
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
