#!/bin/sh
# Makes .venv from the lock file, unless it is up to date.
set -eu
: "${PYTHON:=python3}"

"$PYTHON" -c "import sys; sys.exit(sys.version_info < (3, 11))" || {
    echo "mixreport needs Python 3.11 or later. Name one, as in: make demo PYTHON=python3.12" >&2
    exit 1
}
# rpy2 cannot be installed without R. It is added on the first run that finds R.
skipped='^$'
command -v R >/dev/null || skipped='^rpy2'
state=$({ pwd; echo "$skipped"; cat requirements.lock pyproject.toml; } | cksum)
[ "$(cat .venv/state 2>/dev/null)" != "$state" ] || exit 0

echo "Installing the Python packages of requirements.lock into .venv"
"$PYTHON" -m venv .venv
grep -v "$skipped" requirements.lock > .venv/requirements.txt
.venv/bin/python -m pip install --quiet --no-deps --requirement .venv/requirements.txt
.venv/bin/python -m pip install --quiet --no-deps --editable .
echo "$state" > .venv/state
