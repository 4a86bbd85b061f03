"""A marketplace with one extension, which speaks as much of the gallery protocol as VS Code needs."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from drivers.formats.pwp.benchmarks.vscode.packages import pack

MANIFEST, PACKAGE = "Microsoft.VisualStudio.Code.Manifest", "Microsoft.VisualStudio.Services.VSIXPackage"
UUID, DAY = "00000000-0000-4000-8000-000000000001", "2026-01-01T00:00:00Z"


def listing(manifest, address):
    version = {
        "version": manifest["version"],
        "lastUpdated": DAY,
        "assetUri": f"{address}/assets",
        "fallbackAssetUri": f"{address}/assets",
        "files": [{"assetType": kind, "source": f"{address}/assets/{kind}"} for kind in (MANIFEST, PACKAGE)],
        "properties": [{"key": "Microsoft.VisualStudio.Code.Engine", "value": manifest["engines"]["vscode"]}],
    }
    return {
        "extensionId": UUID,
        "extensionName": manifest["name"],
        "displayName": manifest["displayName"],
        "shortDescription": manifest["description"],
        "publisher": {"publisherId": UUID, "publisherName": manifest["publisher"], "displayName": "fixloop"},
        "versions": [version],
        "statistics": [],
        "flags": "validated, public",
        **dict.fromkeys(("releaseDate", "publishedDate", "lastUpdated"), DAY),
    }


@contextmanager
def serve_gallery(source):
    """Yields its address."""
    manifest = json.loads((source / "package.json").read_text())
    assets = {MANIFEST: json.dumps(manifest).encode(), PACKAGE: pack(source)}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            query = self.rfile.read(int(self.headers["Content-Length"])).decode().lower()
            found = [listing(manifest, address)] * (manifest["name"] in query or UUID in query)
            count = {
                "metadataType": "ResultCount",
                "metadataItems": [{"name": "TotalCount", "count": len(found)}],
            }
            self.answer(json.dumps({"results": [{"extensions": found, "resultMetadata": [count]}]}).encode())

        def do_GET(self):
            self.answer(assets.get(self.path.partition("?")[0].rpartition("/")[2]))

        def do_OPTIONS(self):
            self.answer(b"")

        def answer(self, body):
            self.send_response(404 if body is None else 200)
            self.send_header("Access-Control-Allow-Origin", "*")  # the Extensions view asks from the page
            self.send_header("Access-Control-Allow-Headers", "*")
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield address
        finally:
            server.shutdown()
