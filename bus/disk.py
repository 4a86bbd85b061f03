"""Writing files so that a crash leaves the old contents or the new, never a mix."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bus.errors import DiskFull


@contextmanager
def room_for(path: Path) -> Iterator[None]:
    """Turn a full disk into the error that says what to do."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise DiskFull(f"The disk that holds {path} is full. Make room, then resume.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a name to write to, which becomes `path` if the block ends well."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    with room_for(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_whole(path: Path, data: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(data)


def force(new: list[Path], *grown: Path) -> None:
    """Push files to the disk, and the folders that name the new ones."""
    for path in (*new, *{path.parent for path in new}, *grown):
        with room_for(path):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
