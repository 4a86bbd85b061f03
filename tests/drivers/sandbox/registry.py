"""Serves one image, which holds a single empty file, on a loopback port that it prints."""

import gzip
import hashlib
import io
import json
import tarfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KIND = "application/vnd.docker."
blobs = {}


def digest(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def blob(kind, data):
    blobs[digest(data)] = data
    return {"mediaType": KIND + kind, "size": len(data), "digest": digest(data)}


def manifest():
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as tar:
        tar.addfile(tarfile.TarInfo("empty"))
    config = {
        "os": "linux",
        "config": {},
        "rootfs": {"type": "layers", "diff_ids": [digest(layer.getvalue())]},
    }
    return {
        "schemaVersion": 2,
        "mediaType": KIND + "distribution.manifest.v2+json",
        "config": blob("container.image.v1+json", json.dumps(config).encode()),
        "layers": [blob("image.rootfs.diff.tar.gzip", gzip.compress(layer.getvalue(), mtime=0))],
    }


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        body = blobs.get(self.path.rpartition("/")[2]) or json.dumps(manifest()).encode()
        self.send_response(404 if "/absent/" in self.path else 200)
        self.send_header("Content-Type", KIND + "distribution.manifest.v2+json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def handle(self):
        if self.connection.recv(1, 2) != b"\x16":  # Docker tries TLS first
            super().handle()


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
