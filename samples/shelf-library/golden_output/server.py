"""Serve Shelf's pages from static/, and its JSON API.

GET  /api/library            the catalogue and the open loans
POST /api/books              add a book
POST /api/books/<id>/loans   lend a copy
POST /api/loans/<id>/return  take it back
"""

import argparse
import json
import re
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socket import socket

from library import Fields, Library, Record, RefusedError

STATIC = Path(__file__).parent / "static"
MAX_BODY = 16_384


class Server(ThreadingHTTPServer):
    """An HTTP server whose handlers share one library."""

    request_queue_size = 64

    def __init__(self, address: tuple[str, int], library: Library) -> None:
        """Listen on the address."""
        self.library = library
        super().__init__(address, Handler)


class Handler(SimpleHTTPRequestHandler):
    """Routes one request."""

    def __init__(self, request: socket, client: tuple[str, int], server: Server) -> None:
        """Handle the request, with static/ as the root for files."""
        self.library = server.library
        super().__init__(request, client, server, directory=str(STATIC))

    def do_GET(self) -> None:
        """Answer with the library's state or with a file."""
        if self.path == "/api/library":
            self._reply(HTTPStatus.OK, self.library.snapshot())
        else:
            super().do_GET()

    def do_POST(self) -> None:
        """Make a change, or say why not."""
        try:
            self._reply(HTTPStatus.OK, self._change(self._read_fields()))
        except RefusedError as refusal:
            self._reply(refusal.status, {"error": str(refusal)})

    def _change(self, fields: Fields) -> Record:
        if self.path == "/api/books":
            return self.library.add_book(fields)
        if match := re.fullmatch(r"/api/books/(\d{1,9})/loans", self.path):
            return self.library.lend(int(match[1]), fields)
        if match := re.fullmatch(r"/api/loans/(\d{1,9})/return", self.path):
            return self.library.take_back(int(match[1]))
        raise RefusedError("There is nothing at that address.", HTTPStatus.NOT_FOUND)

    def _read_fields(self) -> Fields:
        problem = RefusedError(f"Send a JSON object of at most {MAX_BODY} bytes.")
        try:
            length = int(self.headers.get("Content-Length", "0"))
            fields = json.loads(self.rfile.read(length)) if 0 < length <= MAX_BODY else None
        except ValueError:
            raise problem from None
        if self.headers.get_content_type() != "application/json" or not isinstance(fields, dict):
            raise problem
        return fields

    def _reply(self, status: HTTPStatus, record: Record) -> None:
        body = json.dumps(record).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)


def main() -> None:
    """Serve until stopped."""
    parser = argparse.ArgumentParser(description="Serve the Shelf lending library.")
    parser.add_argument("--port", type=int, default=3000)
    parser.add_argument("--bind", default="127.0.0.1")
    parser.add_argument("--database", type=Path, default=Path("shelf.db"))
    args = parser.parse_args()
    with Server((args.bind, args.port), Library(args.database)) as server:
        server.serve_forever()


if __name__ == "__main__":
    main()
