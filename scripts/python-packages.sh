#!/bin/sh
# Makes .venv from the lock file, unless it is up to date. With "all", it also gets the tools for development and Dask.
set -eu
: "${PYTHON:=python3}"

"$PYTHON" -c "import sys; sys.exit(sys.version_info < (3, 11))" || {
    echo "mixreport needs Python 3.11 or later. Name one, as in: make demo PYTHON=python3.12" >&2
    exit 1
}
# rpy2 cannot be installed without R. It is added on the first run that finds R.
skipped='^$' extra='[r]'
command -v R >/dev/null || skipped='^rpy2' extra=''
state=$({ pwd; echo "$skipped"; cat requirements.lock pyproject.toml; } | cksum)
case "$(cat .venv/state 2>/dev/null)" in "$state all" | "$state ${1:-}") exit 0 ;; esac

echo "Installing Python packages into .venv, at the versions of requirements.lock"
"$PYTHON" -m venv .venv
install=".venv/bin/python -m pip install --quiet"
if [ "${1:-}" = all ]; then
    grep -v "$skipped" requirements.lock > .venv/requirements.txt
    $install --no-deps --requirement .venv/requirements.txt
fi
$install --constraint requirements.lock --editable ".$extra"
.venv/bin/python -m compileall -q mixreport # as pip does for a wheel
echo "$state ${1:-}" > .venv/state
