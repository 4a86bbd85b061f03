"""Runs in a sandbox: `load` builds MariaDB's files from a dump, `serve` starts it, `query` asks a database.

The files are built once and then mounted read-only, so any number of servers share them.
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from decimal import Decimal
from typing import Any

FILES, LIVE, SOCKET = "/opt/fixloop/mariadb", "/tmp/mariadb", "/tmp/mariadb.sock"
LIBRARIES = "/opt/fixloop/python"
SETTINGS = [
    *(["--user=root"] if os.getuid() == 0 else []),
    "--lower-case-table-names=1",  # as InterCode's server has it
    "--character-set-server=utf8mb4",
    "--innodb-log-file-size=16M",
    "--innodb-use-native-aio=0",
    "--innodb-buffer-pool-load-at-startup=0",
    "--key-buffer-size=8M",
    "--aria-pagecache-buffer-size=16M",
    "--max-allowed-packet=1G",
    "--skip-name-resolve",
    "--tmpdir=/tmp",
]
CLIENT = ["mariadb", "--no-defaults", f"--socket={SOCKET}", "--user=root", "--max-allowed-packet=1G"]
READERS = b"""
CREATE OR REPLACE USER ''@'localhost', ''@'%';
GRANT SELECT, SHOW VIEW ON *.* TO ''@'localhost', ''@'%';
SHUTDOWN;
"""


def start(*settings: str) -> "subprocess.Popen[bytes]":
    own = [f"--socket={SOCKET}", "--pid-file=/tmp/mariadb.pid", "--bind-address=127.0.0.1", *settings]
    server = subprocess.Popen(
        ["mariadbd", "--no-defaults", *SETTINGS, *own],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    assert server.stdout
    said = b""
    for line in server.stdout:
        said += line
        if b"ready for connections" in line:
            server.stdout.close()
            return server
    sys.exit(f"MariaDB did not start: {said[-1500:].decode(errors='replace')}")


def load(dump: str, database: str) -> None:
    """`database` is where the tables go if the dump names none."""
    install = ["mariadb-install-db", "--no-defaults", f"--datadir={FILES}", "--skip-test-db", "--force"]
    settings = [each for each in SETTINGS if each != "--user=root"]
    root = "--auth-root-authentication-method=normal"
    subprocess.run([*install, root, *settings], check=True, stdout=subprocess.DEVNULL)
    server = start(f"--datadir={FILES}", "--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0")
    quoted = database.replace("`", "``")
    first = f"CREATE DATABASE IF NOT EXISTS `{quoted}`; USE `{quoted}`; " if database else ""
    client = subprocess.Popen(
        [*CLIENT, "--binary-mode", "--default-character-set=utf8mb4"], stdin=subprocess.PIPE
    )
    assert client.stdin
    try:
        with open(dump, "rb") as lines, client.stdin as feed:
            feed.write(first.encode())
            marked = lines.read(2) in (b"\xff\xfe", b"\xfe\xff")
            lines.seek(0)
            for line in lines.read().decode("utf-16").encode().splitlines(True) if marked else lines:
                if not line.startswith(b"INSERT"):  # MariaDB lacks MySQL 8's collations
                    line = re.sub(rb"^\xef\xbb\xbf", b"", re.sub(rb"_0900_\w+_ci", b"_general_ci", line))
                feed.write(line)
    except BrokenPipeError:
        pass  # the client has said why
    if client.wait():
        sys.exit(1)
    subprocess.run(CLIENT, input=READERS, check=True)
    server.wait()


def serve() -> None:
    os.mkdir(LIVE)
    for name in os.listdir(FILES):
        if name == "mysql":  # the server writes to these even when it only reads
            shutil.copytree(f"{FILES}/{name}", f"{LIVE}/{name}")
        elif name.startswith("aria_log"):
            shutil.copy(f"{FILES}/{name}", LIVE)
        elif name.startswith(("ibdata", "ib_logfile", "undo")) or os.path.isdir(f"{FILES}/{name}"):
            os.symlink(f"{FILES}/{name}", f"{LIVE}/{name}")
    # In a temporary table in memory, ties of ORDER BY fall by address, so one query gives several results.
    start(f"--datadir={LIVE}", "--innodb-read-only", "--tmp-table-size=0")


def ask_mariadb(database: str, sql: str) -> "list[Any] | None":
    sys.path.insert(0, LIBRARIES)
    import pymysql  # type: ignore[import-untyped, unused-ignore]

    many = pymysql.constants.CLIENT.MULTI_STATEMENTS
    line = pymysql.connect(
        unix_socket=SOCKET, user="reader", database=database, client_flag=many, ssl_disabled=True
    )
    cursor, rows = line.cursor(), None
    cursor.execute(sql)
    while True:
        rows = list(cursor.fetchall()) if cursor.description else rows
        if not cursor.nextset():
            return rows


def ask_sqlite(path: str, sql: str) -> "list[Any] | None":
    import sqlite3
    from urllib.parse import quote

    line = sqlite3.connect(f"file:{quote(path)}?immutable=1", uri=True)
    line.text_factory = lambda data: data.decode(errors="surrogateescape")
    cursor = line.execute(sql)
    return cursor.fetchall() if cursor.description else None


def comparable(value: Any) -> object:
    """Values that Python holds equal, such as 2, 2.0 and Decimal(2), get one spelling."""
    is_number = isinstance(value, (int, float, Decimal)) and abs(value) != float("inf")
    return value.as_integer_ratio() if is_number else value


def query(engine: str, database: str, detail: str) -> None:
    sql = sys.stdin.buffer.read().decode()
    try:
        rows = (ask_sqlite if engine == "sqlite" else ask_mariadb)(database, sql)
    except Exception as error:
        if not type(error).__module__.startswith(("sqlite3", "pymysql")) and not isinstance(
            error, ValueError
        ):
            raise
        json.dump({"error": str(error.args[-1] if error.args else error)[:1000]}, sys.stdout)
        return
    if rows is None:
        json.dump({"error": "It is not a query that returns rows."}, sys.stdout)
        return
    distinct = sorted({ascii([comparable(value) for value in row]) for row in rows})
    answer = {
        "count": len(rows),
        "columns": len(rows[0]) if rows else None,
        "as_set": hashlib.sha256("\n".join(distinct).encode()).hexdigest(),
        "rows": [str(row) for row in (rows if detail == "all" else rows[:5])],
    }
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    actions: "dict[str, Any]" = {"load": load, "serve": serve, "query": query}
    actions[sys.argv[1]](*sys.argv[2:])
