"""An app's own source, parsed. Libraries, tests and minified files are not its own."""

import importlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import tree_sitter

Language = Literal["javascript", "python", "css", "html"]

MAX_BYTES = 512 * 2**10
MINIFIED_LINE = 500

SUFFIXES: dict[str, Language] = {
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), "javascript"),
    **dict.fromkeys((".html", ".htm"), "html"),
    ".css": "css",
    ".py": "python",
}
_FOREIGN_FOLDER = re.compile(
    r"\..*|node_modules|bower_components|vendors?|third[-_]?party|venv|site-packages|__pycache__"
    r"|tests?|__tests__",
    re.IGNORECASE,
)
_FOREIGN_FILE = re.compile(r"[.-](min|bundle|test|spec|config)\.|polyfill|^test_|^conftest\.", re.IGNORECASE)
_LIBRARY_BANNER = re.compile(rb"/\*!|@license|@preserve")
_SHEBANG = re.compile(rb"#![^\n]*\b(python|node)")
_SCRIPT_TYPE = re.compile(r"""\stype\s*=\s*["']?(?!module|(text|application)/javascript)\w""", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    name: str
    language: Language
    data: bytes

    def trees(self) -> Iterator[tuple[Language, "tree_sitter.Node"]]:
        """The file's tree, then those of its inline scripts and styles. All offsets are the file's."""
        root = _parse(self.language, self.data)
        yield self.language, root
        for node in walk(root) if self.language == "html" else ():
            if node.type != "raw_text" or not node.parent or _is_library(node.text or b""):
                continue
            if node.parent.type == "style_element":
                yield "css", _parse("css", self.data, node.range)
            elif not _SCRIPT_TYPE.search(text_of(node.parent.children[0])):
                yield "javascript", _parse("javascript", self.data, node.range)

    def line_at(self, offset: int) -> int:
        return self.data.count(b"\n", 0, offset) + 1


def own_files(app: Path, skip: Sequence[str] = ()) -> Iterator[tuple[str, bytes]]:
    """Names and contents, in a fixed order. No link is followed."""
    for parent, folders, names in os.walk(app):
        folders[:] = sorted(folder for folder in folders if not _FOREIGN_FOLDER.fullmatch(folder))
        for path in (Path(parent, name) for name in sorted(names) if not _FOREIGN_FILE.search(name)):
            name = path.relative_to(app).as_posix()
            if path.is_symlink() or not path.is_file() or path.stat().st_size > MAX_BYTES:
                continue
            if not is_under(name, skip):
                yield name, path.read_bytes()


def sources(app: Path, skip: Sequence[str] = ()) -> Iterator[Source]:
    for name, data in own_files(app, skip):
        language = SUFFIXES.get(PurePosixPath(name).suffix.lower())
        if not language and (shebang := _SHEBANG.match(data)):
            language = "python" if shebang[1] == b"python" else "javascript"
        if language and b"\0" not in data and (language == "html" or not _is_library(data)):
            yield Source(name, language, data)


def is_under(name: str, paths: Sequence[str]) -> bool:
    return any(PurePosixPath(name).is_relative_to(path) for path in paths)


def walk(root: "tree_sitter.Node") -> Iterator["tree_sitter.Node"]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children)


def ancestors(node: "tree_sitter.Node") -> Iterator[tuple["tree_sitter.Node", "tree_sitter.Node"]]:
    """Each node from this one up, with its parent."""
    while parent := node.parent:
        yield node, parent
        node = parent


def text_of(node: "tree_sitter.Node | None") -> str:
    return (node.text or b"").decode(errors="surrogateescape") if node else ""


def excerpt(node: "tree_sitter.Node", limit: int = 70) -> str:
    text = " ".join((node.text or b"").decode(errors="replace").split())
    return f"`{text}`" if len(text) <= limit else f"`{text[: limit - 1]}…`"


def _is_library(data: bytes) -> bool:
    in_long_lines = sum(len(line) for line in data.splitlines() if len(line) > MINIFIED_LINE)
    return in_long_lines > 0.7 * len(data) or bool(_LIBRARY_BANNER.search(data, 0, 500))


@cache
def _grammar(language: Language) -> "tree_sitter.Language":
    import tree_sitter

    return tree_sitter.Language(importlib.import_module(f"tree_sitter_{language}").language())


def _parse(language: Language, data: bytes, part: "tree_sitter.Range | None" = None) -> "tree_sitter.Node":
    import tree_sitter

    parser = tree_sitter.Parser(_grammar(language), included_ranges=[part] if part else None)
    return parser.parse(data).root_node
