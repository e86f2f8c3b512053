#!/bin/sh
# Installs the missing system packages on Debian or Ubuntu. Elsewhere, names what is missing.
# With the argument "tests", also covers what only the tests need.
set -eu
: "${PYTHON:=python3}"

r_has() { Rscript -e "quit(status = !requireNamespace('$1', quietly = TRUE))" >/dev/null 2>&1; }
has_library() { "$PYTHON" -c "import ctypes.util, sys; sys.exit(not ctypes.util.find_library('$1'))"; }
installed() { [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }

if command -v apt-get >/dev/null; then
    wanted="r-base-dev r-cran-mixtools r-cran-nlme r-cran-flexmix r-cran-mvtnorm libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 fonts-dejavu-core libffi-dev libtirpc-dev"
    [ "${1:-}" != tests ] || wanted="$wanted r-cran-mclust r-cran-survival r-cran-proc r-cran-survey r-cran-reticulate poppler-utils chromium"
    "$PYTHON" -c "import ensurepip" 2>/dev/null || wanted="$wanted python3-venv"
    "$PYTHON" -c "import os, sys, sysconfig; sys.exit(not os.path.exists(sysconfig.get_path('include') + '/Python.h'))" || wanted="$wanted python3-dev"
    missing=""
    for package in $wanted; do installed "$package" || missing="$missing $package"; done
    [ -n "$missing" ] || exit 0
    echo "Installing with apt-get:$missing"
    as_root=""
    [ "$(id -u)" = 0 ] || as_root=sudo
    if $as_root apt-get update -qq && $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null; then
        exit 0
    fi
    echo "That failed. Ask an administrator for those packages, or use conda, which needs no root: see the README." >&2
    exit 1
fi

if ! command -v Rscript >/dev/null; then
    echo "Missing: R (https://www.r-project.org, or brew install r). Reports will say 'not cross-checked'."
else
    for package in mixtools nlme flexmix mvtnorm ${1:+mclust survival pROC survey reticulate}; do
        r_has "$package" || echo "Missing: the R package $package. In R, run install.packages(\"$package\")."
    done
fi
has_library pango-1.0 || echo "Missing: pango, for the PDF (brew install pango, or dnf install pango)."
[ -z "${1:-}" ] || command -v pdftotext >/dev/null || echo "Missing: poppler, for the PDF tests (brew install poppler, or dnf install poppler-utils)."
