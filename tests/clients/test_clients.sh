#!/usr/bin/env bash
# The tracked files that jfclients writes are what the parameter table gives today.
cd "$(dirname "$0")/../.." || exit 1

check() {
    "${JF_BIN:-bin/linux-x86_64}/jfclients" "$2" | cmp -s - "$3" || printf 'not '
    echo "ok $1 - $3 is up to date (\`make records\` rewrites it)"
}

echo 1..2
check 1 attributes db/NDJFAnalysisAttributes.xml
check 2 ophyd python/jfanalysis/records.py
