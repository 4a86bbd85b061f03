"""Reading unified diffs."""

import codecs
import re
from collections.abc import Iterator

_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_NAME = re.compile(r"(?:(?:---|\+\+\+) |(?P<moved>(?:rename|copy) (?:from|to) ))(?P<name>[^\t]+)")
_SAME_NAMES = re.compile(r"diff --git a/(.+) b/\1$")


def paths(patch: str) -> list[str]:
    """Every file that the patch adds, changes, moves or removes."""
    found: list[str] = []
    for line, in_hunk in _lines(patch):
        if in_hunk:
            continue
        if header := _SAME_NAMES.match(line):
            found.append(header[1])
        elif (named := _NAME.match(line)) and named["name"] != "/dev/null":
            name = _unquoted(named["name"])
            found.append(name if named["moved"] else name.split("/", 1)[-1])
    return list(dict.fromkeys(found))


def added_text(patch: str) -> str:
    return "\n".join(line[1:] for line, in_hunk in _lines(patch) if in_hunk and line.startswith("+"))


def applicable(patch: str) -> str:
    """The patch without the binary files that it only names, and with the last newline that git needs."""
    parts = re.split(r"^(?=diff --git )", patch, flags=re.MULTILINE)
    kept = "".join(part for part in parts if not re.search(r"^Binary files .* differ$", part, re.MULTILINE))
    return kept if kept.endswith("\n") or not kept else f"{kept}\n"


def _lines(patch: str) -> Iterator[tuple[str, bool]]:
    """Hunks are counted out, since a removed line that starts with `-- ` looks like a header."""
    old = new = 0
    for line in patch.replace("\r\n", "\n").split("\n"):
        if (old > 0 or new > 0) and line[:1] in " +-\\":
            old -= line[:1] in " -"
            new -= line[:1] in " +"
            yield line, True
        elif hunk := _HUNK.match(line):
            old, new = (int(count or 1) for count in hunk.groups())
        else:
            old = new = 0
            yield line, False


def _unquoted(name: str) -> str:
    if not (name.startswith('"') and name.endswith('"')):
        return name
    escaped = codecs.decode(name[1:-1].encode(), "unicode_escape", "replace")
    return escaped.encode("latin-1", "replace").decode(errors="replace")
