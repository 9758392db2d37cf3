#!/usr/bin/env bash
# tests/run fails a program that stops short or cannot show that it did not.
cd "$(dirname "$0")/../.." || exit 1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/tests/O.linux" && cp tests/run "$work/tests" || exit 1
number=0

# ends STATUS CLAIM LINE...: tests/run on a program that prints those lines.
ends() {
    printf '%s\n' '#!/bin/sh' "printf '%s\n' $(printf "'%s' " "${@:3}")" >"$work/tests/test_it.sh"
    chmod +x "$work/tests/test_it.sh"
    EPICS_HOST_ARCH=linux "$work/tests/run" >/dev/null 2>&1
    [ $? = "$1" ] || printf 'not '
    echo "ok $((++number)) - $2"
}

echo 1..6
ends 0 "a plan that is kept passes" 1..2 "ok 1" "ok 2 # SKIP no GPU"
ends 1 "too few checks fail" 1..2 "ok 1"
ends 1 "too many fail" 1..1 "ok 1" "ok 2"
ends 1 "no plan fails" "ok 1"
ends 1 "a plan at the end fails" "ok 1" 1..1
ends 1 "a plan of nothing fails" 1..0
