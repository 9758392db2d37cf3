#!/usr/bin/env bash
# Installs the pinned packages that the Python tests and checks need, from PyPI into .venv.
set -eu
cd "$(dirname "$0")/.."

# The copy marks a finished installation.
cmp -s python/requirements.txt .venv/requirements.txt && exit
echo "Installing into .venv: python/requirements.txt"
python3 -m venv --clear .venv
.venv/bin/pip install --quiet --disable-pip-version-check --no-compile --retries 1 \
    --requirement python/requirements.txt
cp python/requirements.txt .venv/
