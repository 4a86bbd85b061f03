#!/bin/sh
set -eu
cd "$(dirname "$0")"
exec python3 -B server.py --port "${PORT:-3000}" --bind "${BIND:-0.0.0.0}" --database "${SHELF_DB:-shelf.db}"
