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
pip=".venv/bin/python -m pip"
by_pip() { $pip install --quiet --no-compile "$@"; }
# uv is three times as quick, but knows nothing of pip's settings: a mirror or a proxy rules it out.
$pip config list | grep -Eq '\.(index-url|no-index|proxy)=' && uv=false || uv=.venv/bin/uv
[ "$uv" = false ] || by_pip uv==0.14.0 || uv=false
install() { $uv pip install --quiet --system-certs --python .venv/bin/python "$@" || by_pip "$@"; }
if [ "${1:-}" = all ]; then
    grep -v "$skipped" requirements.lock > .venv/requirements.txt
    install --no-deps -r .venv/requirements.txt
fi
install -c requirements.lock --editable ".$extra"
.venv/bin/python -m compileall -qq -j 0 -x /tests/ mixreport .venv/lib || true # on all cores; a stray file need not compile
echo "$state ${1:-}" > .venv/state
