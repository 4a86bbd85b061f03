"""Usage, in the repository: changes.py list|take SUBMISSION.

`list` prints how the submission differs from the repository, as a diff would: without what the repository
ignores. `take` makes the changes that it reads. Neither follows a link.
"""

import filecmp
import json
import os
import shutil
import subprocess
import sys

# A snapshot may leave these out, so their absence is no change.
LEFT_OUT = {"node_modules", ".venv", "venv", "__pycache__", ".cache", ".npm", ".pnpm-store"}


def git(*arguments: str, given: bytes = b"") -> "set[str]":
    done = subprocess.run(("git", *arguments), input=given, stdout=subprocess.PIPE)
    if done.returncode > 1:
        sys.exit(f"git {arguments[0]} failed")
    return {os.fsdecode(name) for name in done.stdout.split(b"\0") if name}


def files_in(root: str) -> "list[str]":
    found = []
    for folder, inner, files in os.walk(root):
        links = [name for name in inner if os.path.islink(os.path.join(folder, name))]
        found += [os.path.relpath(os.path.join(folder, name), root) for name in files + links]
    return found


def same(ours: str, theirs: str) -> bool:
    if os.path.islink(ours) or os.path.islink(theirs):
        return os.path.islink(ours) and os.path.islink(theirs) and os.readlink(ours) == os.readlink(theirs)
    if not os.path.isfile(ours) or (os.stat(ours).st_mode ^ os.stat(theirs).st_mode) & 0o100:
        return False
    return filecmp.cmp(ours, theirs, shallow=False)


def direct(path: str) -> bool:
    folder = os.path.abspath(os.path.dirname(path))
    return os.path.realpath(folder) == folder


def new_part(path: str) -> str:
    parts = path.split("/")
    steps = ("/".join(parts[: count + 1]) for count in range(len(parts)))
    return next((step for step in steps if not os.path.lexists(step)), "")


def listed(submission: str) -> "list[dict[str, str]]":
    tracked, theirs = git("ls-files", "-z"), set(files_in(submission))
    written = {path for path in theirs if direct(path) and not same(path, os.path.join(submission, path))}
    # A name that JSON cannot carry is no part of a solution.
    written = {path for path in written if path.isprintable()}
    asked = b"".join(os.fsencode("./" + path) + b"\0" for path in written - tracked)
    written -= {path[2:] for path in git("check-ignore", "--no-index", "--stdin", "-z", given=asked)}
    removed = [
        path
        for path in sorted(tracked - theirs)
        if os.path.isfile(path) and not os.path.islink(path) and not LEFT_OUT & set(path.split("/"))
    ]
    changes = [{"path": path, "kind": "removed"} for path in removed if path.isprintable()]
    return changes + [{"path": path, "kind": "written", "new": new_part(path)} for path in sorted(written)]


def take(submission: str, path: str, kind: str) -> None:
    if not direct(path):
        return
    if os.path.islink(path) or os.path.isfile(path):
        os.unlink(path)
    elif os.path.isdir(path):
        if files_in(path):  # it still holds something that was kept from the agent
            return
        shutil.rmtree(path)
    if kind == "written":
        try:
            os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            return
        shutil.copy(os.path.join(submission, path), path, follow_symlinks=False)


if __name__ == "__main__":
    if sys.argv[1] == "list":
        json.dump(listed(sys.argv[2]), sys.stdout)
    else:
        for change in json.load(sys.stdin):
            take(sys.argv[2], change["path"], change["kind"])
