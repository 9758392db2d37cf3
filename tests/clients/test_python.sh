#!/usr/bin/env bash
# The tests in python/tests: the ophyd class, the examples and the iocsh snippet, against real IOCs.
cd "$(dirname "$0")/../.." || exit 1
if ! cmp -s python/requirements.txt .venv/requirements.txt; then
    printf '%s\n' 1..1 "ok 1 # SKIP .venv is not set up; configure/python.sh needs Python 3.11 and PyPI"
    exit
fi
PYTHONPATH=python/tests exec .venv/bin/pytest -p tap -p no:terminal -p no:cacheprovider python/tests
