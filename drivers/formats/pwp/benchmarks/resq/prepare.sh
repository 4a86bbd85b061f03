# Usage: prepare.sh PYTHON FOLDER <requirements.txt
# Makes FOLDER a virtual environment of that Python, or of python3 if it is missing.
set -euo pipefail
python=$(command -v "$1" || command -v python3)
cat >/tmp/requirements.txt
if grep -qE '^\s*[^#[:space:]]' /tmp/requirements.txt; then
    "$python" -I -m venv "$2"
    "$2/bin/python" -I -m pip install --quiet --disable-pip-version-check --no-cache-dir -r /tmp/requirements.txt
else
    "$python" -I -m venv --without-pip "$2"
fi
