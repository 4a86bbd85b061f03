#!/bin/sh
set -eu
cd "$(dirname "$0")"
exec python3 -m http.server "${PORT:-3000}" --bind "${BIND:-0.0.0.0}"
